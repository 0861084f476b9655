/* Drafts a job's sizes. The integer arguments that limit an index are the problem's extents; they all get
 * one value, the largest at which the buffers and the work stay modest. */
#include "client/cli/init/draft.h"

#include "client/cli/init/drafting.h"

#include <math.h>

static void limit_work(struct draft *draft)
{
    const struct subject *subject = draft->subject;
    double most = subject->on_gpu ? 0x1p30 : 0x1p24;
    /* A CPU has no hardware to read images with. */
    for (size_t i = 0; i < json_array_size(subject->args) && !subject->on_gpu; i++)
        if (json_get_bool(draft_extent_facts(draft, i), "is_sampled"))
            most = 0x1p20;
    const struct poly *items = draft_all_items(draft);
    draft_limit(draft, items, most);
    const json_t *turns = json_object_get(draft->launch, "turns");
    for (size_t i = 0; i < json_array_size(turns); i++)
        draft_limit(draft, poly_multiply(&draft->algebra, items, draft_read(draft, json_array_get(turns, i))),
                    most);
}

/* A size that is too large at any extent is no reason for a smaller one. */
static bool is_modest(struct draft *draft, json_int_t extent)
{
    for (const struct limit *limit = draft->limits; limit < draft->limits + draft->limit_count; limit++)
        if (draft_value_at(draft, limit->size, extent) >
            fmax(limit->most, draft_value_at(draft, limit->size, LEAST_EXTENT)))
            return false;
    return true;
}

static bool has_work_items(struct draft *draft, json_int_t extent)
{
    for (size_t dim = 0; dim < draft->dims; dim++)
        if (draft_value_at(draft, draft->along[dim].groups, extent) < 1)
            return false;
    return true;
}

static json_t *draft_problem(struct draft *draft)
{
    json_int_t extent = draft->subject->on_gpu ? 1 << 24 : 1 << 20;
    while (extent > LEAST_EXTENT && !is_modest(draft, extent) && has_work_items(draft, extent / 2))
        extent /= 2;
    json_int_t multiple = 1;
    for (size_t dim = 0; dim < draft->dims; dim++)
        for (json_int_t step = multiple; multiple % draft->along[dim].local;)
            multiple += step;
    extent = (extent + multiple - 1) / multiple * multiple;

    json_t *problem = json_object(), *value;
    const char *name;
    json_object_foreach (draft->values, name, value)
        if (json_object_get(draft->used, name) && !json_object_get(draft->subject->parameters, name))
            json_object_set_new(problem, name,
                                json_object_get(draft->extents, name) ? json_integer(extent)
                                                                      : json_incref(value));
    return problem;
}

/* The author's value comes first, which makes it the baseline. */
static json_t *draft_values(const struct subject *subject, const char *name, json_int_t value)
{
    if (name_matches(name, EXTENT_MACROS) || name_matches(name, "precision") || value > 1024 ||
        json_object_get(subject->unused, name))
        return JSON("[I]", value);
    if (value == 0)
        return JSON("[i, i]", 0, 1);
    if (value % 2)
        return JSON("[I, I, I]", value, 2 * value, 4 * value);
    return JSON("[I, I, I, I]", value, value / 2, 2 * value, 4 * value);
}

static json_t *draft_parameters(const struct draft *draft)
{
    json_t *parameters = json_object(), *value;
    const char *name;
    json_object_foreach (draft->subject->parameters, name, value)
        json_object_set_new(parameters, name, draft_values(draft->subject, name, json_integer_value(value)));
    return parameters;
}

void draft_write(const struct subject *subject, json_t *document)
{
    AUTO_JSON *values = json_copy(subject->parameters), *extents = json_object(), *used = json_object();
    struct draft draft = {subject, subject->facts ? json_object_get(subject->facts->json, "launch") : NULL,
                          .values = values, .extents = extents, .used = used};
    draft_name_scalars(&draft);
    json_t *launch = draft_launch(&draft);
    json_t *args = draft_args(&draft);
    limit_work(&draft);
    AUTO_JSON *problem = draft_problem(&draft), *parameters = draft_parameters(&draft);
    json_object_update_new(document, JSON("{s:O*, s:o, s:O*}", "problem",
                                          json_object_size(problem) ? problem : NULL, "args", args,
                                          "parameters", json_object_size(parameters) ? parameters : NULL));
    json_object_update_new(document, launch);
    free(draft.meanings);
    free(draft.limits);
    algebra_clear(&draft.algebra);
}
