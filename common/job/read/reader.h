/* Reads a job's document into a struct job; private to this folder.
 *
 * A `place` is the path to a JSON value, such as "args[3].fill", and starts each message about it. */
#pragma once

#include "common/job/launch.h"

struct reader {
    struct job *job;
    struct parameter *parameters; /* the job's, while they may still change */
    struct arg *args;
    const char *names[JOB_MAX_SLOTS]; /* of the slots that every expression may read */
    size_t name_count;
    json_t *defines; /* each parameter that `options` defines, with the text of its value */
    struct arena scratch;
    struct error *err;
};

/* The parts of a job, in the order in which they must be read. */
bool read_options(struct reader *reader, json_t *document);
bool read_parameters(struct reader *reader, json_t *document);
bool read_problems(struct reader *reader, json_t *document);
bool read_args(struct reader *reader, json_t *document);
bool read_launch(struct reader *reader, json_t *document);
bool read_tuning(struct reader *reader, json_t *document);
bool read_samples(struct reader *reader, json_t *document);
bool read_baselines(struct reader *reader, json_t *document);
bool read_macros(struct reader *reader, json_t *document);

/* One number of a problem, in the form in which it is stored. */
json_t *read_problem_value(struct reader *reader, const json_t *json, const char *place);

/* The parts of an argument. Each takes the argument's object and place. */
bool read_arg_type(struct reader *reader, json_t *object, const char *place, struct arg *arg);
bool read_arg_value(struct reader *reader, json_t *object, const char *place, struct arg *arg);
bool read_arg_image(struct reader *reader, json_t *object, const char *place, struct arg *arg);
bool read_arg_sampler(struct reader *reader, json_t *object, const char *place, struct arg *arg);
bool read_arg_contents(struct reader *reader, json_t *object, const char *place, struct arg *arg);

/* False, for `return REFUSE(...)`. */
#define REFUSE(reader, place, ...) \
    (error_set((reader)->err, ERR_BAD_JOB, __VA_ARGS__), reader_blame(reader, place), false)
/* Puts the place before the message that is already there. */
void reader_blame(struct reader *reader, const char *place);

/* Places that last as long as the reader. The document itself is "". */
const char *place_of_key(struct reader *reader, const char *place, const char *key);
const char *place_of_item(struct reader *reader, const char *place, const json_t *list, size_t index);

/* Where a list is due, anything else stands for a list of one; NULL for an empty one. */
size_t list_size(const json_t *list);
json_t *list_item(json_t *list, size_t index);

/* A list of words that ends in NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Each of these refuses a `json` that is NULL, as missing. */

/* An object with no keys but these. With NULL `keys`, any object. */
bool read_object(struct reader *reader, json_t *json, const char *place, const char *const *keys);
/* A string that is not empty; it stays the document's. */
bool read_text(struct reader *reader, const json_t *json, const char *place, const char **out);
/* One of `words`, by index. `what` names their kind: "filter". */
bool read_word(struct reader *reader, const json_t *json, const char *place, const char *what,
               const char *const *words, size_t *out);
bool read_bool(struct reader *reader, const json_t *json, const char *place, bool *out);
/* With backslashes as slashes. */
bool read_path(struct reader *reader, const json_t *json, const char *place, const char **out);
bool read_expr(struct reader *reader, const json_t *json, const char *place, const struct expr **out);
/* The same, where `i` is the index of a lane. */
bool read_indexed_expr(struct reader *reader, const json_t *json, const char *place, const struct expr **out);
/* One to three expressions. */
bool read_sizes(struct reader *reader, json_t *json, const char *place, const struct expr *out[3]);
/* A finite number, or an expression without names that yields one. */
bool read_number(struct reader *reader, const json_t *json, const char *place, struct value *out);
/* The same, whole and from 1 to `most`. */
bool read_count(struct reader *reader, const json_t *json, const char *place, int64_t most, int64_t *out);

/* Gives the next slot a name, which must be new. */
bool reader_add_name(struct reader *reader, const char *name, const char *place);
/* The index of the parameter with this name. */
bool reader_find_parameter(struct reader *reader, const char *name, const char *place, size_t *out);
/* The index of `word` among `count` words; else refuses it, suggesting the nearest. */
bool reader_find(struct reader *reader, const char *word, const char *place, const char *what,
                 const char *const *words, size_t count, size_t *out);
/* A copy that the job owns, with backslashes as slashes. */
const char *reader_keep_path(struct reader *reader, const char *path);
