/* Results are indexed by their problem's scale. The search walks away from the wanted scale in each
 * direction, until the scale alone rules out anything nearer than what it has. */
#include "common/store/nearest.h"

#include "common/store/problem.h"
#include "common/store/sql.h"

#include <math.h>

struct search {
    const struct nearest_question *question;
    const char *problem;
    const double *values;
    double scale;
    struct neighbours *found;
};

static bool is_nearer(struct neighbour a, struct neighbour b)
{
    return a.distance != b.distance ? a.distance < b.distance : a.id > b.id;
}

static void consider(struct neighbours *found, struct neighbour neighbour)
{
    if (found->count == NEAREST_COUNT && !is_nearer(neighbour, found->at[NEAREST_COUNT - 1]))
        return;
    found->count = MIN(found->count + 1, NEAREST_COUNT);
    size_t at = found->count - 1;
    for (; at && is_nearer(neighbour, found->at[at - 1]); at--)
        found->at[at] = found->at[at - 1];
    found->at[at] = neighbour;
}

static bool is_out_of_reach(const struct search *search, double scale)
{
    const struct neighbours *found = search->found;
    double gap = log(scale / search->scale);
    return found->count == NEAREST_COUNT &&
           gap * gap >
               found->at[NEAREST_COUNT - 1].distance * (double)json_object_size(search->question->problem);
}

#define WALK(side)                                                                                   \
    "SELECT id, scale, problem FROM result WHERE key = ? AND owner = ?"                              \
    " AND target_id = (SELECT id FROM target WHERE hash = ?) AND shape = ? AND NOT reads_parameters" \
    " AND NOT withheld AND " side " LIMIT ?"

static bool walk(struct store *store, const struct search *search, int64_t owner, bool upwards,
                 struct error *err)
{
    const struct nearest_question *question = search->question;
    AUTO_ROWS rows =
        sql_query(store, upwards ? WALK("scale >= ? ORDER BY scale") : WALK("scale < ? ORDER BY scale DESC"),
                  "sissdi", question->key, owner, question->target, question->shape, search->scale,
                  (int64_t)question->most_rows / 2);
    while (rows_next(&rows) && !is_out_of_reach(search, row_number(&rows, 1))) {
        double distance = problem_distance(search->problem, search->values, row_text(&rows, 2));
        if (isfinite(distance))
            consider(search->found, (struct neighbour){row_int(&rows, 0), distance});
    }
    return rows_ok(&rows, err);
}

bool store_find_nearest(struct store *store, const struct nearest_question *question, struct neighbours *out,
                        struct error *err)
{
    out->count = 0;
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)question->problem, name, value)
        if (!json_is_number(value) || strchr(name, ':'))
            return true;
    AUTO(free) char *problem = json_canonical(question->problem);
    AUTO(free) double *values = NEW_ARRAY(double, json_object_size(question->problem));
    problem_values(problem, values);
    struct search search = {question, problem, values, problem_scale(problem), out};
    return walk(store, &search, question->caller, true, err) &&
           walk(store, &search, question->caller, false, err) &&
           walk(store, &search, OWNER_EVERYONE, true, err) &&
           walk(store, &search, OWNER_EVERYONE, false, err);
}
