#include "reader/transform/spread_access.h"

#include "reader/facts/builtins.h"

#include <assert.h>

enum role { READ, WRITTEN, ADDRESSED };

struct position {
    const struct route *route;
    const struct part *part;
    bool is_in_switch; /* where a case may lead past a condition */
};

static bool check_assignment(const struct survey *survey, const struct node *node,
                             const struct variable *variable, struct position at, struct error *err)
{
    if (!variable->function || variable->is_static || variable->type->space > SPACE_PRIVATE)
        return REFUSE_AT(err, node->place, "%s is shared among work-items", variable->name);
    if (!at.part || at.part == survey->owners[variable->id])
        return true;
    if (at.part >= survey->parts->list + survey->parts->loop_count)
        return REFUSE_AT(err, node->place, "%s is set by code that only one work-item may run",
                         variable->name);
    return REFUSE_AT(err, node->place, "%s carries a value from one turn to the next, or out of the loop",
                     variable->name);
}

static bool add_access(struct survey *survey, const struct node *node, const struct node *pointer,
                       bool writes, struct position at, struct error *err)
{
    const struct ctype *element = pointer->type->element;
    int buffer = pointer->type->kind == CTYPE_RECORD ? ANY_BUFFER : buffer_of(survey->uses, pointer);
    const struct variable *variable = variable_behind(survey->uses, pointer);
    if (variable)
        return !writes || check_assignment(survey, node, variable, at, err);
    if (writes && buffer < 0)
        return REFUSE_AT(err, node->place, "cannot tell what this writes to");
    if (buffer == NO_BUFFER)
        return true;
    if (element && element->space == SPACE_LOCAL)
        return REFUSE_AT(err, node->place, "__local memory is shared within a work-group");
    if (node->type->is_volatile || (element && element->is_volatile))
        return REFUSE_AT(err, node->place, "volatile memory must be accessed in order");
    PUSH(survey->accesses, survey->access_count) =
        (struct access){node, pointer, at.route, at.part, buffer, writes};
    return true;
}

static bool visit_call(struct survey *survey, const struct node *call, struct position at, struct error *err)
{
    unsigned traits = call->function ? BUILTIN_READS : builtin_traits(call->text);
    bool writes = call_has_effects(call);
    if (traits & BUILTIN_SEES_GROUP)
        return REFUSE_AT(err, call->place, "%s depends on the work-group", call->text);
    if (writes && (call->function || (traits & (BUILTIN_ORDERS | BUILTIN_IN_TURN))))
        return REFUSE_AT(err, call->place, "%s has effects whose order may matter", call->text);
    for (size_t i = 0; (traits & (BUILTIN_READS | BUILTIN_WRITES)) && i < call->count; i++) {
        const struct ctype *type = call->kids[i]->type;
        bool leads_to_memory = type->kind == CTYPE_POINTER || type->kind == CTYPE_IMAGE ||
                               (type->record && type->record->holds_pointer);
        if (leads_to_memory && !add_access(survey, call, call->kids[i], writes, at, err))
            return false;
    }
    return true;
}

static const struct part *spread_part(const struct survey *survey, const struct node *loop)
{
    for (size_t i = 0; i < survey->parts->loop_count; i++)
        if (survey->parts->list[i].first == loop)
            return &survey->parts->list[i];
    return NULL;
}

static struct position position_of_kid(struct survey *survey, const struct node *node, size_t index,
                                       struct position at)
{
    struct route step = route_step(survey->uses, at.route, node, index);
    const struct part *loop = step.counted.counter ? spread_part(survey, node) : NULL;
    step.is_spread = loop != NULL;
    at.is_in_switch |= node->kind == NODE_SWITCH;
    if (step.node && !at.is_in_switch)
        at.route = arena_own(&survey->arena, mem_dup(&step, sizeof step));
    if (loop) {
        at.part = loop;
        survey->routes[loop - survey->parts->list] = at.route;
    }
    for (size_t i = survey->parts->loop_count; i < survey->parts->count; i++) {
        const struct part *run = &survey->parts->list[i];
        if (run->block == node && index >= part_index(run) && index < part_index(run) + run->count)
            at.part = run;
    }
    return at;
}

static enum role role_of_kid(const struct node *node, size_t index)
{
    if (index)
        return READ;
    if (target_of(node))
        return WRITTEN;
    bool is_part = node->type && pointer_of(node) && node->kids[0]->type->kind != CTYPE_POINTER;
    return is_part || (node->kind == NODE_UNARY && str_eq(node->text, "&")) ? ADDRESSED : READ;
}

static bool visit(struct survey *survey, const struct node *node, enum role role, struct position at,
                  struct error *err)
{
    if (!node || node->kind == NODE_SIZEOF)
        return true;
    assert(node->kind != NODE_RETURN && node->kind != NODE_GOTO && node->kind != NODE_ASM);
    if (node->kind == NODE_DECLARE) {
        survey->owners[node->variable->id] = at.part;
        survey->is_inner[node->variable->id] = at.part != NULL;
    }
    if (node->kind == NODE_CALL && !visit_call(survey, node, at, err))
        return false;
    if (role == WRITTEN && variable_of(node) && !check_assignment(survey, node, variable_of(node), at, err))
        return false;
    if (role != ADDRESSED && node->type && node->type->kind != CTYPE_ARRAY && pointer_of(node) &&
        !add_access(survey, node, pointer_of(node), role == WRITTEN, at, err))
        return false;
    for (size_t i = 0; i < node->count; i++)
        if (!visit(survey, node->kids[i], role_of_kid(node, i), position_of_kid(survey, node, i, at), err))
            return false;
    return true;
}

bool survey_parts(struct survey *survey, const struct uses *uses, const struct parts *parts,
                  struct error *err)
{
    *survey = (struct survey){uses, parts, .owners = NEW_ARRAY(const struct part *, uses->count),
                              .is_inner = NEW_ARRAY(bool, uses->count)};
    if (!visit(survey, uses->tree->kernel->body, READ, (struct position){0}, err))
        return false;
    for (size_t i = 0; i < parts->loop_count; i++)
        survey->is_inner[survey->routes[i]->counted.counter->id] = true;
    bool writes = false;
    for (size_t i = 0; i < survey->access_count; i++) {
        const struct access *access = &survey->accesses[i];
        if (access->writes && !access->part)
            return REFUSE_AT(err, access->node->place,
                             "%s is written by code that every new work-item would have to repeat",
                             uses->tree->kernel->parameters[access->buffer]->name);
        writes |= access->writes && access->part == parts->list;
    }
    return writes || REFUSE_AT(err, parts->list[0].first->place, "the loop writes nothing");
}

void survey_clear(struct survey *survey)
{
    free(survey->owners);
    free(survey->is_inner);
    free(survey->accesses);
    arena_clear(&survey->arena);
}
