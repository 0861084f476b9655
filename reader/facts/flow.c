#include "reader/facts/flow.h"

#include "reader/facts/builtins.h"

/* A pass carries a value at least one assignment or call further. After this many, each holds everything. */
enum { MOST_PASSES = 64, SET_WORDS = JOB_MAX_ARGS / 64 };

struct arg_set {
    uint64_t bits[SET_WORDS];
};

/* As much of an index or an address as it takes to know `buffer[get_global_id(0)]` in any spelling. */
enum { FORM_ID = 1, FORM_START = 2, FORM_OWN = 4, FORM_OTHER = 8 };

/* What a value may be. */
struct flow {
    struct arg_set memory;  /* the arguments that it may point into */
    struct arg_set scalars; /* those whose being compiled in would tell the compiler its value */
    bool is_fixed;          /* the compiler may know it, given all scalars */
    bool is_data;           /* it may come from a buffer's contents */
    unsigned forms;
};

struct follower {
    const struct tree *tree;
    struct effects *effects;
    struct flow *variables, *results;
    bool *is_exposed;    /* a variable whose address is taken */
    struct flow exposed; /* all of those, and private and __local memory, as one */
    struct arg_set all_memory;
    const struct function *function;
    bool changed;
};

static bool set_holds(struct arg_set set, size_t arg)
{
    return set.bits[arg / 64] >> arg % 64 & 1;
}

static void set_add(struct arg_set *set, size_t arg)
{
    set->bits[arg / 64] |= (uint64_t)1 << arg % 64;
}

static bool set_equal(struct arg_set a, struct arg_set b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static bool set_is_empty(struct arg_set set)
{
    return set_equal(set, (struct arg_set){0});
}

/* Either of two values. */
static struct flow either(struct flow a, struct flow b)
{
    for (size_t i = 0; i < SET_WORDS; i++) {
        a.memory.bits[i] |= b.memory.bits[i];
        a.scalars.bits[i] |= b.scalars.bits[i];
    }
    return (struct flow){a.memory, a.scalars, a.is_fixed || b.is_fixed, a.is_data || b.is_data,
                         a.forms | b.forms};
}

/* A value that is worked out from both. */
static struct flow both(struct flow a, struct flow b)
{
    struct flow made = either(a, b);
    made.forms = FORM_OTHER;
    if (a.is_fixed && b.is_fixed)
        return made;
    return (struct flow){made.memory, .is_data = made.is_data, .forms = FORM_OTHER};
}

/* A form may not have arrived yet, and what is put in a variable stays there. */
static struct flow offset(struct flow pointer, struct flow index)
{
    struct flow moved = both(pointer, index);
    if (!(pointer.forms & ~FORM_START) && !(index.forms & ~FORM_ID))
        moved.forms = FORM_OWN;
    return moved;
}

static struct flow altered(struct flow value)
{
    value.forms = FORM_OTHER;
    return value;
}

static void put(struct follower *follower, struct flow *cell, struct flow value)
{
    struct flow joined = either(*cell, value);
    follower->changed |= !set_equal(joined.memory, cell->memory) ||
                         !set_equal(joined.scalars, cell->scalars) || joined.is_fixed != cell->is_fixed ||
                         joined.is_data != cell->is_data || joined.forms != cell->forms;
    *cell = joined;
}

static void find(struct finding *finding, const char *what, const char *name, struct place place)
{
    if (!finding->what)
        *finding = (struct finding){what, name, place};
}

static bool may_point(const struct ctype *type)
{
    while (type->kind == CTYPE_ARRAY)
        type = type->element;
    return type->kind == CTYPE_POINTER || type->kind == CTYPE_IMAGE ||
           (type->record && type->record->holds_pointer);
}

/* Whether the bytes of a pointer and of something else may be taken for each other. */
static bool puns_pointer(const struct ctype *from, const struct ctype *to)
{
    if (from->kind != CTYPE_POINTER || to->kind != CTYPE_POINTER)
        return false;
    return may_point(from->element) != may_point(to->element);
}

/* The members of an anonymous union are reached as those of the record around it. */
static bool overlays_pointer(const struct record *record)
{
    if (!record || !record->holds_pointer)
        return false;
    bool overlays = record->is_union;
    for (size_t i = 0; !overlays && i < record->count; i++) {
        const struct member *member = &record->members[i];
        overlays = (!*member->name || strchr(member->name, ' ')) && overlays_pointer(member->type->record);
    }
    return overlays;
}

static struct flow *cell_of(struct follower *follower, const struct variable *variable)
{
    return follower->is_exposed[variable->id] ? &follower->exposed : &follower->variables[variable->id];
}

static void use_memory(struct follower *follower, struct flow pointer, unsigned uses, struct place place)
{
    struct effects *effects = follower->effects;
    if (set_is_empty(pointer.memory))
        return;
    for (size_t i = 0; i < follower->tree->kernel->parameter_count; i++) {
        if (set_holds(pointer.memory, i)) {
            effects->args[i].uses |= uses;
            effects->args[i].is_shared |= pointer.forms != FORM_OWN;
        }
    }
    if (uses & USE_VOLATILE)
        find(&effects->orders, "uses volatile memory", NULL, place);
    /* Two work-items may then write to one place, and the later one wins. */
    if ((uses & USE_WRITTEN) && !(uses & USE_ATOMIC) && pointer.is_data)
        find(&effects->in_turn, "writes to places that its data chooses", NULL, place);
}

static void use_address(struct follower *follower, struct flow pointer, struct place place)
{
    for (size_t i = 0; i < follower->tree->kernel->parameter_count; i++)
        if (set_holds(pointer.memory, i))
            find(&follower->effects->args[i].address, "uses its address as a number", NULL, place);
}

/* A compiler fuses, folds and replaces floating operations otherwise once it knows an operand. */
static void use_in_arithmetic(struct follower *follower, struct flow operand, struct place place)
{
    for (size_t i = 0; !set_is_empty(operand.scalars) && i < follower->tree->kernel->parameter_count; i++)
        if (set_holds(operand.scalars, i))
            find(&follower->effects->args[i].rounds, "is used in floating arithmetic", NULL, place);
}

static struct flow follow(struct follower *follower, const struct node *node);

/* Where an object lies: in a variable, or else behind a pointer. */
struct object {
    const struct variable *variable;
    struct flow address;
    enum space space;
    bool is_temporary; /* `address` is then its value */
};

static void note_variable(struct follower *follower, const struct variable *variable, struct place place)
{
    const struct ctype *type = variable->type;
    if (type->space == SPACE_LOCAL)
        find(&follower->effects->sees_group, "uses the __local variable", variable->name, place);
    if (type->space == SPACE_GLOBAL && !type->is_const)
        find(&follower->effects->state, "uses the program-scope variable", variable->name, place);
    if (!variable->function && may_point(type))
        find(&follower->effects->state, "uses the program-scope pointer", variable->name, place);
}

static struct object locate(struct follower *follower, const struct node *node)
{
    if (node->kind == NODE_VARIABLE) {
        note_variable(follower, node->variable, node->place);
        return (struct object){node->variable, {.is_fixed = true}};
    }
    bool is_part = node->kind == NODE_INDEX || node->kind == NODE_MEMBER || node->kind == NODE_SWIZZLE;
    if (!is_part && !(node->kind == NODE_UNARY && str_eq(node->text, "*")))
        return (struct object){.address = follow(follower, node), .is_temporary = true};
    const struct node *base = node->kids[0];
    bool is_address = base->type->kind == CTYPE_POINTER || base->type->kind == CTYPE_ARRAY;
    if (overlays_pointer(is_address ? base->type->element->record : base->type->record))
        find(&follower->effects->strays, "keeps a pointer in a union", NULL, node->place);
    struct object object;
    if (is_address)
        object = (struct object){NULL, follow(follower, base), base->type->element->space};
    else
        object = locate(follower, base);
    if (node->kind == NODE_INDEX)
        object.address = offset(object.address, follow(follower, node->kids[1]));
    return object;
}

static bool may_be_private(enum space space)
{
    return space != SPACE_GLOBAL && space != SPACE_CONSTANT;
}

static struct flow load_through(struct follower *follower, struct object object, const struct ctype *type,
                                struct place place)
{
    bool is_buffer = !set_is_empty(object.address.memory);
    struct flow value = {.scalars = object.address.scalars,
                         .is_fixed = object.address.is_fixed,
                         .is_data = object.address.is_data || is_buffer,
                         .forms = FORM_OTHER};
    if (is_buffer && may_point(type)) {
        find(&follower->effects->strays, "reads a pointer from a buffer", NULL, place);
        value.memory = follower->all_memory;
    }
    return may_be_private(object.space) ? either(value, follower->exposed) : value;
}

static struct flow load(struct follower *follower, struct object object, const struct node *node)
{
    if (object.is_temporary)
        return object.address;
    if (object.variable && !object.variable->function)
        return altered(object.address);
    if (node->kind == NODE_VARIABLE)
        return *cell_of(follower, object.variable);
    if (object.variable)
        return both(*cell_of(follower, object.variable), object.address);
    use_memory(follower, object.address, USE_READ | (node->type->is_volatile ? USE_VOLATILE : 0),
               node->place);
    return load_through(follower, object, node->type, node->place);
}

static void store(struct follower *follower, struct object object, const struct node *node, struct flow value)
{
    if (object.variable) {
        put(follower, cell_of(follower, object.variable), value);
        return;
    }
    use_memory(follower, object.address, USE_WRITTEN | (node->type->is_volatile ? USE_VOLATILE : 0),
               node->place);
    if (may_be_private(object.space))
        put(follower, &follower->exposed, value);
}

static struct flow address_of(struct follower *follower, const struct node *node)
{
    struct object object = locate(follower, node);
    if (object.is_temporary)
        put(follower, &follower->exposed, object.address);
    if (object.variable && !follower->is_exposed[object.variable->id]) {
        put(follower, &follower->exposed, *cell_of(follower, object.variable));
        follower->is_exposed[object.variable->id] = follower->changed = true;
    }
    return object.address;
}

static bool is_arithmetic(const char *symbol)
{
    return strchr("+-*/", symbol[0]);
}

static struct flow operate(struct follower *follower, const struct node *node, struct flow left,
                           struct flow right)
{
    const struct ctype *left_type = node->kids[0]->type, *right_type = node->kids[1]->type;
    if (is_arithmetic(node->text) && (ctype_is_float(left_type) || ctype_is_float(right_type)))
        use_in_arithmetic(follower, either(left, right), node->place);
    if (left_type->kind == CTYPE_POINTER && right_type->kind == CTYPE_POINTER && node->text[0] == '-' &&
        !set_equal(left.memory, right.memory))
        use_address(follower, either(left, right), node->place);
    return node->text[0] == '+' && left_type->kind == CTYPE_POINTER ? offset(left, right) : both(left, right);
}

static struct flow follow_assignment(struct follower *follower, const struct node *node)
{
    const struct node *target = node->kids[0];
    struct object object = locate(follower, target);
    struct flow value;
    if (node->kind != NODE_ASSIGN)
        value = altered(load(follower, object, target));
    else if (str_eq(node->text, "="))
        value = follow(follower, node->kids[1]);
    else
        value = operate(follower, node, load(follower, object, target), follow(follower, node->kids[1]));
    store(follower, object, target, value);
    return value;
}

static struct flow follow_conversion(struct follower *follower, const struct node *node)
{
    const struct node *operand = node->kids[0];
    struct flow value = follow(follower, operand);
    if (operand->type->kind == CTYPE_POINTER && node->type->kind == CTYPE_NUMBER)
        use_address(follower, value, node->place);
    const struct node *bare = node_bare(operand);
    if (node->type->kind == CTYPE_POINTER && operand->type->kind == CTYPE_NUMBER &&
        !(bare->is_known && !bare->value)) {
        find(&follower->effects->strays, "makes a pointer of a number", NULL, node->place);
        value.memory = follower->all_memory;
    }
    if (puns_pointer(operand->type, node->type))
        find(&follower->effects->strays, "takes a pointer's bytes for something else", NULL, node->place);
    bool keeps_form = ctype_is_integer(node->type) && node->type->size >= sizeof(int32_t);
    return keeps_form ? value : altered(value);
}

static bool fences_only_local(const struct node *call)
{
    enum { LOCAL_MEM_FENCE = 1 };
    const struct node *flags = call->count ? node_bare(call->kids[0]) : NULL;
    return (str_ends(call->text, "barrier") || str_ends(call->text, "fence")) && flags && flags->is_known &&
           !(flags->value & ~LOCAL_MEM_FENCE);
}

static void note_builtin(struct effects *effects, const struct node *call, unsigned traits, bool is_used)
{
    if (traits & BUILTIN_SEES_GROUP)
        find(&effects->sees_group, "calls", call->text, call->place);
    effects->prints |= str_eq(call->text, "printf");
    if (traits & BUILTIN_IN_TURN)
        find(&effects->in_turn, "calls", call->text, call->place);
    if ((traits & BUILTIN_ATOMIC) && (is_used || ctype_is_float(call->type)))
        find(&effects->in_turn, "depends on the order of its calls of", call->text, call->place);
    if (traits & BUILTIN_ORDERS)
        find(fences_only_local(call) ? &effects->orders_local : &effects->orders, "calls", call->text,
             call->place);
}

static unsigned uses_of(const struct ctype *type, unsigned traits)
{
    unsigned uses = 0;
    if (traits & BUILTIN_READS)
        uses |= USE_READ;
    if ((traits & BUILTIN_WRITES) && !(type->element && type->element->is_const))
        uses |= USE_WRITTEN;
    if (traits & BUILTIN_ATOMIC)
        uses |= USE_ATOMIC;
    return uses;
}

static bool asks_first_dimension(const struct node *call)
{
    const struct node *dimension = call->count ? node_bare(call->kids[0]) : NULL;
    return dimension && dimension->is_known && dimension->value == 0;
}

static bool tells_rows_apart(const struct node *call)
{
    return str_starts(call->text, "get_") && str_ends(call->text, "_id") && !asks_first_dimension(call);
}

static struct flow follow_builtin(struct follower *follower, const struct node *call, bool is_used)
{
    unsigned traits = builtin_traits(call->text);
    note_builtin(follower->effects, call, traits, is_used);
    AUTO(free) struct flow *args = NEW_ARRAY(struct flow, call->count);
    struct flow value = {.is_fixed = !(traits & BUILTIN_VARIES)};
    bool is_placed_by_data = false;
    for (size_t i = 0; i < call->count; i++) {
        args[i] = follow(follower, call->kids[i]);
        value = both(value, args[i]);
        if (!(traits & BUILTIN_EXACT) && ctype_is_float(call->type))
            use_in_arithmetic(follower, args[i], call->place);
        if (str_starts(call->text, "as_"))
            use_address(follower, args[i], call->place);
        /* The offset of vstore, and the coordinates of write_image. */
        is_placed_by_data |= i == 1 && (traits & BUILTIN_EXACT) && args[i].is_data;
    }
    for (size_t i = 0; i < call->count; i++) {
        const struct ctype *type = call->kids[i]->type;
        if (type->kind != CTYPE_POINTER && type->kind != CTYPE_IMAGE)
            continue;
        struct object object = {NULL, altered(args[i]), type->element ? type->element->space : SPACE_GLOBAL};
        object.address.is_data |= is_placed_by_data;
        unsigned uses = uses_of(type, traits);
        use_memory(follower, object.address, uses, call->place);
        if (uses & USE_READ)
            value = either(value, load_through(follower, object, call->type, call->place));
        for (size_t other = 0; (uses & USE_WRITTEN) && may_be_private(object.space) && other < call->count;
             other++)
            put(follower, &follower->exposed, either(args[other], value));
    }
    value.forms = node_calls(call, "get_global_id") && asks_first_dimension(call) ? FORM_ID : FORM_OTHER;
    follower->effects->tells_rows_apart |= tells_rows_apart(call);
    return value;
}

static struct flow follow_call(struct follower *follower, const struct node *call, bool is_used)
{
    const struct function *callee = call->function;
    if (!callee)
        return follow_builtin(follower, call, is_used);
    for (size_t i = 0; i < call->count; i++) {
        struct flow value = follow(follower, call->kids[i]);
        if (i < callee->parameter_count)
            put(follower, cell_of(follower, callee->parameters[i]), value);
    }
    return follower->results[callee->id];
}

static void follow_statement(struct follower *follower, const struct node *node);

static struct flow follow_result(struct follower *follower, const struct node *block)
{
    struct flow last = {0};
    for (size_t i = 0; i < block->count; i++) {
        if (block->kids[i]->type)
            last = follow(follower, block->kids[i]);
        else
            follow_statement(follower, block->kids[i]);
    }
    return last;
}

static struct flow follow_choice(struct follower *follower, const struct node *node)
{
    struct flow condition = follow(follower, node->kids[0]);
    struct flow chosen = either(follow(follower, node->kids[1]), follow(follower, node->kids[2]));
    return either(chosen, both(condition, chosen));
}

static struct flow follow_unary(struct follower *follower, const struct node *node)
{
    if (str_eq(node->text, "&"))
        return address_of(follower, node->kids[0]);
    if (str_eq(node->text, "++") || str_eq(node->text, "--"))
        return follow_assignment(follower, node);
    return altered(follow(follower, node->kids[0]));
}

static bool names_object(const struct node *node)
{
    return node->kind == NODE_VARIABLE || node->kind == NODE_INDEX || node->kind == NODE_MEMBER ||
           node->kind == NODE_SWIZZLE || (node->kind == NODE_UNARY && str_eq(node->text, "*"));
}

static struct flow follow_value(struct follower *follower, const struct node *node)
{
    if (names_object(node) && node->type->kind == CTYPE_ARRAY)
        return address_of(follower, node);
    if (names_object(node))
        return load(follower, locate(follower, node), node);
    struct flow parts = {0};
    switch (node->kind) {
    case NODE_LITERAL:
    case NODE_SIZEOF:
        return (struct flow){.is_fixed = true, .forms = FORM_OTHER};
    case NODE_UNARY:
        return follow_unary(follower, node);
    case NODE_POSTFIX:
    case NODE_ASSIGN:
        return follow_assignment(follower, node);
    case NODE_BINARY:
        parts = follow(follower, node->kids[0]);
        if (str_eq(node->text, ","))
            return follow(follower, node->kids[1]);
        return operate(follower, node, parts, follow(follower, node->kids[1]));
    case NODE_CHOICE:
        return follow_choice(follower, node);
    case NODE_CALL:
        return follow_call(follower, node, true);
    case NODE_CAST:
    case NODE_CONVERT:
        return follow_conversion(follower, node);
    case NODE_RESULT:
        return follow_result(follower, node->kids[0]);
    default:
        for (size_t i = 0; i < node->count; i++)
            parts = either(parts, follow(follower, node->kids[i]));
        if (node->kind == NODE_COMPOUND)
            put(follower, &follower->exposed, parts);
        return parts;
    }
}

static struct flow follow(struct follower *follower, const struct node *node)
{
    struct flow value = follow_value(follower, node);
    if (node->type->kind == CTYPE_NUMBER || node->type->kind == CTYPE_BOOL)
        value.memory = (struct arg_set){0};
    return value;
}

/* Assembly can do anything with anything. */
static void follow_assembly(struct follower *follower, const struct node *node)
{
    struct effects *effects = follower->effects;
    find(&effects->sees_group, "holds assembly", NULL, node->place);
    find(&effects->strays, "holds assembly", NULL, node->place);
    use_memory(follower, (struct flow){follower->all_memory}, USE_READ | USE_WRITTEN, node->place);
    for (size_t i = 0; i < node->count; i++)
        use_in_arithmetic(follower, follow(follower, node->kids[i]), node->place);
}

static void follow_statement(struct follower *follower, const struct node *node)
{
    if (!node)
        return;
    if (node->kind == NODE_CALL) {
        follow_call(follower, node, false);
    } else if (node->type) {
        follow(follower, node);
    } else if (node->kind == NODE_ASM) {
        follow_assembly(follower, node);
    } else if (node->kind == NODE_DECLARE && node->kids[0]) {
        struct flow value = follow(follower, node->kids[0]);
        put(follower, cell_of(follower, node->variable), value);
    } else if (node->kind == NODE_RETURN && node->kids[0]) {
        put(follower, &follower->results[follower->function->id], follow(follower, node->kids[0]));
    } else {
        bool has_bodies_only =
            node->kind == NODE_BLOCK || node->kind == NODE_GROUP || node->kind == NODE_LABEL;
        size_t condition = node->kind == NODE_FOR || node->kind == NODE_DO;
        for (size_t i = 0; i < node->count; i++) {
            if (!has_bodies_only && i == condition && node->kids[i])
                follow(follower, node->kids[i]);
            else
                follow_statement(follower, node->kids[i]);
        }
    }
}

static struct flow start_parameters(struct follower *follower)
{
    const struct function *kernel = follower->tree->kernel;
    struct flow everything = {.is_fixed = true, .is_data = true, .forms = FORM_OTHER};
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const struct variable *parameter = kernel->parameters[i];
        const struct ctype *type = parameter->type;
        struct flow *flow = &follower->variables[parameter->id];
        flow->is_fixed = type->kind != CTYPE_POINTER && type->kind != CTYPE_IMAGE;
        set_add(flow->is_fixed ? &flow->scalars : &flow->memory, i);
        flow->forms = flow->is_fixed ? FORM_OTHER : FORM_START;
        everything = either(everything, *flow);
        if (ctype_points_to_local(type))
            find(&follower->effects->sees_group, "takes the __local argument", parameter->name,
                 parameter->place);
        if (type->kind == CTYPE_RECORD && may_point(type))
            find(&follower->effects->strays, "takes a pointer within", parameter->name, parameter->place);
    }
    follower->all_memory = everything.memory;
    return everything;
}

void flow_follow(const struct tree *tree, struct effects *out)
{
    AUTO(free) struct flow *variables = NEW_ARRAY(struct flow, tree->variable_count);
    AUTO(free) struct flow *results = NEW_ARRAY(struct flow, tree->function_count);
    AUTO(free) bool *is_exposed = NEW_ARRAY(bool, tree->variable_count);
    struct follower follower = {tree, out, variables, results, is_exposed, .changed = true};
    struct flow everything = start_parameters(&follower);
    for (size_t pass = 0; follower.changed; pass++) {
        follower.changed = false;
        if (pass == MOST_PASSES) {
            memset(is_exposed, true, tree->variable_count * sizeof *is_exposed);
            follower.exposed = everything;
            for (size_t i = 0; i < tree->function_count; i++)
                results[i] = everything;
        }
        /* Callers mostly follow their callees, so arguments travel backward and results forward. */
        for (size_t i = 0; i < tree->function_count; i++) {
            follower.function = tree->functions[pass % 2 ? i : tree->function_count - 1 - i];
            follow_statement(&follower, follower.function->body);
        }
    }
}
