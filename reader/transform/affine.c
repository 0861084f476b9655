#include "reader/transform/affine.h"

#include "reader/transform/affine_symbols.h"

enum { MAX_DEPTH = 100, ROOM_FOR_ADDRESSES = 12 };

enum operation { NAMED, GLOBAL_ID, LOCAL_ID, GROUP_ID, PRODUCT, QUOTIENT, REMAINDER, MINIMUM };

/* The same thing must get the same unknown each time, so that it cancels. */
struct known_value {
    enum operation operation;
    const void *name; /* NAMED: a variable, or a node that is not understood */
    unsigned turn;
    struct linear left, right, value;
};

void affine_clear(struct affine *affine)
{
    system_clear(&affine->system);
    free(affine->values);
}

static bool recall(const struct affine *affine, struct known_value *key)
{
    for (size_t i = 0; i < affine->value_count; i++) {
        const struct known_value *known = &affine->values[i];
        if (known->operation == key->operation && known->name == key->name && known->turn == key->turn &&
            linear_equal(&known->left, &key->left) && linear_equal(&known->right, &key->right)) {
            key->value = known->value;
            return true;
        }
    }
    return false;
}

static struct linear remember(struct affine *affine, struct known_value *key, struct linear value)
{
    key->value = value;
    PUSH(affine->values, affine->value_count) = *key;
    return value;
}

bool affine_is_vague(const struct affine *affine, const struct linear *form)
{
    for (size_t i = 0; i < affine->system.unknown_count; i++)
        if (form->factors[i] && (affine->vague >> i & 1))
            return true;
    return form->is_lost;
}

static struct linear new_unknown(struct affine *affine, struct known_value *key, struct interval bounds,
                                 bool is_vague)
{
    affine->vague |= (uint64_t)is_vague << affine->system.unknown_count;
    return remember(affine, key, system_unknown(&affine->system, bounds));
}

static struct interval range_of(const struct ctype *type)
{
    return (struct interval){scalar_min(type->scalar), scalar_max(type->scalar)};
}

static struct linear opaque(struct affine *affine, const struct node *node)
{
    struct known_value key = {NAMED, node, affine->turn};
    return recall(affine, &key) ? key.value : new_unknown(affine, &key, range_of(node->type), true);
}

static bool is_within(struct affine *affine, struct linear form, struct interval range)
{
    return affine_ensure(affine, LINEAR(range.least), form) &&
           affine_ensure(affine, form, LINEAR(range.greatest));
}

static struct linear times(__int128 factor, struct linear form)
{
    return linear_add(LINEAR(0), factor, form);
}

/* False if the bounds of what the operation makes cannot be worked out. */
static bool bound_operation(const struct affine *affine, const struct known_value *key, struct interval *out)
{
    struct interval a, b;
    if (!system_bounds(&affine->system, &key->left, &a) || !system_bounds(&affine->system, &key->right, &b))
        return false;
    if (key->operation == MINIMUM) {
        *out = (struct interval){MIN(a.least, b.least), MIN(a.greatest, b.greatest)};
        return true;
    }
    if (key->operation == QUOTIENT) {
        *out = (struct interval){a.least / b.least - (a.least < 0), a.greatest / b.least};
        return true;
    }
    struct linear low = times(b.least, key->left), high = times(b.greatest, key->left);
    if (!system_bounds(&affine->system, &low, &a) || !system_bounds(&affine->system, &high, &b))
        return false;
    *out = (struct interval){MIN(a.least, b.least), MAX(a.greatest, b.greatest)};
    return true;
}

/* In whole numbers without end. A quotient is by a positive constant, and is rounded down. */
static struct linear operate(struct affine *affine, enum operation operation, struct linear left,
                             struct linear right)
{
    struct known_value key = {operation, .left = left, .right = right};
    struct interval bounds;
    if (recall(affine, &key))
        return key.value;
    if (!bound_operation(affine, &key, &bounds))
        return LINEAR_LOST;
    struct linear value =
        new_unknown(affine, &key, bounds, affine_is_vague(affine, &left) || affine_is_vague(affine, &right));
    if (operation == MINIMUM) {
        system_order(&affine->system, value, left);
        system_order(&affine->system, value, right);
    }
    if (operation == PRODUCT)
        affine_bound_product(affine, value, left, right);
    if (operation == QUOTIENT) {
        system_order(&affine->system, times(right.constant, value), left);
        system_order(&affine->system, left, linear_add(LINEAR(right.constant - 1), right.constant, value));
    }
    return value;
}

static struct linear product(struct affine *affine, struct linear a, struct linear b)
{
    if (linear_is_constant(&a))
        return times(a.constant, b);
    if (linear_is_constant(&b))
        return times(b.constant, a);
    if (!affine_is_steady(affine, &a) && !affine_is_steady(affine, &b))
        return operate(affine, PRODUCT, a, b);
    struct linear value = affine_multiply(affine, a, b);
    /* Multiplied out, (q - p) * n no longer shows its sign. */
    const struct system *system = &affine->system;
    if (!system_implies(system, LINEAR(0), value) && system_implies(system, LINEAR(0), a) &&
        system_implies(system, LINEAR(0), b))
        system_order(&affine->system, LINEAR(0), value);
    return value;
}

/* Of a form that is not negative, by a steady one that is positive. Gives the quotient or the remainder. */
static struct linear divide(struct affine *affine, enum operation operation, struct linear left,
                            struct linear right)
{
    struct known_value keys[] = {{QUOTIENT, .left = left, .right = right},
                                 {REMAINDER, .left = left, .right = right}};
    struct known_value *wanted = &keys[operation == REMAINDER];
    struct interval above, below;
    if (recall(affine, wanted))
        return wanted->value;
    if (!system_bounds(&affine->system, &left, &above) || !system_bounds(&affine->system, &right, &below))
        return LINEAR_LOST;
    bool is_vague = affine_is_vague(affine, &left);
    struct linear whole =
        affine_is_steady(affine, &left)
            ? remember(affine, &keys[0], affine_steady_quotient(affine, left, right))
            : new_unknown(affine, &keys[0], (struct interval){0, MAX(above.greatest, 0)}, is_vague);
    system_order(&affine->system, whole, left);
    struct linear rest = linear_add(left, -1, product(affine, whole, right)), alone = rest;
    /* As an unknown of its own, it keeps its bounds when it is multiplied. */
    if (affine_is_steady(affine, &left))
        remember(affine, &keys[1], rest);
    else
        alone = new_unknown(affine, &keys[1], (struct interval){0, MAX(below.greatest, 0)}, is_vague);
    system_order(&affine->system, alone, rest);
    system_order(&affine->system, rest, alone);
    system_order(&affine->system, LINEAR(0), alone);
    system_order(&affine->system, alone, linear_add(right, -1, LINEAR(1)));
    return wanted->value;
}

struct linear affine_quotient(struct affine *affine, struct linear form, __int128 divisor)
{
    if (linear_is_constant(&form))
        return LINEAR(form.constant / divisor - (form.constant % divisor < 0));
    if (divisor == 1)
        return form;
    if (affine_is_steady(affine, &form) && affine_ensure(affine, LINEAR(0), form))
        return divide(affine, QUOTIENT, form, LINEAR(divisor));
    return operate(affine, QUOTIENT, form, LINEAR(divisor));
}

static struct linear minimum(struct affine *affine, struct linear a, struct linear b)
{
    if (system_implies(&affine->system, a, b))
        return a;
    if (system_implies(&affine->system, b, a))
        return b;
    if (affine_is_steady(affine, &a) && affine_is_steady(affine, &b))
        return affine_steady_minimum(affine, a, b);
    return operate(affine, MINIMUM, a, b);
}

static struct linear maximum(struct affine *affine, struct linear a, struct linear b)
{
    return times(-1, minimum(affine, times(-1, a), times(-1, b)));
}

static unsigned turn_of(const struct affine *affine, const struct variable *variable)
{
    return affine->is_inner[variable->id] ? affine->turn : 0;
}

/* A step down into a node, or over to a variable's declaration, which lasts to the end of the scope. */
struct descent {
    struct affine *affine;
    unsigned turn;
    bool is_too_far;
};

static struct descent descend(struct affine *affine, const struct node *node)
{
    size_t *work = affine->system.work;
    *work -= MIN(*work, MAX_UNKNOWNS + affine->value_count);
    struct descent descent = {affine, affine->turn, ++affine->depth > MAX_DEPTH || !*work};
    if (node->kind == NODE_VARIABLE && value_of(affine->uses, node->variable))
        affine->turn = turn_of(affine, node->variable);
    return descent;
}

static void ascend(struct descent *descent)
{
    descent->affine->depth--;
    descent->affine->turn = descent->turn;
}

static bool is_steady_parameter(const struct affine *affine, const struct variable *variable)
{
    const struct use *use = &affine->uses->variables[variable->id];
    return variable->is_parameter && !use->assignments && !use->is_exposed;
}

static struct linear variable_value(struct affine *affine, const struct variable *variable)
{
    struct known_value key = {NAMED, variable, turn_of(affine, variable)};
    if (recall(affine, &key))
        return key.value;
    if (value_of(affine->uses, variable))
        return remember(affine, &key, affine_value(affine, value_of(affine->uses, variable)));
    if (!is_steady_parameter(affine, variable))
        return LINEAR_LOST;
    size_t index = affine->uses->variables[variable->id].buffer;
    const struct scalar_value *scalar = &affine->kernel->scalars[index];
    struct linear value = scalar->is_known ? LINEAR(scalar->value) : LINEAR_LOST;
    if (!scalar->is_known && scalar->is_typical && affine->kernel->any_size)
        value = affine_from_polynomial(
            affine, symbols_argument(affine->symbols, index, variable->type->scalar, scalar->value));
    if (value.is_lost)
        return new_unknown(affine, &key, range_of(variable->type), true);
    affine->is_used[index] = true;
    return remember(affine, &key, value);
}

static struct linear global_size(struct affine *affine, size_t dim)
{
    const struct kernel *kernel = affine->kernel;
    if (!kernel->any_size || dim >= kernel->range.dims)
        return LINEAR(kernel->range.global[dim]);
    return affine_from_polynomial(
        affine, symbols_size(affine->symbols, kernel->sizes[dim], (int64_t)kernel->range.global[dim]));
}

static struct linear global_offset(struct affine *affine, size_t dim)
{
    static const char *const names[] = {"offset_x", "offset_y", "offset_z"};
    size_t offset = affine->kernel->range.offset[dim];
    if (!affine->kernel->any_size || !offset)
        return LINEAR(offset);
    return affine_from_polynomial(affine, symbols_size(affine->symbols, names[dim], (int64_t)offset));
}

/* One of `count` ids from `first`. */
static struct linear id_value(struct affine *affine, enum operation kind, size_t dim, struct linear first,
                              struct linear count)
{
    struct linear last = linear_add(linear_add(first, 1, count), -1, LINEAR(1));
    if (linear_equal(&first, &last))
        return first;
    struct known_value key = {kind, .left = LINEAR(dim)};
    struct interval low, high;
    if (recall(affine, &key))
        return key.value;
    if (!system_bounds(&affine->system, &first, &low) || !system_bounds(&affine->system, &last, &high))
        return LINEAR_LOST;
    struct linear id =
        new_unknown(affine, &key, (struct interval){low.least, MAX(high.greatest, low.least)}, false);
    system_order(&affine->system, first, id);
    system_order(&affine->system, id, last);
    return id;
}

/* A kernel that asks about its group keeps the one that it has, in a launch of any size. */
static struct linear launch_value(struct affine *affine, const struct node *call)
{
    const struct node *dimension = node_bare(call->kids[0]);
    if (!dimension->is_known || dimension->value < 0 || dimension->value >= 3)
        return LINEAR_LOST;
    size_t dim = (size_t)dimension->value, width = affine->kernel->range.local[dim];
    if (node_calls(call, "get_global_size"))
        return global_size(affine, dim);
    if (node_calls(call, "get_global_offset"))
        return global_offset(affine, dim);
    if (node_calls(call, "get_global_id")) {
        struct linear size = global_size(affine, dim);
        return id_value(affine, GLOBAL_ID, dim, global_offset(affine, dim), size);
    }
    if (width && node_calls(call, "get_local_size"))
        return LINEAR(width);
    if (width && node_calls(call, "get_local_id"))
        return id_value(affine, LOCAL_ID, dim, LINEAR(0), LINEAR(width));
    if (!width || (!node_calls(call, "get_num_groups") && !node_calls(call, "get_group_id")))
        return LINEAR_LOST;
    struct linear groups = affine_quotient(affine, global_size(affine, dim), width);
    return node_calls(call, "get_num_groups") ? groups : id_value(affine, GROUP_ID, dim, LINEAR(0), groups);
}

struct interval affine_24_bits(const struct ctype *type)
{
    return scalar_is_signed(type->scalar) ? (struct interval){-(1 << 23), (1 << 23) - 1}
                                          : (struct interval){0, (1 << 24) - 1};
}

static struct linear call_value(struct affine *affine, const struct node *call)
{
    if (call->function || !call->count)
        return LINEAR_LOST;
    if (str_starts(call->text, "get_") && ctype_is_integer(call->kids[0]->type))
        return launch_value(affine, call);
    bool is_24 = node_calls(call, "mul24") || node_calls(call, "mad24");
    if (!is_24 && !node_calls(call, "min") && !node_calls(call, "max") && !node_calls(call, "clamp"))
        return LINEAR_LOST;
    struct linear a = affine_value(affine, call->kids[0]), b = affine_value(affine, call->kids[1]);
    if (node_calls(call, "min"))
        return minimum(affine, a, b);
    if (node_calls(call, "max"))
        return maximum(affine, a, b);
    struct linear c = call->count > 2 ? affine_value(affine, call->kids[2]) : LINEAR(0);
    if (node_calls(call, "clamp"))
        return minimum(affine, maximum(affine, a, b), c);
    struct interval narrow = affine_24_bits(call->type);
    if (!is_within(affine, a, narrow) || !is_within(affine, b, narrow))
        return LINEAR_LOST;
    return linear_add(product(affine, a, b), 1, c);
}

/* Of /, %, &, << and >>, by a constant; or of / and % by a steady form. */
static struct linear bits_value(struct affine *affine, const struct node *node)
{
    struct linear left = affine_value(affine, node->kids[0]), right = affine_value(affine, node->kids[1]);
    if (strchr("/%", node->text[0]) && !linear_is_constant(&right) && affine_is_steady(affine, &right) &&
        affine_ensure(affine, LINEAR(0), left) && affine_ensure(affine, LINEAR(1), right))
        return divide(affine, str_eq(node->text, "/") ? QUOTIENT : REMAINDER, left, right);
    if (!linear_is_constant(&right) || right.constant < 0)
        return LINEAR_LOST;
    __int128 by = right.constant;
    if (str_eq(node->text, "<<") || str_eq(node->text, ">>")) {
        if (by >= (__int128)node->type->size * 8)
            return LINEAR_LOST;
        by = (__int128)1 << by;
        return str_eq(node->text, "<<") ? times(by, left) : affine_quotient(affine, left, by);
    }
    if (str_eq(node->text, "&"))
        return by & (by + 1) ? LINEAR_LOST
                             : linear_add(left, -(by + 1), affine_quotient(affine, left, by + 1));
    if (!by || !affine_ensure(affine, LINEAR(0), left))
        return LINEAR_LOST;
    struct linear whole = affine_quotient(affine, left, by);
    return str_eq(node->text, "/") ? whole : linear_add(left, -by, whole);
}

/* Of a < b ? a : b and its like; else lost. */
static struct linear chosen_extreme(struct affine *affine, const struct node *test, struct linear a,
                                    struct linear b)
{
    if (test->kind != NODE_BINARY || !strchr("<>", test->text[0]) || test->text[1] == test->text[0])
        return LINEAR_LOST;
    struct linear low = affine_value(affine, test->kids[test->text[0] == '>']);
    struct linear high = affine_value(affine, test->kids[test->text[0] == '<']);
    if (linear_equal(&low, &a) && linear_equal(&high, &b))
        return minimum(affine, a, b);
    return linear_equal(&low, &b) && linear_equal(&high, &a) ? maximum(affine, a, b) : LINEAR_LOST;
}

static struct linear choice_value(struct affine *affine, const struct node *node)
{
    struct linear a = affine_value(affine, node->kids[1]), b = affine_value(affine, node->kids[2]);
    struct linear extreme = chosen_extreme(affine, node->kids[0], a, b);
    if (!extreme.is_lost)
        return extreme;
    struct known_value key = {NAMED, node, affine->turn};
    struct interval first, second;
    if (recall(affine, &key))
        return key.value;
    if (!system_bounds(&affine->system, &a, &first) || !system_bounds(&affine->system, &b, &second))
        return LINEAR_LOST;
    struct interval both = {MIN(first.least, second.least), MAX(first.greatest, second.greatest)};
    return new_unknown(affine, &key, both, affine_is_vague(affine, &a) || affine_is_vague(affine, &b));
}

static struct linear swizzle_value(struct affine *affine, const struct node *node)
{
    static const char *const names[] = {"x", "y", "z", "w", "s0", "s1", "s2", "s3"};
    for (size_t i = 0; i < COUNT(names); i++)
        if (str_eq(node->text, names[i]))
            return affine_lane(affine, node->kids[0], i % 4);
    return LINEAR_LOST;
}

static struct linear residue(struct affine *affine, const struct node *node);

/* Unsigned arithmetic may pass below 0 on its way, as `i + j` does for a size_t and a negative int. */
static struct linear operand(struct affine *affine, const struct node *node, size_t index)
{
    const struct node *kid = node->kids[index];
    bool may_wrap = ctype_is_integer(kid->type) && !scalar_is_signed(kid->type->scalar) &&
                    kid->type->size >= node->type->size;
    return may_wrap ? residue(affine, kid) : affine_value(affine, kid);
}

static struct linear binary_value(struct affine *affine, const struct node *node)
{
    static const char *const by_constants[] = {"/", "%", "&", "<<", ">>"};
    for (size_t i = 0; i < COUNT(by_constants); i++)
        if (str_eq(node->text, by_constants[i]))
            return bits_value(affine, node);
    if (!str_eq(node->text, "+") && !str_eq(node->text, "-") && !str_eq(node->text, "*"))
        return LINEAR_LOST;
    struct linear left = operand(affine, node, 0), right = operand(affine, node, 1);
    if (str_eq(node->text, "*"))
        return product(affine, left, right);
    return linear_add(left, str_eq(node->text, "+") ? 1 : -1, right);
}

/* A form that equals the integer, but for a multiple of 2 to the power of its width. */
static struct linear residue(struct affine *affine, const struct node *node)
{
    SCOPED(ascend) struct descent descent = descend(affine, node);
    if (descent.is_too_far)
        return LINEAR_LOST;
    if (node->is_known)
        return LINEAR(node->value);
    switch (node->kind) {
    case NODE_VARIABLE:
        return variable_value(affine, node->variable);
    case NODE_CAST:
    case NODE_CONVERT:
        return operand(affine, node, 0);
    case NODE_UNARY:
        if (str_eq(node->text, "+") || str_eq(node->text, "-"))
            return times(str_eq(node->text, "+") ? 1 : -1, operand(affine, node, 0));
        if (!str_eq(node->text, "~"))
            return LINEAR_LOST;
        return linear_add(LINEAR(scalar_is_signed(node->type->scalar) ? -1 : scalar_max(node->type->scalar)),
                          -1, affine_value(affine, node->kids[0]));
    case NODE_BINARY:
        return binary_value(affine, node);
    case NODE_CHOICE:
        return choice_value(affine, node);
    case NODE_SWIZZLE:
        return swizzle_value(affine, node);
    case NODE_CALL:
        return call_value(affine, node);
    default:
        return LINEAR_LOST;
    }
}

struct linear affine_value(struct affine *affine, const struct node *node)
{
    if (!ctype_is_integer(node->type))
        return LINEAR_LOST;
    struct linear form = residue(affine, node);
    return is_within(affine, form, range_of(node->type)) ? form : opaque(affine, node);
}

bool affine_is_within(struct affine *affine, const struct node *node, struct interval range)
{
    return is_within(affine, residue(affine, node), range);
}

struct linear affine_lane(struct affine *affine, const struct node *vector, size_t lane)
{
    SCOPED(ascend) struct descent descent = descend(affine, vector);
    const struct ctype *type = vector->type;
    if (descent.is_too_far || type->kind != CTYPE_NUMBER || scalar_is_float(type->scalar))
        return LINEAR_LOST;
    struct linear form = LINEAR_LOST;
    if (type->count == 1)
        form = affine_value(affine, vector);
    else if (vector->kind == NODE_VARIABLE && value_of(affine->uses, vector->variable))
        form = affine_lane(affine, value_of(affine->uses, vector->variable), lane);
    else if (vector->kind == NODE_VECTOR && vector->count == type->count && lane < type->count)
        form = affine_value(affine, vector->kids[lane]);
    else if (vector->kind == NODE_BINARY && str_eq(vector->text, "+"))
        form = linear_add(affine_lane(affine, vector->kids[0], lane), 1,
                          affine_lane(affine, vector->kids[1], lane));
    return is_within(affine, form, range_of(type)) ? form : LINEAR_LOST;
}

static void assume_comparison(struct affine *affine, const struct node *node, bool holds)
{
    /* Each is beside its opposite. */
    enum { LESS, AT_LEAST, GREATER, AT_MOST, EQUAL, UNEQUAL };
    static const char *const symbols[] = {"<", ">=", ">", "<=", "==", "!="};
    size_t relation = 0;
    while (relation < COUNT(symbols) && !str_eq(node->text, symbols[relation]))
        relation++;
    if (relation == COUNT(symbols) || !ctype_is_integer(node->kids[0]->type))
        return;
    relation ^= !holds;
    struct linear left = affine_value(affine, node->kids[0]), right = affine_value(affine, node->kids[1]);
    if (relation == LESS || relation == AT_MOST || relation == EQUAL)
        system_order(&affine->system, linear_add(left, 1, LINEAR(relation == LESS)), right);
    if (relation == GREATER || relation == AT_LEAST || relation == EQUAL)
        system_order(&affine->system, linear_add(right, 1, LINEAR(relation == GREATER)), left);
    if (relation == UNEQUAL)
        system_differ(&affine->system, left, right);
}

/* Only operators that give 0 or 1 tell anything, and no conversion changes those. */
void affine_assume(struct affine *affine, const struct node *condition, bool holds)
{
    SCOPED(ascend) struct descent descent = descend(affine, condition);
    if (descent.is_too_far || affine->system.unknown_count > MAX_UNKNOWNS - ROOM_FOR_ADDRESSES ||
        (condition->type->kind != CTYPE_BOOL && !ctype_is_integer(condition->type)))
        return;
    if (condition->kind == NODE_VARIABLE && value_of(affine->uses, condition->variable)) {
        affine_assume(affine, value_of(affine->uses, condition->variable), holds);
    } else if (condition->kind == NODE_CONVERT || condition->kind == NODE_CAST) {
        affine_assume(affine, condition->kids[0], holds);
    } else if (condition->kind == NODE_UNARY && str_eq(condition->text, "!")) {
        affine_assume(affine, condition->kids[0], !holds);
    } else if (condition->kind == NODE_BINARY && str_eq(condition->text, holds ? "&&" : "||")) {
        affine_assume(affine, condition->kids[0], holds);
        affine_assume(affine, condition->kids[1], holds);
    } else if (condition->kind == NODE_BINARY) {
        assume_comparison(affine, condition, holds);
    }
}

struct linear affine_enter(struct affine *affine, const struct node *loop, const struct counted *counted)
{
    struct known_value key = {NAMED, counted->counter, turn_of(affine, counted->counter)};
    struct linear first = affine_value(affine, counted->first);
    struct linear counter = new_unknown(affine, &key, range_of(counted->counter->type), false);
    system_order(&affine->system, first, counter);
    if (counted->step > 1) {
        struct linear gone = linear_add(counter, -1, first);
        system_order(&affine->system, gone,
                     times(counted->step, affine_quotient(affine, gone, counted->step)));
    }
    assume_comparison(affine, loop->kids[1], true);
    return counter;
}

static struct extent object_extent(struct affine *affine, const struct node *node);
static struct linear pointer_offset(struct affine *affine, const struct node *node);

static struct linear element_offset(struct affine *affine, const struct node *pointer,
                                    const struct node *index, __int128 elements)
{
    size_t size = pointer->type->element->size;
    struct linear start = pointer_offset(affine, pointer);
    return size ? linear_add(start, elements * size, affine_value(affine, index)) : LINEAR_LOST;
}

/* In bytes, from the start of the buffer that buffer_of gives. */
static struct linear pointer_offset(struct affine *affine, const struct node *node)
{
    SCOPED(ascend) struct descent descent = descend(affine, node);
    if (descent.is_too_far || !node->type->element)
        return LINEAR_LOST;
    if (node->kind == NODE_VARIABLE && is_steady_parameter(affine, node->variable))
        return LINEAR(0);
    if (node->type->kind == CTYPE_ARRAY)
        return object_extent(affine, node).offset;
    if (node->kind == NODE_VARIABLE && value_of(affine->uses, node->variable))
        return pointer_offset(affine, value_of(affine->uses, node->variable));
    if (node->kind == NODE_CAST || node->kind == NODE_CONVERT)
        return pointer_offset(affine, node->kids[0]);
    if (node->kind == NODE_UNARY && str_eq(node->text, "&"))
        return object_extent(affine, node->kids[0]).offset;
    if (node->kind == NODE_BINARY && (str_eq(node->text, "+") || str_eq(node->text, "-"))) {
        size_t at = node->kids[1]->type->element != NULL;
        return element_offset(affine, node->kids[at], node->kids[!at], str_eq(node->text, "+") ? 1 : -1);
    }
    return LINEAR_LOST;
}

/* A lane stands for its whole vector, which a device may load and store to change it. */
static struct extent object_extent(struct affine *affine, const struct node *node)
{
    SCOPED(ascend) struct descent descent = descend(affine, node);
    if (descent.is_too_far || !pointer_of(node))
        return (struct extent){LINEAR_LOST};
    const struct node *base = node->kids[0];
    const struct ctype *type = base->type->element ? base->type->element : base->type;
    if (node->kind == NODE_INDEX && base->type->element)
        return (struct extent){element_offset(affine, base, node->kids[1], 1), type->size};
    struct extent whole = base->type->element ? (struct extent){pointer_offset(affine, base), type->size}
                                              : object_extent(affine, base);
    if (node->kind != NODE_MEMBER)
        return whole;
    for (size_t i = 0; type->record && i < type->record->count; i++) {
        const struct member *member = &type->record->members[i];
        if (str_eq(member->name, node->text))
            return (struct extent){linear_add(whole.offset, 1, LINEAR(member->offset)), member->type->size};
    }
    return (struct extent){LINEAR_LOST};
}

size_t vector_lanes(const struct node *node)
{
    if (node->kind != NODE_CALL || node->function || node->count < 2 ||
        (!str_starts(node->text, "vload") && !str_starts(node->text, "vstore")))
        return 0;
    const char *digits = strpbrk(node->text, "123456789");
    size_t lanes = digits ? strtoul(digits, NULL, 10) : 1;
    return lanes == 3 && strstr(node->text, "a_half") ? 4 : lanes;
}

struct extent affine_extent(struct affine *affine, const struct node *access)
{
    size_t lanes = vector_lanes(access);
    if (!lanes)
        return object_extent(affine, access);
    const struct node *pointer = access->kids[access->count - 1];
    return (struct extent){element_offset(affine, pointer, access->kids[access->count - 2], lanes),
                           lanes * pointer->type->element->size};
}
