/* Calls: a helper is walked with its arguments, and a built-in function is looked up in a table. */
#include "common/facts/extents.h"
#include "reader/facts/access_walk.h"

struct call {
    const struct node *node;
    const char *name;
    const struct operand *args;
    size_t count;
};

static const struct ctype *type_of(const struct call *call, size_t arg)
{
    return call->node->kids[arg]->type;
}

static struct operand call_helper(struct walk *walk, const struct call *call)
{
    const struct function *function = call->node->function;
    if (!function->body || call->count != function->parameter_count) {
        walk->gave_up = true;
        return (struct operand){0};
    }
    for (size_t i = 0; i < call->count; i++)
        walk_assign(walk, function->parameters[i], call->args[i]);
    struct exits outer = walk->exits;
    struct path returned = {0};
    size_t slot = walk->tree->variable_count + function->id;
    walk->exits = (struct exits){.returned = &returned, .result = slot};
    walk_statement(walk, function->body);
    walk->exits = outer;
    path_set(walk, slot, &(struct operand){0});
    walk->path = path_merge(walk, returned, walk->path);

    struct operand result = {0};
    if (walk->path.is_live && walk->path.slots[slot])
        result = *walk->path.slots[slot];
    path_set(walk, slot, NULL);
    for (size_t i = 0; i < call->count; i++)
        path_set(walk, function->parameters[i]->id, NULL);
    return result;
}

static struct operand ask_launch(struct walk *walk, const struct call *call)
{
    struct algebra *algebra = walk->algebra;
    int64_t dim = poly_constant(call->args[0].parts[0]);
    if (!poly_is_number(call->args[0].parts[0]) || dim < 0 || dim > 2)
        return (struct operand){0};
    const struct ids *ids = &walk->ids[dim];
    const struct poly *first =
        poly_add(algebra, ids->offset, poly_multiply(algebra, ids->group, ids->local_size));
    const struct {
        const char *name;
        const struct poly *value;
    } answers[] = {
        {"get_global_id", poly_add(algebra, first, ids->local)},
        {"get_global_size", poly_multiply(algebra, ids->num_groups, ids->local_size)},
        {"get_global_offset", ids->offset},
        {"get_local_id", ids->local},
        {"get_local_size", ids->local_size},
        {"get_enqueued_local_size", ids->local_size},
        {"get_group_id", ids->group},
        {"get_num_groups", ids->num_groups},
    };
    for (size_t i = 0; i < COUNT(answers); i++)
        if (str_eq(call->name, answers[i].name))
            return (struct operand){{answers[i].value}};
    return (struct operand){0};
}

static struct operand ask_linear_id(struct walk *walk, const struct call *call)
{
    struct algebra *algebra = walk->algebra;
    bool is_global = str_starts(call->name, "get_global");
    const struct poly *id = poly_number(algebra, 0);
    for (size_t dim = 3; dim--;) {
        const struct ids *ids = &walk->ids[dim];
        if (is_global)
            id = poly_add(algebra, poly_multiply(algebra, id, ids->num_groups), ids->group);
        id = poly_add(algebra, poly_multiply(algebra, id, ids->local_size), ids->local);
    }
    return (struct operand){{id}};
}

static struct operand ask_image(struct walk *walk, const struct call *call)
{
    static const char *const names[] = {"get_image_width", "get_image_height", "get_image_depth"};
    struct operand result = {0};
    if (__builtin_popcountll(call->args[0].buffers) != 1)
        return result;
    const struct variable *image = walk->buffers[__builtin_ctzll(call->args[0].buffers)];
    for (size_t side = 0; side < MIN(image->type->count, 3); side++) {
        if (str_eq(call->name, "get_image_dim"))
            result.parts[side] = poly_name(walk->algebra, NAME_SIDE, image->name, side);
        else if (str_eq(call->name, names[side]))
            result.parts[0] = poly_name(walk->algebra, NAME_SIDE, image->name, side);
    }
    return result;
}

static struct operand use_image(struct walk *walk, const struct call *call)
{
    bool is_sampled = type_of(call, 1)->kind == CTYPE_SAMPLER || (*call->name == 'r' && call->count > 2);
    const struct operand *where = &call->args[MIN(1U + is_sampled, call->count - 1)];
    struct access access = {is_sampled ? ACCESS_SAMPLE : ACCESS_READ, call->args[0].buffers, where->sources,
                            .size = poly_number(walk->algebra, 1), .pixel = "float4"};
    if (*call->name == 'w')
        access.kind = ACCESS_WRITE;
    if (str_ends(call->name, "i"))
        access.pixel = str_ends(call->name, "ui") ? "uint4" : "int4";
    for (; access.side < MIN(type_of(call, (size_t)(where - call->args))->count, 3); access.side++) {
        access.start = where->parts[access.side];
        walk_report(walk, access);
    }
    return (struct operand){.sources = access.buffers};
}

/* Of `count` elements, from the one that is `skipped` after the pointer. */
static void touch(struct walk *walk, const struct call *call, size_t arg, enum access_kind kind,
                  const struct operand *skipped, const struct poly *count)
{
    struct algebra *algebra = walk->algebra;
    const struct operand *pointer = &call->args[arg];
    if (!pointer->buffers || !type_of(call, arg)->element)
        return;
    int64_t size = (int64_t)type_of(call, arg)->element->size;
    struct access access = {kind, pointer->buffers, pointer->sources, pointer->parts[0],
                            poly_times(algebra, count, size)};
    if (skipped) {
        access.start = poly_add(algebra, access.start, poly_times(algebra, skipped->parts[0], size));
        access.sources |= skipped->sources;
    }
    walk_report(walk, access);
}

/* vload4, vstore_half, vloada_half3, vstorea_half8_rte and so on. */
static struct operand move_vector(struct walk *walk, const struct call *call)
{
    bool stores = str_starts(call->name, "vstore");
    int64_t lanes = MAX(strtol(call->name + strcspn(call->name, "123468"), NULL, 10), 1);
    struct operand skipped = call->args[call->count - 2];
    skipped.parts[0] =
        poly_times(walk->algebra, skipped.parts[0], lanes + (lanes == 3 && strstr(call->name, "a_half")));
    touch(walk, call, call->count - 1, stores ? ACCESS_WRITE : ACCESS_READ, &skipped,
          poly_number(walk->algebra, lanes));
    return stores ? (struct operand){0}
                  : operand_loaded(walk, &call->args[call->count - 1], call->node->type);
}

/* What it returns is taken to be a count, which is not negative. */
static struct operand use_atomic(struct walk *walk, const struct call *call)
{
    for (size_t i = 0; i < call->count; i++)
        touch(walk, call, i, ACCESS_ATOMIC, NULL, poly_number(walk->algebra, 1));
    bool counts =
        ctype_is_integer(call->node->type) && (strstr(call->name, "_inc") || strstr(call->name, "_add"));
    return (struct operand){{counts ? poly_varying(walk->algebra) : NULL}};
}

static struct operand copy_in_group(struct walk *walk, const struct call *call)
{
    struct algebra *algebra = walk->algebra;
    const struct poly *count = call->args[2].parts[0], *spread = count;
    if (strstr(call->name, "strided"))
        spread = poly_plus(algebra,
                           poly_multiply(algebra, poly_plus(algebra, count, -1), call->args[3].parts[0]), 1);
    for (size_t i = 0; i < 2; i++) {
        const struct ctype *element = type_of(call, i)->element;
        touch(walk, call, i, i ? ACCESS_READ : ACCESS_WRITE, NULL,
              element && element->space == SPACE_LOCAL ? count : spread);
    }
    return (struct operand){0};
}

/* sincos and the like. */
static struct operand write_last(struct walk *walk, const struct call *call)
{
    touch(walk, call, call->count - 1, ACCESS_WRITE, NULL, poly_number(walk->algebra, 1));
    return (struct operand){.sources = call->args[0].sources};
}

static struct operand ignore(struct walk *walk, const struct call *call)
{
    (void)walk, (void)call;
    return (struct operand){0};
}

static struct operand convert(struct walk *walk, const struct call *call)
{
    const struct ctype *from = type_of(call, 0), *to = call->node->type;
    if (from->kind == CTYPE_NUMBER && to->kind == CTYPE_NUMBER && from->count == to->count &&
        !strstr(call->name, "_sat"))
        return operand_convert(walk, call->args[0], from, to);
    walk->lost |= call->args[0].buffers;
    return (struct operand){.sources = call->args[0].sources};
}

static const struct poly *calculate_lane(struct walk *walk, const struct call *call, size_t lane)
{
    struct algebra *algebra = walk->algebra;
    enum scalar scalar = type_of(call, 0)->scalar;
    const struct poly *x[3] = {0};
    for (size_t i = 0; i < MIN(call->count, 3); i++)
        x[i] = call->args[i].parts[type_of(call, i)->count > 1 ? lane : 0];
    const char *name = call->name;
    if (str_eq(name, "min") || str_eq(name, "max"))
        return number_combine(walk, name, x[0], x[1], scalar);
    if (str_eq(name, "clamp") && x[2])
        return number_between(walk, x[1], x[2]);
    if (str_eq(name, "mul24"))
        return number_combine(walk, "*", x[0], x[1], scalar);
    if (str_eq(name, "mad24"))
        return poly_add(algebra, number_combine(walk, "*", x[0], x[1], scalar), x[2]);
    if (str_eq(name, "abs") && scalar_is_signed(scalar)) {
        const struct poly *size = number_combine(walk, "max", x[0], poly_times(algebra, x[0], -1), scalar);
        path_assume(walk, &walk->path, size);
        return size;
    }
    if (str_eq(name, "select"))
        return path_either(walk, &walk->path, (struct side){x[0], walk->path.premises},
                           (struct side){x[1], walk->path.premises});
    return NULL;
}

/* Any other: it may do anything with a pointer. */
static struct operand calculate(struct walk *walk, const struct call *call)
{
    const struct ctype *type = call->node->type;
    struct operand result = {0};
    for (size_t i = 0; i < call->count; i++) {
        result.sources |= call->args[i].sources;
        walk->lost |= call->args[i].buffers;
    }
    if (!call->count || type->kind != CTYPE_NUMBER || type->count > 4 ||
        type_of(call, 0)->kind != CTYPE_NUMBER)
        return result;
    for (size_t lane = 0; lane < type_part_count(type); lane++)
        result.parts[lane] = calculate_lane(walk, call, lane);
    return result;
}

static const struct builtin {
    const char *prefix;
    size_t least_args;
    struct operand (*call)(struct walk *walk, const struct call *call);
} builtins[] = {
    {"get_image_", 1, ask_image},
    {"get_global_linear_id", 0, ask_linear_id},
    {"get_local_linear_id", 0, ask_linear_id},
    {"get_", 1, ask_launch},
    {"read_image", 2, use_image},
    {"write_image", 3, use_image},
    {"vload", 2, move_vector},
    {"vstore", 3, move_vector},
    {"atom", 1, use_atomic},
    {"async_work_group_", 4, copy_in_group},
    {"convert_", 1, convert},
    {"as_", 1, convert},
    {"fract", 2, write_last},
    {"frexp", 2, write_last},
    {"lgamma_r", 2, write_last},
    {"modf", 2, write_last},
    {"remquo", 3, write_last},
    {"sincos", 2, write_last},
    {"prefetch", 0, ignore},
    {"printf", 0, ignore},
    {"", 0, calculate},
};

struct operand walk_call(struct walk *walk, const struct node *node)
{
    AUTO(free) struct operand *args = NEW_ARRAY(struct operand, node->count + 1);
    for (size_t i = 0; i < node->count; i++)
        args[i] = walk_expression(walk, node->kids[i]);
    struct call call = {node, node->text, args, node->count};
    if (node->function)
        return call_helper(walk, &call);
    const struct builtin *builtin = builtins;
    while (!str_starts(call.name, builtin->prefix) || call.count < builtin->least_args)
        builtin++;
    return builtin->call(walk, &call);
}
