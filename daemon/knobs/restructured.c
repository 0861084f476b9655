#include "daemon/knobs/restructured.h"

#include "common/facts/reading.h"
#include "common/variant/launch.h"
#include "daemon/knobs/plans.h"

enum { ALIGNMENT = 16 };

static json_t *list_hints(const struct kernel_info *kernel, const int *unroll)
{
    size_t count = 0;
    const struct loop *loops = kernel->rewrite ? rewrite_loops(kernel->rewrite, &count) : NULL;
    json_t *hints = json_object();
    for (size_t i = 0; i < count; i++) {
        if (unroll[i] == UNROLL_AS_WRITTEN)
            continue;
        AUTO(free) char *hint = rewrite_hint(kernel->hint, unroll[i]);
        json_object_set_new(hints, loops[i].name, json_stringn(hint, strlen(hint) - str_ends(hint, " ")));
    }
    return hints;
}

/* Any other scalar that the reader relied on would tie the variant to this size after all. */
static void open_sizes(const struct knobs *knobs, const choice *config, json_t *launch)
{
    bool is_constant[JOB_MAX_ARGS] = {0};
    for (size_t i = 0; i < knobs->count; i++)
        if (knobs->list[i].kind == &constant_kind)
            is_constant[knobs->list[i].index] = config[i];
    for (size_t arg = 0; arg < knobs->kernel.job->arg_count; arg++)
        if (!is_constant[arg])
            json_array_set_new(json_object_get(launch, "scalars"), arg, json_null());
    json_object_set_new(launch, "any_size", json_true());
}

json_t *restructured_request(const struct knobs *knobs, const choice *config,
                             const struct variant_draft *draft, struct error *err)
{
    const struct kernel_info *kernel = &knobs->kernel;
    struct variant *variant = draft->variant;
    struct range range;
    if (!variant_launch(kernel->job, variant->config, variant->overrides, &variant->scope, &range, err))
        return NULL;
    json_t *launch = offers_launch(kernel, &variant->scope, &range, err);
    if (!launch)
        return NULL;
    if (draft->is_any_size)
        open_sizes(knobs, config, launch);
    struct restructuring plan = config_plan(knobs, config);
    return reading_request_plan(launch, restructuring_to_json(&plan), list_hints(kernel, draft->unroll));
}

static void override_launch(const struct job *job, const json_t *answer, json_t *overrides)
{
    json_t *global = json_object_get(answer, "global"), *offset = json_array();
    for (size_t dim = 0; dim < json_array_size(global); dim++)
        json_array_append_new(offset, json_integer(0));
    json_object_update_new(overrides, JSON("{s:O?, s:O?, s:o}", "global", global, "local",
                                           json_object_get(answer, "local"), "offset", offset));
    if (json_array_size(json_object_get(answer, "args")))
        json_object_set(overrides, "args", json_object_get(answer, "args"));
    AUTO_JSON *sizes = json_object();
    for (size_t i = 0; i < job->arg_count; i++) {
        json_t *size = json_array_get(json_object_get(answer, "local_bytes"), i);
        if (job->args[i].kind == ARG_LOCAL && (json_is_integer(size) || json_is_string(size)))
            json_object_set(sizes, job->args[i].name, size);
    }
    if (json_object_size(sizes))
        json_object_set(overrides, "local_bytes", sizes);
}

static bool assume_launch(const struct knobs *knobs, const json_t *answer, const struct variant_draft *draft,
                          struct error *err)
{
    struct variant *variant = draft->variant;
    const json_t *holds = json_object_get(answer, "holds");
    for (size_t i = 0; i < json_array_size(holds); i++) {
        json_t *test = json_array_get(holds, i);
        if (!json_is_string(test))
            return FAIL(err, ERR_BUILD, "the reader gave a condition that is no expression");
        json_array_append_new(variant->assumptions, JSON("{s:s, s:O}", "kind", "holds", "test", test));
    }
    if (draft->is_any_size)
        return true;
    json_t *launch =
        launch_assumption(knobs->kernel.job, &variant->scope, knobs->plans->offers.by_groups, err);
    if (launch)
        json_array_insert_new(variant->assumptions, 0, launch);
    return launch;
}

static bool assume_aligned(const struct job *job, const json_t *aligned, struct variant *variant,
                           struct error *err)
{
    AUTO_JSON *names = json_array();
    for (size_t i = 0; i < json_array_size(aligned); i++) {
        size_t arg = json_integer_value(json_array_get(aligned, i));
        if (arg >= job->arg_count || job->args[arg].kind != ARG_BUFFER)
            return FAIL(err, ERR_BUILD, "the reader aligned an argument that is no buffer");
        json_array_append_new(names, json_string(job->args[arg].name));
    }
    if (json_array_size(names))
        json_array_append_new(variant->assumptions,
                              JSON("{s:s, s:O, s:i}", "kind", "aligned", "args", names, "bytes", ALIGNMENT));
    return true;
}

static bool assume_of_args(const struct job *job, const json_t *answer, struct variant *variant,
                           struct error *err)
{
    const json_t *fixed = json_object_get(answer, "fixed");
    for (size_t i = 0; i < json_array_size(fixed); i++) {
        size_t arg = json_integer_value(json_array_get(fixed, i));
        if (arg >= job->arg_count || job->args[arg].kind != ARG_VALUE)
            return FAIL(err, ERR_BUILD, "the reader fixed an argument that is no scalar");
        if (!assume_constant(job, arg, variant, err))
            return false;
    }
    size_t buffers[JOB_MAX_ARGS], count = 0;
    for (size_t i = 0; json_get_bool(answer, "apart") && i < job->arg_count; i++)
        if (job->args[i].kind == ARG_BUFFER)
            buffers[count++] = i;
    if (count)
        assume_no_overlap(job, buffers, count, variant);
    return assume_aligned(job, json_object_get(answer, "aligned"), variant, err);
}

/* Without the rewriter's #line directives, since these lines are in no file of the user's. */
static char *specialize(const struct kernel_info *kernel, const char *text, const struct variant_draft *draft)
{
    AUTO(rewrite_free) struct rewrite *rewrite = rewrite_scan(text, kernel->job->kernel, NULL, 0);
    rewrite_resolve(rewrite, NULL);
    struct edits edits = {.args = draft->args, .arg_count = draft->arg_count, .plain_c = kernel->plain_c};
    AUTO(free) char *edited = rewrite_apply(rewrite, &edits);
    AUTO_BUF out = {0};
    for (const char *line = edited, *end; *line; line = end) {
        end = strchrnul(line, '\n');
        end += *end != '\0';
        if (!str_starts(line, "#line "))
            buf_add(&out, line, end - line);
    }
    return buf_take(&out);
}

bool restructured_take(const struct knobs *knobs, const json_t *answer, struct variant_draft *draft,
                       struct error *err)
{
    const struct kernel_info *kernel = &knobs->kernel;
    struct variant *variant = draft->variant;
    const char *text = json_get_text(answer, "source");
    if (!text)
        return FAIL(err, ERR_BUILD, "the reader gave no source");
    override_launch(kernel->job, answer, variant->overrides);
    if (!assume_launch(knobs, answer, draft, err) || !assume_of_args(kernel->job, answer, variant, err))
        return false;
    variant->source = draft->arg_count ? specialize(kernel, text, draft) : str_dup(text);
    variant->recipe.text = str_dup(variant->source);
    return true;
}
