/* Which of the original work-items each new one stands for.
 *
 * A new group covers a tile of the original launch. Along each dimension it has `lanes` work-items with `jam`
 * copies each, in runs of `run` neighbours. The new launch has one dimension, unless the kernel sees its
 * group: then that stays as it is, and the copies are of whole groups.
 *
 * A kernel for any size takes the original's sizes as further arguments, and its launch has a dimension for
 * each of the original's, so that finding a tile takes no division. */
#pragma once

#include "common/base/buf.h"
#include "common/facts/restructuring.h"
#include "reader/transform/kernel.h"

enum { MOST_COPIES = 64 }; /* a mask has a bit for each */

enum { ALL_DIMS = 7 }; /* a set of dimensions has a bit for each */

struct tiling {
    struct range original, launch;
    bool by_groups, any_size;
    size_t order[3]; /* the dimensions, from that along which neighbouring work-items lie */
    size_t size[3];  /* of the original launch, in work-items or in groups */
    size_t jam[3], run[3], lanes[3], width[3], tiles[3];
    unsigned jammed; /* a bit for each dimension that has several copies */
    size_t copies;
    bool has_strips;

    size_t workers;   /* the product of `lanes` */
    size_t parts;     /* the group is this many times as large: fetchers, or those that share a sum */
    bool parts_first; /* neighbouring work-items are parts of one worker */
    size_t items;     /* in a group */
};

bool tiling_make(const struct kernel *kernel, const struct restructuring *plan, bool by_groups,
                 bool parts_first, struct tiling *out, struct error *err);

/* A bit for each dimension along which a tile is one wide. */
static inline unsigned tiling_flat(const struct tiling *tiling)
{
    return (tiling->width[0] == 1) | (tiling->width[1] == 1) << 1 | (tiling->width[2] == 1) << 2;
}

static inline char tiling_letter(size_t dim)
{
    return "xyz"[dim];
}

/* For a kernel of any size: gives it the further parameters, and requires what its text relies on. Returns
 * {"global", "args"}, as expressions in the original launch. */
json_t *tiling_open_sizes(const struct tiling *tiling, struct kernel *kernel);

/* Requires that the launch is of whole groups, as wide along the dimension as they are now. */
void tiling_require_group(struct kernel *kernel, size_t dim);

/* The original launch's size along a dimension, in work-items or in groups, and its offset, as an `int`. */
const char *size_text(struct tree *tree, bool any_size, size_t dim, size_t size);
const char *offset_text(struct tree *tree, bool any_size, size_t dim, size_t offset);

/* The texts below belong to the tree, and use the names that tiling_declare declares. */

void tiling_define_loops(const struct tiling *tiling, struct buf *out);
/* Lines that declare the work-item's place: hone_me, hone_part, and hone_tile_x, hone_lane_x and so on. */
void tiling_declare(const struct tiling *tiling, struct buf *out);

/* What goes before a statement to run it for each copy along the dimensions: "HONE_EACH_Y HONE_EACH_X ". */
const char *tiling_each(const struct tiling *tiling, struct tree *tree, unsigned dims);
/* "[hone_y][hone_x]", or with `as_sizes` "[8][4]". */
const char *tiling_indexes(const struct tiling *tiling, struct tree *tree, unsigned dims, bool as_sizes);
/* How many copies there are along the dimensions, and the current one's number among those. */
size_t tiling_count(const struct tiling *tiling, unsigned dims);
const char *tiling_rank(const struct tiling *tiling, struct tree *tree, unsigned dims);
/* The bits of a mask for all copies that are the current one along the dimensions. */
const char *tiling_bits(const struct tiling *tiling, struct tree *tree, unsigned dims);
/* The current copy's place in the tile, and the id of a place. */
const char *tiling_place(const struct tiling *tiling, struct tree *tree, size_t dim);
const char *tiling_id_at(const struct tiling *tiling, struct tree *tree, size_t dim, const char *place);

/* As str_format, but the tree's. */
#define TEXT(tree, ...) ((const char *)arena_own(&(tree)->arena, str_format(__VA_ARGS__)))
