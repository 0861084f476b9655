/* Has one work-item do the work of several.
 *
 *   int i = get_global_id(1), j = ...;        int i[2], j[4];  ...
 *   float sum = 0;                            float sum[2][4];  EACH_Y EACH_X sum[y][x] = 0;
 *   for (int k = 0; k < n; k++)        ─▶     for (int k = 0; k < n; k++) {
 *       sum += a[i * n + k] * b[k * n + j];       EACH_Y from_a[y] = a[i[y] * n + k];
 *                                                 EACH_X from_b[x] = b[k * n + j[x]];
 *                                                 EACH_Y EACH_X sum[y][x] += from_a[y] * from_b[x];
 *                                             }
 *
 * A variable gets a copy along each dimension that it varies in. Where the copies part ways, a mask with a
 * bit for each says which go on, and nothing that could fault or be seen is done for the others. The
 * original's work-items may run in any order between barriers, so taking turns statement by statement needs
 * no assumption. */
#pragma once

#include "reader/transform/closed.h"
#include "reader/transform/tiling.h"
#include "reader/transform/variation.h"

struct jammer {
    struct kernel *kernel;
    struct tree *tree;
    const struct restructuring *plan;
    const struct tiling *tiling;
    const struct uses *uses;
    struct ids ids;
    size_t most_local_bytes;

    struct variation variation;
    struct jammed {
        const char *name; /* without indexes */
        size_t region;    /* the mask under which it is declared */
    } * variables;
    size_t variable_count;
    struct buf locals,
        out; /* declarations of __local memory, which must stand at the kernel's top; the rest */
    size_t local_bytes, most_slots; /* the latter of a strip, for one work-item to fetch */
    size_t depth, serial;
};
void jammer_clear(struct jammer *jammer);

/* Where a statement stands. */
struct context {
    const char *mask; /* NULL where all copies run */
    size_t region;
    bool is_together; /* work-items that have no copy to run are here too */
    bool may_branch;  /* into a version for all copies and one for some */
    bool in_loop;
    const struct common_loop *loops;
};

/* Puts the new body in the place of the kernel's. Refuses where the copies would come to a barrier apart. */
bool jam_kernel(struct jammer *jammer, struct error *err);

/* PoCL compiles about one in ten such kernels wrongly, often only at the edge of the data. */
#define NOT_NESTED_ON_CPU "on a CPU, work-items share no loop that stands within another"

#define BARRIER "barrier(CLK_LOCAL_MEM_FENCE);"

#define GLOBAL_BARRIER "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"

/* For stage and split. A line that ends in { or starts with } moves the margin. */
void jam_line(struct jammer *jammer, const char *format, ...) PRINTF(2, 3);
void jam_block(struct jammer *jammer, const struct node *block, struct context context);
/* Whether a work-item with no copy to run may run the statement all the same. */
bool jam_is_harmless(struct jammer *jammer, const struct node *node, struct context context);
/* The tree's. */
const char *jam_text(struct jammer *jammer, const struct node *expression);
const char *jam_declaration(struct jammer *jammer, const struct ctype *type, const char *name);
/* A value that has copies along `dims`, and is written as the text. */
struct node *jam_value(struct jammer *jammer, const struct ctype *type, const char *text, unsigned dims);
