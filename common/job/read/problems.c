/* `problem`. Its names, and then the device's limits, take the slots after the parameters. */
#include "common/job/read/reader.h"

#include <math.h>

static bool read_names(struct reader *reader, json_t *first, const char *place)
{
    struct job *job = reader->job;
    if (!read_object(reader, first, place, NULL))
        return false;
    if (json_object_size(first) > JOB_MAX_PROBLEM_NAMES)
        return REFUSE(reader, place, "more than %d names", JOB_MAX_PROBLEM_NAMES);
    const char **names = ARENA_ARRAY(&job->arena, const char *, json_object_size(first) + 1);
    job->problem_names = names;
    for (void *at = json_object_iter(first); at; at = json_object_iter_next(first, at)) {
        const char *name = json_object_iter_key(at);
        if (!*name || name[expr_name_length(name)])
            return REFUSE(reader, place, "\"%s\" cannot stand in an expression; use a C identifier", name);
        if (!reader_add_name(reader, name, place))
            return false;
        names[job->problem_name_count++] = name;
    }
    return true;
}

json_t *read_problem_value(struct reader *reader, const json_t *json, const char *place)
{
    struct value value;
    if (!read_number(reader, json, place, &value))
        return NULL;
    /* Results are stored by problem, and 1e6 is the same problem as 1000000. */
    __int128 whole;
    if (value_whole(value, &whole) && fabs(value_number(value)) <= 0x1p53)
        value = value_int(whole);
    return value_to_json(value);
}

static bool read_problem(struct reader *reader, json_t *json, const char *place)
{
    struct job *job = reader->job;
    if (!read_object(reader, json, place, job->problem_names))
        return false;
    AUTO_JSON *problem = JSON("{}");
    for (size_t i = 0; i < job->problem_name_count; i++) {
        const char *name = job->problem_names[i];
        json_t *value =
            read_problem_value(reader, json_object_get(json, name), place_of_key(reader, place, name));
        if (!value)
            return false;
        json_object_set_new(problem, name, value);
    }
    json_array_add_once(job->problems, problem);
    return true;
}

bool read_problems(struct reader *reader, json_t *document)
{
    json_t *list = json_object_get(document, "problem");
    reader->job->problems = JSON(list ? "[]" : "[{}]");
    if (list && (list_size(list) < 1 || list_size(list) > JOB_MAX_PROBLEMS))
        return REFUSE(reader, "problem", "expected 1 to %d problems, not %zu", JOB_MAX_PROBLEMS,
                      list_size(list));
    for (size_t i = 0; i < list_size(list); i++) {
        const char *place = place_of_item(reader, "problem", list, i);
        if ((i == 0 && !read_names(reader, list_item(list, i), place)) ||
            !read_problem(reader, list_item(list, i), place))
            return false;
    }
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        reader->names[reader->name_count++] = device_limit_names[i];
    return true;
}
