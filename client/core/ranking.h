/* How a result's variants fared in the size classes where they were raced, and what that says of another
 * class. The guard decides what is right; this decides what is worth running. Only reading allocates. */
#pragma once

#include "client/core/given.h"
#include "common/variant/fixed.h"
#include "common/variant/size_class.h"

struct ranking {
    struct kernel_args args;
    size_t ranged[SIZE_CLASS_MAX_SCALARS], ranged_count; /* the positions of the scalars in its classes */
    const struct raced {
        struct size_class size_class;
        int64_t rank;
        double speedup;
        bool watched; /* by the layer in a program, and not in the tuning's race */
    } * rows;
    size_t row_count;
};

/* From an object's "ranged" and "raced", either of which may be missing. False if they are malformed. */
bool ranking_from_json(struct arena *arena, const json_t *json, struct kernel_args args, struct ranking *out);

struct size_class ranking_class(const struct ranking *ranking, const struct range *range,
                                const struct given *given);

/* What is known of a variant in a class, from the nearest classes where it was timed. */
struct standing {
    enum {
        STANDING_UNTIMED, /* anywhere: the result is older than size classes */
        STANDING_UNKNOWN, /* no class is near, or the nearest disagree */
        STANDING_WINS,
        STANDING_LOSES,
    } verdict;
    unsigned distance; /* to those classes */
    /* Of the tuning's race alone, which timed all of the result's variants alike. NAN if it had no part. */
    double speedup;
    unsigned race_distance;
};

struct standing ranking_standing(const struct ranking *ranking, int64_t rank,
                                 const struct size_class *size_class);
/* Whether a variant goes before one of an earlier rank, which it does only if it was clearly faster. */
bool standing_overtakes(const struct standing *later, const struct standing *earlier);
/* To the nearest class of the tuning's race. */
unsigned ranking_race_distance(const struct ranking *ranking, const struct size_class *size_class);
