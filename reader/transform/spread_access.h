/* What the parts of a kernel do to memory, and whether that lets the new work-items run in any order. */
#pragma once

#include "reader/transform/route.h"
#include "reader/transform/spread_parts.h"

struct access {
    const struct node *node;    /* an object behind a pointer, or a call */
    const struct node *pointer; /* or image */
    const struct route *route;
    const struct part *part; /* NULL for a load that all repeat, as they do a spread loop's bounds */
    int buffer;
    bool writes;
};

struct survey {
    const struct uses *uses;
    const struct parts *parts;
    const struct route *routes[MAX_LOOPS]; /* into the bodies of the spread loops */
    const struct part **owners;            /* by variable id: the part that declares it, or NULL */
    bool *is_inner;          /* by variable id: it has an owner, or is a spread loop's counter */
    struct access *accesses; /* of buffers and images */
    size_t access_count;
    struct arena arena;
};

/* The spread loops are counted. Refuses a variable that outlasts a turn or a part, a write that all would
 * repeat, and an effect that it cannot follow. Clear the survey either way. */
bool survey_parts(struct survey *survey, const struct uses *uses, const struct parts *parts,
                  struct error *err);
void survey_clear(struct survey *survey);

/* How a spread loop's counter follows from the new id. */
struct layout {
    bool is_relative; /* first + id * step; otherwise least + id */
    int64_t least;
    bool tests_first, tests_limit;
};

/* Refuses unless no cell that one new work-item writes is touched by another that comes from the same old
 * one. `start` knows nothing yet. */
bool check_dependences(const struct survey *survey, const struct layout *layouts, const struct affine *start,
                       bool *needs_apart, struct error *err);
