/* For each write and each other access, asks the solver for two new work-items, of one old one, in which they
 * meet. */
#include "reader/transform/affine_symbols.h"
#include "reader/transform/spread_access.h"
#include "reader/tree/print.h"

enum { MAX_QUOTED = 60 };

struct question {
    const struct survey *survey;
    const struct layout *layouts;
    const struct affine *start;
};

/* Who makes an access, and where: a run of bytes, or a pixel. What is not known is lost. */
struct cell {
    struct linear counter, id;
    struct extent extents[3];
};

static bool is_in_turn(const struct survey *survey, const struct access *access)
{
    return access->part && access->part < survey->parts->list + survey->parts->loop_count;
}

static struct linear new_id(struct affine *affine, const struct question *question,
                            const struct access *access, struct linear counter)
{
    if (!is_in_turn(question->survey, access))
        return access->part ? LINEAR(0) : LINEAR_LOST;
    size_t loop = access->part - question->survey->parts->list;
    if (!question->layouts[loop].is_relative)
        return linear_add(counter, -1, LINEAR(question->layouts[loop].least));
    const struct counted *counted = &question->survey->routes[loop]->counted;
    return affine_quotient(affine, linear_add(counter, -1, affine_value(affine, counted->first)),
                           counted->step);
}

static struct cell locate(struct affine *affine, const struct question *question, const struct access *access,
                          unsigned turn)
{
    const struct node *node = access->node;
    struct linear counter = follow_route(affine, access->route, turn);
    struct cell cell = {
        counter, new_id(affine, question, access, counter), {{LINEAR_LOST}, {LINEAR_LOST}, {LINEAR_LOST}}};
    if (node->kind != NODE_CALL || vector_lanes(node))
        cell.extents[0] = affine_extent(affine, node);
    else if (!node->function && str_starts(node->text, "write_image"))
        for (size_t i = 0; i < MIN(node->kids[1]->type->count, COUNT(cell.extents)); i++)
            cell.extents[i] = (struct extent){affine_lane(affine, node->kids[1], i), 1};
    return cell;
}

static void require_overlap(struct affine *affine, const struct extent *a, const struct extent *b)
{
    struct linear distance = linear_add(a->offset, -1, b->offset);
    /* Addresses wrap around too. */
    if (!a->width || !b->width || !affine_ensure(affine, LINEAR(INT64_MIN), distance) ||
        !affine_ensure(affine, distance, LINEAR(INT64_MAX)))
        return;
    affine_find_strides(affine, distance);
    system_order(&affine->system, LINEAR(1 - (__int128)a->width), distance);
    system_order(&affine->system, distance, LINEAR((__int128)b->width - 1));
}

static const char *quote(const struct access *access, struct buf *out)
{
    const struct node *node = access->node;
    print_expression(node->kind == NODE_CALL ? access->pointer : node, out);
    if (out->size > MAX_QUOTED && strchr(out->data, '[')) {
        out->size = strchr(out->data, '[') - out->data;
        buf_puts(out, "[...]");
    }
    if (node->kind == NODE_CALL)
        buf_printf(out, " in %s", node->text);
    return buf_text(out);
}

static bool refuse_pair(const struct survey *survey, const struct access *write, const struct access *other,
                        const char *why, struct error *err)
{
    AUTO_BUF text = {0};
    if (write->part == other->part)
        return REFUSE_AT(err, other->node->place, "a turn may %s %s that another writes%s",
                         other->writes ? "write" : "read", quote(other, &text), why);
    if (!other->part)
        return REFUSE_AT(err, other->node->place,
                         "every new work-item would read %s, which line %u may write%s", quote(other, &text),
                         write->node->place.line, why);
    return REFUSE_AT(err, other->node->place, "%s may %s %s that %s writes on line %u%s",
                     is_in_turn(survey, other) ? "a turn" : "code outside the loop",
                     other->writes ? "write" : "read", quote(other, &text),
                     is_in_turn(survey, write) ? "a loop" : "code outside the loop", write->node->place.line,
                     why);
}

static bool check_pair(const struct question *question, const struct access *write,
                       const struct access *other, struct error *err)
{
    AUTO_AFFINE affine = *question->start;
    struct cell a = locate(&affine, question, write, 1), b = locate(&affine, question, other, 2);
    for (size_t i = 0; i < COUNT(a.extents); i++)
        require_overlap(&affine, &a.extents[i], &b.extents[i]);
    if (write->part == other->part)
        system_differ(&affine.system, a.counter, b.counter);
    else
        system_differ(&affine.system, a.id, b.id);
    if (affine_rule_out(&affine))
        return true;

    if (!*affine.system.work)
        return REFUSE_AT(err, write->node->place, "there are too many accesses to compare them all");
    const char *why = "";
    if (affine_is_vague(&affine, &a.extents[0].offset) || affine_is_vague(&affine, &b.extents[0].offset))
        why = ": an index depends on data or on an argument that is not fixed, or may wrap around";
    return refuse_pair(question->survey, write, other, why, err);
}

static bool check_apart(const struct kernel *kernel, const struct access *write, const struct access *other,
                        struct error *err)
{
    struct variable *const *parameters = kernel->tree->kernel->parameters;
    const struct ctype *element = other->pointer->type->element;
    /* A pointer to __constant memory cannot be made from one that is written through. */
    if (other->buffer == ANY_BUFFER && !(element && element->space == SPACE_CONSTANT))
        return REFUSE_AT(err, other->node->place, "cannot tell whether this reads %s, which is written",
                         parameters[write->buffer]->name);
    if (kernel->may_assume_apart)
        return true;
    return REFUSE_AT(err, other->node->place, "%s may overlap %s, which is written",
                     other->buffer < 0 ? "this" : parameters[other->buffer]->name,
                     parameters[write->buffer]->name);
}

/* Those within one loop, or else those between parts. */
static bool check_pairs(const struct question *question, bool within_loop, bool *needs_apart,
                        struct error *err)
{
    const struct survey *survey = question->survey;
    for (size_t i = 0; i < survey->access_count; i++) {
        const struct access *write = &survey->accesses[i];
        for (size_t j = 0; write->writes && j < survey->access_count; j++) {
            const struct access *other = &survey->accesses[j];
            bool are_both_once = other->part && !is_in_turn(survey, write) && !is_in_turn(survey, other);
            if (are_both_once || (other->writes && j < i) || (other->part == write->part) != within_loop)
                continue;
            bool is_same = other->buffer == write->buffer;
            if (is_same ? !check_pair(question, write, other, err)
                        : !check_apart(question->start->kernel, write, other, err))
                return false;
            *needs_apart |= !is_same;
        }
    }
    return true;
}

/* What is wrong with a loop itself is the more telling reason. */
bool check_dependences(const struct survey *survey, const struct layout *layouts, const struct affine *start,
                       bool *needs_apart, struct error *err)
{
    struct question question = {survey, layouts, start};
    return check_pairs(&question, true, needs_apart, err) && check_pairs(&question, false, needs_apart, err);
}
