#include "common/facts/restructuring.h"

enum { MOST = 4096 };

static size_t number_or(const json_t *json, size_t least)
{
    json_int_t number = json_integer_value(json);
    return number > (json_int_t)least && number <= MOST ? (size_t)number : least;
}

struct restructuring restructuring_from_json(const json_t *json)
{
    struct restructuring plan = {.spread = number_or(json_object_get(json, "spread"), 0),
                                 .swap = number_or(json_object_get(json, "swap"), 0),
                                 .adjacent = number_or(json_object_get(json, "adjacent"), 1),
                                 .stage = number_or(json_object_get(json, "stage"), 0),
                                 .fetchers = number_or(json_object_get(json, "fetchers"), 1),
                                 .split = number_or(json_object_get(json, "split"), 1),
                                 .multiply = number_or(json_object_get(json, "multiply"), 0)};
    for (size_t dim = 0; dim < 3; dim++) {
        plan.jam[dim] = number_or(json_array_get(json_object_get(json, "jam"), dim), 1);
        plan.group[dim] = number_or(json_array_get(json_object_get(json, "group"), dim), 1);
    }
    return plan;
}

static json_t *three(const size_t sizes[3])
{
    return JSON("[i, i, i]", (int)sizes[0], (int)sizes[1], (int)sizes[2]);
}

json_t *restructuring_to_json(const struct restructuring *plan)
{
    return JSON("{s:i, s:i, s:o, s:i, s:o, s:i, s:i, s:i, s:i}", "spread", (int)plan->spread, "swap",
                (int)plan->swap, "jam", three(plan->jam), "adjacent", (int)plan->adjacent, "group",
                three(plan->group), "stage", (int)plan->stage, "fetchers", (int)plan->fetchers, "split",
                (int)plan->split, "multiply", (int)plan->multiply);
}
