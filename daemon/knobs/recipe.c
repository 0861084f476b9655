#include "daemon/knobs/recipe.h"

#include "common/job/macros.h"
#include "common/variant/launch.h"
#include "daemon/knobs/breadth.h"
#include "daemon/knobs/plans.h"
#include "daemon/knobs/restructured.h"
#include "daemon/knobs/samples.h"

#include <assert.h>

void recipe_clear(struct recipe *recipe)
{
    free(recipe->text);
    free(recipe->options);
    json_decref(recipe->constants);
    *recipe = (struct recipe){0};
}

void variant_clear(struct variant *variant)
{
    recipe_clear(&variant->recipe);
    free(TAKE(variant->source));
    json_decref(TAKE(variant->config));
    json_decref(TAKE(variant->overrides));
    json_decref(TAKE(variant->assumptions));
}

bool recipe_unedited(const struct job *job, const struct scope *scope, struct recipe *out, struct error *err)
{
    json_t *constants = NULL;
    if (!scope_check_macros(scope, job, err) ||
        (job->source->module && !(constants = job_constants(job, scope, err))))
        return false;
    struct scope built = *scope;
    for (size_t i = 0; i < job->parameter_count; i++) {
        struct value usual = job->parameters[i].values[job->parameters[i].baseline];
        if (!value_equal(built.slots[i], usual) && !job_compiles_parameter(job, i))
            built.slots[i] = usual;
    }
    *out = (struct recipe){job->kernel, NULL, job_build_options(job, &built), constants};
    return true;
}

struct arg_edit *draft_edit_arg(struct variant_draft *draft, const struct kernel_info *kernel, size_t arg)
{
    assert(draft->arg_count < COUNT(draft->args));
    const char *name = json_get_text(json_array_get(kernel->args, arg), "compiled_name");
    if (draft->is_restructured)
        name = kernel->facts->args[arg].name;
    struct arg_edit *edit = &draft->args[draft->arg_count++];
    *edit = (struct arg_edit){name && *name ? name : kernel->job->args[arg].name};
    draft->edited = true;
    return edit;
}

static void draft_clear(struct variant_draft *draft)
{
    arena_clear(&draft->arena);
}

static bool draft_variant(const struct knobs *knobs, const choice *config, struct variant_draft *draft,
                          struct error *err)
{
    const struct kernel_info *kernel = &knobs->kernel;
    struct variant *variant = draft->variant;
    variant->scope = kernel->scope;
    variant->config = config_to_json(knobs, config, false);
    variant->overrides = json_object();
    variant->assumptions = json_array();
    scope_set_config(&variant->scope, kernel->job, variant->config);

    size_t loop_count = 0;
    if (kernel->rewrite)
        rewrite_loops(kernel->rewrite, &loop_count);
    draft->unroll = ARENA_ARRAY(&draft->arena, int, loop_count);
    draft->is_restructured = config_is_restructured(knobs, config);
    draft->is_any_size = plans_serve_any_size(knobs, config);
    for (size_t i = 0; i < knobs->count; i++) {
        const struct knob *knob = &knobs->list[i];
        if (config[i] != knob->baseline && knob->kind->apply &&
            !knob->kind->apply(knobs, knob, config[i], draft, err))
            return false;
    }
    return true;
}

static void edit_source(const struct kernel_info *kernel, const struct variant_draft *draft)
{
    struct edits edits = {draft->unroll, kernel->hint, draft->args, draft->arg_count, kernel->plain_c};
    draft->variant->recipe.text = rewrite_apply(kernel->rewrite, &edits);
    edits.onto = kernel->job->source->text;
    draft->variant->source = rewrite_apply(kernel->rewrite, &edits);
}

json_t *variant_request(const struct knobs *knobs, const choice *config, struct error *err)
{
    assert(config_is_restructured(knobs, config));
    AUTO_VARIANT variant = {0};
    SCOPED(draft_clear) struct variant_draft draft = {&variant};
    return draft_variant(knobs, config, &draft, err) ? restructured_request(knobs, config, &draft, err)
                                                     : NULL;
}

bool variant_make_with(const struct knobs *knobs, const choice *config, const json_t *answer,
                       struct variant *out, struct error *err)
{
    const struct job *job = knobs->kernel.job;
    SCOPED(draft_clear) struct variant_draft draft = {out};
    if (!draft_variant(knobs, config, &draft, err) || !recipe_unedited(job, &out->scope, &out->recipe, err))
        return false;
    if (draft.is_restructured && !restructured_take(knobs, answer, &draft, err))
        return false;
    if (!draft.is_restructured && draft.edited)
        edit_source(&knobs->kernel, &draft);
    AUTO(free) char *options = out->recipe.options;
    out->recipe.options = variant_options(options, out->overrides);
    if (!variant_launch(job, out->config, out->overrides, &out->scope, &out->range, err))
        return false;
    variant_settle_any_size(knobs, config, out);
    return samples_allow(job, out, err);
}

struct hash variant_code(const struct knobs *knobs, const struct variant *variant, const char *digest)
{
    const struct job *job = knobs->kernel.job;
    AUTO_BUF all = {0};
    buf_puts(&all, digest);
    buf_add(&all, &variant->range, sizeof variant->range);
    for (size_t i = 0; i < job->parameter_count; i++) {
        bool at_launch = job->parameters[i].visible;
        for (size_t arg = 0; arg < job->arg_count; arg++)
            at_launch |= expr_uses(job->args[arg].count, i, 1);
        if (at_launch)
            value_print(variant->scope.slots[i], &all);
        buf_puts(&all, ",");
    }
    if (json_object_get(variant->overrides, "local_bytes"))
        json_append(&all, json_object_get(variant->overrides, "local_bytes"));
    /* NVIDIA's binary is PTX, and these options act only when that is assembled. */
    const char *options = json_get_text(variant->overrides, "options");
    if (options && strstr(options, "-cl-nv-"))
        buf_puts(&all, options);
    return hash_bytes(all.data, all.size);
}
