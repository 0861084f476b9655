/* A draft under way; private to the draft*.c files. An extent is a name of the problem that sizes
 * grow with. */
#pragma once

#include "client/cli/init/bounds.h"
#include "client/cli/init/names.h"
#include "client/cli/init/subject.h"

enum { EXTENT = -1 };

struct draft {
    const struct subject *subject;
    const struct code *code;
    struct bounds bounds;
    struct arena arena;
    json_t *values; /* for each name that may enter the problem: its value, or EXTENT */
    json_t *used;   /* those that do, as keys */
    size_t dims;
    bool guarded[3];         /* the kernel tests its index in this dimension */
    json_t *local;           /* NULL leaves it to hone */
    size_t degree;           /* of the largest buffer, in extents */
    const struct poly *work; /* turns of the busiest loop, in all work-items together */
};

/* Whether the kernel, or anything that it uses, has this word. */
bool draft_reaches(const struct draft *draft, const char *word);
/* Returns the name that it got, which is another if that one is taken. */
const char *draft_add_name(struct draft *draft, const char *wanted, int value);
void draft_add_known(struct draft *draft, const char *name, const struct poly *value, bool is_buffer);
/* The `skip`th extent whose name matches, or NULL. */
const char *draft_find_extent(const struct draft *draft, const char *pattern, size_t skip);
size_t draft_extent_degree(const struct draft *draft, const struct poly *poly);
/* Whichever is larger for large extents. Either may be NULL. */
const struct poly *draft_larger(const struct draft *draft, const struct poly *a, const struct poly *b);
/* As the job has it. Its names enter the problem. */
json_t *draft_expression(struct draft *draft, const struct poly *poly);
bool arg_has_integers(const json_t *arg, bool scalar_only);

/* Chooses the launch sizes, sets `local`, and returns the job's "global". */
json_t *draft_launch(struct draft *draft);
/* Returns the job's "args". Call it after draft_launch. */
json_t *draft_args(struct draft *draft);
