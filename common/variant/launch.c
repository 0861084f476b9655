#include "common/variant/launch.h"

#include "common/variant/config.h"

#include <assert.h>

static bool parse(struct arena *arena, const struct job *job, const json_t *json, const struct scope *scope,
                  struct overrides *overrides, struct launch_values *values, struct error *err)
{
    return overrides_parse(arena, json, launch_args_of_job(arena, job), overrides, err) &&
           launch_values_of_job(values, job, scope, err);
}

bool variant_launch(const struct job *job, const json_t *config, const json_t *overrides, struct scope *scope,
                    struct range *out, struct error *err)
{
    scope_set_config(scope, job, config);
    if (!range_eval(job, scope, out, err))
        return false;
    if (!overrides || (json_is_object(overrides) && !json_object_size(overrides)))
        return true;
    AUTO_ARENA arena = {0};
    struct overrides parsed;
    struct launch_values values;
    return parse(&arena, job, overrides, scope, &parsed, &values, err) &&
           overrides_range(&parsed, &values, out, err);
}

bool variant_local_bytes(const struct job *job, const json_t *overrides, size_t arg,
                         const struct scope *scope, size_t *out, struct error *err)
{
    assert(job->args[arg].kind == ARG_LOCAL);
    if (!json_object_get(overrides, "local_bytes"))
        return arg_size(job, arg, scope, out, err);
    AUTO_ARENA arena = {0};
    struct overrides parsed;
    struct launch_values values;
    return parse(&arena, job, overrides, scope, &parsed, &values, err) &&
           overrides_local_bytes(&parsed, &values, arg, out, err);
}

bool variant_args(const struct job *job, const json_t *overrides, const struct scope *scope,
                  struct extra_args *out, struct error *err)
{
    AUTO_ARENA arena = {0};
    struct overrides parsed = {0};
    struct launch_values values;
    if (json_object_get(overrides, "args") && (!parse(&arena, job, overrides, scope, &parsed, &values, err) ||
                                               !overrides_args(&parsed, &values, out->at, err)))
        return false;
    out->count = parsed.arg_count;
    return true;
}

bool variant_holds(const struct job *job, const json_t *test, const struct scope *scope)
{
    AUTO_ARENA arena = {0};
    struct launch_values values;
    struct error ignored;
    const struct expr *expr =
        launch_expr_parse(&arena, test, launch_args_of_job(&arena, job), false, &ignored);
    return expr && launch_values_of_job(&values, job, scope, &ignored) && launch_expr_holds(expr, &values);
}

char *variant_options(const char *options, const json_t *overrides)
{
    const char *own = json_get_text(overrides, "options");
    if (!own)
        return str_dup(options);
    return str_format("%s%s%s", options, *options ? " " : "", own);
}

json_t *launch_assumption(const struct job *job, const struct scope *scope, bool with_groups,
                          struct error *err)
{
    struct range range;
    if (!range_eval(job, scope, &range, err))
        return NULL;
    AUTO_JSON *assumption =
        JSON("{s:s, s:o, s:o}", "kind", "launch", "global", sizes_to_json(range.global, range.dims), "offset",
             sizes_to_json(range.offset, range.dims));
    if (!with_groups)
        return TAKE(assumption);
    json_t *blocks = json_object();
    json_object_update_new(assumption, JSON("{s:o, s:o}", "local", sizes_to_json(range.local, range.dims),
                                            "local_bytes", blocks));
    for (size_t i = 0, size; i < job->arg_count; i++) {
        if (job->args[i].kind != ARG_LOCAL)
            continue;
        if (!arg_size(job, i, scope, &size, err))
            return NULL;
        json_object_set_new(blocks, job->args[i].name, json_integer((json_int_t)size));
    }
    return TAKE(assumption);
}
