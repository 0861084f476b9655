#include "reader/facts/facts.h"

#include "reader/facts/flow.h"
#include "reader/facts/layout.h"
#include "reader/tree/print.h"

/* NULL if nothing was found. */
static json_t *say(const char *subject, struct finding finding)
{
    if (!finding.what)
        return NULL;
    AUTO(free) char *text =
        str_format("%s %s%s%s at %s:%u", subject, finding.what, finding.name ? " " : "",
                   finding.name ? finding.name : "", finding.place.file, finding.place.line);
    return json_from_text(text);
}

/* `restrict` tells the compiler that nothing else reaches the buffer while the work-item runs: no other
 * pointer, and no other work-item. The guard sees to the other arguments. */
static json_t *why_published(const struct effects *effects, const struct arg_effects *arg)
{
    if (effects->strays.what)
        return say("the kernel", effects->strays);
    if (arg->address.what)
        return say("the kernel", arg->address);
    if (effects->orders.what && (arg->uses & (USE_WRITTEN | USE_ATOMIC | USE_VOLATILE)))
        return say("work-items may share it, and the kernel", effects->orders);
    /* Such a fence promises nothing of a buffer, but devices keep the promise all the same, and kernels rely
     * on it. */
    if ((arg->is_shared || effects->tells_rows_apart) && (arg->uses & USE_READ) && (arg->uses & USE_WRITTEN))
        return say("work-items may share it, and the kernel", effects->orders_local);
    return NULL;
}

static const char *kind_of(const struct ctype *type)
{
    switch (type->kind) {
    case CTYPE_POINTER:
        return type->element->space == SPACE_LOCAL ? "local" : "buffer";
    case CTYPE_IMAGE:
        return "image";
    case CTYPE_SAMPLER:
        return "sampler";
    case CTYPE_NUMBER:
    case CTYPE_RECORD:
        return "value";
    default:
        return "other";
    }
}

static json_t *describe_arg(const struct variable *parameter, const struct effects *effects,
                            const struct arg_effects *arg)
{
    const struct ctype *type = parameter->type, *held = type;
    if (type->kind == CTYPE_POINTER)
        held = type->element;
    while (held->kind == CTYPE_ARRAY)
        held = held->element;
    AUTO_BUF declared = {0};
    print_declaration(type, "", &declared);
    if (str_ends(declared.data, " "))
        declared.data[--declared.size] = '\0';
    return JSON("{s:o, s:o, s:s, s:o*, s:I, s:i, s:o*, s:o*}", "name", json_from_text(parameter->name),
                "declared", json_from_text(declared.data), "kind", kind_of(type), "type",
                layout_describe(held), "size", (json_int_t)held->size, "uses", (int)arg->uses, "published",
                type->kind == CTYPE_POINTER ? why_published(effects, arg) : NULL, "rounds",
                say("it", arg->rounds));
}

json_t *facts_describe(const struct tree *tree, struct error *err)
{
    const struct function *kernel = tree->kernel;
    if (kernel->parameter_count > JOB_MAX_ARGS) {
        error_set(err, ERR_LIMIT, "%s has more than %d arguments", kernel->name, JOB_MAX_ARGS);
        return NULL;
    }
    AUTO(free) struct effects *effects = NEW(struct effects);
    if (tree->required_local[0])
        effects->sees_group = (struct finding){"has reqd_work_group_size", NULL, kernel->place};
    flow_follow(tree, effects);
    json_t *args = json_array();
    for (size_t i = 0; i < kernel->parameter_count; i++)
        json_array_append_new(args, describe_arg(kernel->parameters[i], effects, &effects->args[i]));
    return JSON("{s:o, s:o*, s:o*, s:b, s:b}", "args", args, "sees_group",
                say("it", effects->sees_group.what ? effects->sees_group : effects->in_turn), "shares_state",
                say("it", effects->state), "silent", !effects->prints, "depends_on_order",
                effects->in_turn.what != NULL);
}
