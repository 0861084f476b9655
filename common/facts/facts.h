/* What a kernel's tree shows, as the reader reports it. Where the tree cannot tell, a fact has the answer
 * that allows least. Each reason is a phrase for the user that ends in a place: "it calls barrier at k.cl:7".
 */
#pragma once

#include "common/job/job.h"

/* What the kernel may do with the memory behind an argument. */
enum { USE_READ = 1, USE_WRITTEN = 2, USE_ATOMIC = 4, USE_VOLATILE = 8 };

struct arg_facts {
    const char *name;
    const char *declared; /* its type as the author wrote it */
    enum arg_kind kind;
    bool is_unsupported; /* a pipe or a queue, which has no `kind` */

    /* Of the value or of one element, as a job's "type" gives it. NULL where no job's type has its layout, as
     * for void, a union or a packed struct. */
    json_t *type;
    size_t size; /* of the same; 0 for void */

    unsigned uses;
    const char *published; /* why a buffer must not be `restrict`, or NULL */
    const char *rounds;    /* why a value, if compiled in, may change how something is rounded; or NULL */
};

struct facts {
    const struct arg_facts *args;
    size_t arg_count;
    const char *sees_group;   /* why another work-group size could change its output, or NULL */
    const char *shares_state; /* the program-scope variable that it reaches, or NULL */
    bool is_silent;           /* it reaches no printf */
    bool depends_on_order;    /* of its work-items, so that its output may differ from run to run */

    json_t *json; /* all of the above, which borrows from it */
};

/* Keeps a reference. The reader handles its users' text, so any JSON is safe to pass. */
struct facts *facts_from_json(json_t *json);
void facts_free(struct facts *facts);
DEFINE_AUTO(struct facts *, facts_free)
