#include "daemon/knobs/recipe.h"

#include "common/base/text.h"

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
    json_decref(TAKE(variant->config));
    json_decref(TAKE(variant->assumptions));
}

bool recipe_unedited(const struct job *job, const struct scope *scope, struct recipe *out, struct error *err)
{
    json_t *constants = NULL;
    if (job->source->module && !(constants = job_constants(job, scope, err)))
        return false;
    struct scope built = *scope;
    for (size_t i = 0; i < job->parameter_count; i++) {
        const struct parameter *parameter = &job->parameters[i];
        bool differs = !value_equal(built.slots[i], parameter->values[parameter->baseline]);
        bool used =
            !differs || strstr(job->options, parameter->name) || source_may_use(job->source, parameter->name);
        for (size_t other = 0; !used && other < job->parameter_count; other++)
            used =
                scope->slots[other].kind == VALUE_TEXT && strstr(scope->slots[other].text, parameter->name);
        if (!used)
            built.slots[i] = parameter->values[parameter->baseline];
    }
    *out = (struct recipe){job->kernel, NULL, job_build_options(job, &built), constants};
    return true;
}

struct specializer {
    const struct knobs *knobs;
    struct variant *variant;
    struct arena arena;
    struct arg_edit edits[JOB_MAX_ARGS];
    size_t edit_count;
};

static struct arg_edit *add_edit(struct specializer *specializer, size_t arg)
{
    const struct kernel_facts *facts = &specializer->knobs->facts;
    const char *name = json_get_text(json_array_get(facts->args, arg), "compiled_name");
    struct arg_edit *edit = &specializer->edits[specializer->edit_count++];
    *edit = (struct arg_edit){name && *name ? name : facts->job->args[arg].name};
    return edit;
}

static bool fix_scalar(struct specializer *specializer, size_t index, struct error *err)
{
    const struct job *job = specializer->knobs->facts.job;
    const struct arg *arg = &job->args[index];
    unsigned char *bytes = ARENA_ARRAY(&specializer->arena, unsigned char, arg->type.size);
    if (!arg_value(job, index, &specializer->variant->scope, bytes, err))
        return false;
    struct arg_edit *edit = add_edit(specializer, index);
    edit->bytes = bytes;
    edit->size = arg->type.size;
    AUTO(free) char *hex = text_to_hex(bytes, arg->type.size);
    json_t *value =
        arg->type.lane_count == 1 ? value_to_json(scalar_load(arg->type.lanes[0].scalar, bytes)) : NULL;
    json_array_append_new(
        specializer->variant->assumptions,
        JSON("{s:s, s:s, s:s, s:o*}", "kind", "constant", "arg", arg->name, "bytes", hex, "value", value));
    return true;
}

static void restrict_buffers(struct specializer *specializer)
{
    const struct job *job = specializer->knobs->facts.job;
    json_t *names = json_array();
    for (size_t i = 0; i < job->arg_count; i++) {
        if (job->args[i].kind == ARG_BUFFER && job->args[i].specialize) {
            add_edit(specializer, i)->no_overlap = true;
            json_array_append_new(names, json_string(job->args[i].name));
        }
    }
    json_array_append_new(specializer->variant->assumptions,
                          JSON("{s:s, s:o}", "kind", "no_overlap", "args", names));
}

static bool edit_source(const struct knobs *knobs, const choice *config, struct variant *variant,
                        struct error *err)
{
    const struct kernel_facts *facts = &knobs->facts;
    struct specializer specializer = {knobs, variant};
    size_t loop_count;
    rewrite_loops(facts->rewrite, &loop_count);
    int *unroll = ARENA_ARRAY(&specializer.arena, int, loop_count);
    bool ok = true, edited = false;
    for (size_t i = 0; ok && i < knobs->count; i++) {
        const struct knob *knob = &knobs->list[i];
        if (!config[i] || knob->kind == KNOB_MACRO || knob->kind == KNOB_LOCAL)
            continue;
        edited = true;
        if (knob->kind == KNOB_UNROLL)
            unroll[knob->index] = knob->numbers[config[i]];
        else if (knob->kind == KNOB_CONSTANT)
            ok = fix_scalar(&specializer, knob->index, err);
        else
            restrict_buffers(&specializer);
    }
    if (ok && edited)
        variant->recipe.text =
            rewrite_apply(facts->rewrite, &(struct edits){unroll, facts->hint, specializer.edits,
                                                          specializer.edit_count, facts->plain_c});
    arena_clear(&specializer.arena);
    return ok;
}

bool variant_make(const struct knobs *knobs, const choice *config, struct variant *out, struct error *err)
{
    const struct kernel_facts *facts = &knobs->facts;
    out->scope = facts->scope;
    out->config = config_to_json(knobs, config, false);
    out->assumptions = json_array();
    return config_range(facts->job, out->config, &out->scope, &out->range, err) &&
           recipe_unedited(facts->job, &out->scope, &out->recipe, err) &&
           (!facts->rewrite || edit_source(knobs, config, out, err));
}

struct hash variant_code(const struct knobs *knobs, const struct variant *variant, const char *digest)
{
    const struct job *job = knobs->facts.job;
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
    return hash_bytes(all.data, all.size);
}
