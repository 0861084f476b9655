#include "client/core/ranking.h"

#include <math.h>

/* Less is within a race's noise. */
#define CLEARLY_FASTER 1.05

bool ranking_from_json(struct arena *arena, const json_t *json, struct kernel_args args, struct ranking *out)
{
    const json_t *ranged = json_object_get(json, "ranged"), *raced = json_object_get(json, "raced");
    struct raced *rows = ARENA_ARRAY(arena, struct raced, json_array_size(raced));
    struct ranking ranking = {args, .rows = rows, .row_count = json_array_size(raced)};
    for (size_t i = 0; i < MIN(json_array_size(ranged), SIZE_CLASS_MAX_SCALARS); i++) {
        size_t arg = json_integer_value(json_array_get(ranged, i));
        if (arg >= args.count || !arg_is_integer(&args.at[arg]))
            return false;
        ranking.ranged[ranking.ranged_count++] = arg;
    }
    for (size_t i = 0; i < ranking.row_count; i++) {
        const json_t *row = json_array_get(raced, i);
        rows[i] = (struct raced){.rank = json_get_int(row, "rank"),
                                 .speedup = json_get_number(row, "speedup"),
                                 .watched = json_get_bool(row, "watched")};
        if (!size_class_from_json(json_object_get(row, "class"), &rows[i].size_class))
            return false;
    }
    *out = ranking;
    return true;
}

struct size_class ranking_class(const struct ranking *ranking, const struct range *range,
                                const struct given *given)
{
    struct size_class size_class = size_class_of(range);
    for (const size_t *arg = ranking->ranged; arg < ranking->ranged + ranking->ranged_count; arg++) {
        const struct type *type = &ranking->args.at[*arg].type;
        if (given[*arg].size == type->size)
            size_class_add_scalar(&size_class, scalar_load(type->lanes->scalar, given[*arg].bytes).integer);
    }
    return size_class;
}

struct standing ranking_standing(const struct ranking *ranking, int64_t rank,
                                 const struct size_class *size_class)
{
    struct standing standing = {STANDING_UNTIMED, SIZE_CLASS_UNLIKE, NAN, SIZE_CLASS_UNLIKE};
    bool wins = false, loses = false;
    for (const struct raced *row = ranking->rows; row < ranking->rows + ranking->row_count; row++) {
        if (row->rank != rank)
            continue;
        standing.verdict = STANDING_UNKNOWN;
        unsigned distance = size_class_distance(size_class, &row->size_class);
        if (!row->watched && distance <= standing.race_distance) {
            standing.speedup =
                distance < standing.race_distance ? row->speedup : fmin(row->speedup, standing.speedup);
            standing.race_distance = distance;
        }
        if (distance > standing.distance || !size_class_is_near(size_class, &row->size_class))
            continue;
        if (distance < standing.distance)
            wins = loses = false;
        standing.distance = distance;
        wins |= row->speedup >= 1;
        loses |= row->speedup < 1;
    }
    /* A loss in this very class stands, whatever an earlier race said. */
    if (loses && (!wins || !standing.distance))
        standing.verdict = STANDING_LOSES;
    else if (wins && !loses)
        standing.verdict = STANDING_WINS;
    return standing;
}

bool standing_overtakes(const struct standing *later, const struct standing *earlier)
{
    return later->race_distance <= earlier->race_distance &&
           later->speedup > CLEARLY_FASTER * earlier->speedup;
}

unsigned ranking_race_distance(const struct ranking *ranking, const struct size_class *size_class)
{
    unsigned nearest = SIZE_CLASS_UNLIKE;
    for (const struct raced *row = ranking->rows; row < ranking->rows + ranking->row_count; row++)
        if (!row->watched)
            nearest = MIN(nearest, size_class_distance(size_class, &row->size_class));
    return nearest;
}
