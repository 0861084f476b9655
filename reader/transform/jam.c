#include "reader/transform/jam.h"

#include "reader/transform/nodes.h"
#include "reader/transform/split.h"
#include "reader/transform/stage.h"
#include "reader/tree/print.h"

#include <stdio.h>

void jammer_clear(struct jammer *jammer)
{
    variation_clear(&jammer->variation);
    free(jammer->variables);
    buf_clear(&jammer->locals);
    buf_clear(&jammer->out);
}

void jam_line(struct jammer *jammer, const char *format, ...)
{
    AUTO(free) char *line = NULL;
    va_list args;
    va_start(args, format);
    mem_must(vasprintf(&line, format, args) < 0 ? NULL : line);
    va_end(args);
    jammer->depth -= *line == '}';
    print_line_start(jammer->depth, &jammer->out);
    buf_puts(&jammer->out, line);
    jammer->depth += str_ends(line, "{");
}

const char *jam_text(struct jammer *jammer, const struct node *expression)
{
    AUTO_BUF text = {0};
    print_clause(expression, &text);
    return TEXT(jammer->tree, "%s", buf_text(&text));
}

const char *jam_declaration(struct jammer *jammer, const struct ctype *type, const char *name)
{
    AUTO_BUF text = {0};
    print_declaration(type, name, &text);
    return TEXT(jammer->tree, "%s", text.data);
}

struct node *jam_value(struct jammer *jammer, const struct ctype *type, const char *text, unsigned dims)
{
    struct variable *variable = variable_new(jammer->tree, text, type);
    variation_set(&jammer->variation, variable, dims);
    return node_variable(jammer->tree, variable);
}

static struct jammed *jammed_of(struct jammer *jammer, const struct variable *variable)
{
    while (jammer->variable_count <= variable->id)
        PUSH(jammer->variables, jammer->variable_count) = (struct jammed){0};
    struct jammed *jammed = &jammer->variables[variable->id];
    if (!jammed->name)
        jammed->name = variable->name;
    return jammed;
}

static unsigned copied_dims(const struct jammer *jammer, const struct node *node)
{
    return dims_of(&jammer->variation, node) & jammer->tiling->jammed;
}

struct guarding {
    struct jammer *jammer;
    size_t region;
};

/* A copy that does not run may compute what it likes, in variables that end with its mask. */
static bool needs_guard(const struct node *node, const void *argument)
{
    const struct guarding *guarding = argument;
    const struct variable *changed = target_of(node) ? variable_of(target_of(node)) : NULL;
    return is_risky(node) || (changed && jammed_of(guarding->jammer, changed)->region != guarding->region);
}

bool jam_is_harmless(struct jammer *jammer, const struct node *node, struct context context)
{
    return !holds_loop(node) && !node_any(node, needs_guard, &(struct guarding){jammer, context.region});
}

/* What goes before a statement with these dimensions. */
static const char *prefix_for(struct jammer *jammer, unsigned dims, bool is_guarded, struct context context)
{
    struct tree *tree = jammer->tree;
    const char *test = dims & FIRST_PART ? "hone_part == 0" : "";
    bool is_copied = dims & jammer->tiling->jammed;
    if (is_guarded && context.mask && is_copied)
        test = TEXT(tree, *test ? "%s && (%s & %s)" : "%s%s & %s", test, context.mask,
                    tiling_bits(jammer->tiling, tree, dims));
    else if (is_guarded && context.mask && context.is_together)
        test = TEXT(tree, "%s%s%s", test, *test ? " && " : "", context.mask);
    return TEXT(tree, *test ? "%sif (%s) " : "%s%s", tiling_each(jammer->tiling, tree, dims), test);
}

static const char *prefix_of(struct jammer *jammer, const struct node *node, unsigned dims,
                             struct context context)
{
    return prefix_for(jammer, dims, node_any(node, needs_guard, &(struct guarding){jammer, context.region}),
                      context);
}

/* With its copies, and zeroed under a mask: computing with what was never set would be undefined. */
static void declare_copies(struct jammer *jammer, struct variable *variable, unsigned dims,
                           struct context context)
{
    struct tree *tree = jammer->tree;
    struct jammed *jammed = jammed_of(jammer, variable);
    const char *sizes = tiling_indexes(jammer->tiling, tree, dims, true), *zero = "";
    if (context.mask || (dims & FIRST_PART))
        zero = *sizes || variable->type->kind == CTYPE_ARRAY || variable->type->record ? " = {0}" : " = 0";
    jam_line(jammer, "%s%s%s%s;",
             jam_declaration(jammer, ctype_of_value(tree, variable->type),
                             TEXT(tree, "%s%s", jammed->name, sizes)),
             variable->attributes ? " " : "", variable->attributes ? variable->attributes : "", zero);
    variable->name = TEXT(tree, "%s%s", jammed->name, tiling_indexes(jammer->tiling, tree, dims, false));
}

static bool is_load(const struct node *node)
{
    if (node->type->kind != CTYPE_NUMBER)
        return false;
    return pointer_of(node) ||
           (node->kind == NODE_CALL && !node->function && node_loads(node) && !node_has_effects(node));
}

/* Loads that several copies share are made once, ahead of the statement. Those behind && or ?: stay. */
static void hoist_loads(struct jammer *jammer, struct node **at, unsigned dims, bool is_value,
                        struct context context)
{
    struct node *node = *at;
    if (node->kind == NODE_SIZEOF)
        return;
    unsigned own = dims_of(&jammer->variation, node);
    if (is_value && is_load(node) && (own & jammer->tiling->jammed) != (dims & jammer->tiling->jammed)) {
        *at = jam_value(jammer, node->type, TEXT(jammer->tree, "hone_loaded_%zu", ++jammer->serial), own);
        declare_copies(jammer, (*at)->variable, own, context);
        jam_line(jammer, "%s%s = %s;", prefix_for(jammer, own, true, context), (*at)->variable->name,
                 jam_text(jammer, node));
        return;
    }
    for (size_t i = 0; i < node->count; i++) {
        enum evaluation how = evaluation_of(node, i);
        if (how != EVALUATED_PERHAPS)
            hoist_loads(jammer, &node->kids[i], dims, how == EVALUATED_AS_VALUE, context);
    }
}

static bool is_access(const struct node *node, const void *unused)
{
    (void)unused;
    return node->type && pointer_of(node);
}

static void jam_expression(struct jammer *jammer, const struct node *node, unsigned dims,
                           struct context context)
{
    struct node *copy = node_copy(jammer->tree, node, NULL);
    bool has_inner_effects = false;
    for (size_t i = 0; i < copy->count; i++)
        has_inner_effects |= node_has_effects(copy->kids[i]);
    if (context.in_loop && !has_inner_effects)
        hoist_loads(jammer, &copy, dims, false, context);
    /* Adjacent copies' accesses can be joined only where no mask parts them. */
    if (context.mask && context.is_together && !context.in_loop && jammer->plan->adjacent > 1 &&
        (dims & jammer->tiling->jammed) && node_any(copy, is_access, NULL)) {
        jam_line(jammer, "if (%s == %s) {", context.mask, tiling_bits(jammer->tiling, jammer->tree, 0));
        jam_line(jammer, "%s%s;", prefix_for(jammer, dims, false, context), jam_text(jammer, copy));
        jam_line(jammer, "} else {");
        jam_line(jammer, "%s%s;", prefix_for(jammer, dims, true, context), jam_text(jammer, copy));
        jam_line(jammer, "}");
        return;
    }
    jam_line(jammer, "%s%s;", is_barrier(copy) ? "" : prefix_of(jammer, copy, dims, context),
             jam_text(jammer, copy));
}

static void initialize_array(struct jammer *jammer, const struct node *node, unsigned dims,
                             struct context context)
{
    const struct ctype *type = ctype_of_value(jammer->tree, node->variable->type), *element = type;
    while (element->kind == CTYPE_ARRAY)
        element = element->element;
    const char *pointer = jam_declaration(jammer, element, "*");
    jam_line(jammer, "%s{", prefix_of(jammer, node, dims, context));
    jam_line(jammer, "%s = %s;", jam_declaration(jammer, type, "hone_initial"),
             jam_text(jammer, node->kids[0]));
    jam_line(jammer, "_Pragma(\"unroll\") for (int hone_n = 0; hone_n < %zu; hone_n++)",
             type->size / element->size);
    jam_line(jammer, "    ((%s)%s)[hone_n] = ((%s)hone_initial)[hone_n];", pointer, node->variable->name,
             pointer);
    jam_line(jammer, "}");
}

static void jam_declare(struct jammer *jammer, const struct node *node, struct context context)
{
    struct tree *tree = jammer->tree;
    struct variable *variable = node->variable;
    unsigned dims = dims_of(&jammer->variation, node);
    struct jammed *jammed = jammed_of(jammer, variable);
    jammed->region = context.region;
    variable->name = jammed->name;
    struct node *value = node->kids[0];
    if (!*prefix_of(jammer, node, dims, context) && (value || !context.mask)) {
        jam_line(jammer, "%s;", jam_text(jammer, node));
        return;
    }
    declare_copies(jammer, variable, dims, context);
    if (value && variable->type->kind == CTYPE_ARRAY) {
        initialize_array(jammer, node, dims, context);
    } else if (value) {
        if (value->kind == NODE_LIST)
            value = NODE(tree, NODE_COMPOUND, ctype_of_value(tree, variable->type), NULL, value);
        jam_expression(jammer,
                       NODE(tree, NODE_ASSIGN, variable->type, "=", node_variable(tree, variable), value),
                       dims, context);
    }
}

static void jam_repeated(struct jammer *jammer, const struct node *node, struct context context)
{
    const char *prefix = prefix_for(jammer, dims_of(&jammer->variation, node), true, context);
    if (*prefix)
        jam_line(jammer, "%s{", prefix);
    print_statement(node, jammer->depth, &jammer->out);
    if (*prefix)
        jam_line(jammer, "}");
}

static const char *open_mask(struct jammer *jammer, struct context context)
{
    const char *name = TEXT(jammer->tree, "hone_mask_%zu", ++jammer->serial);
    jam_line(jammer, "%s %s = %s;", jammer->tiling->copies > 32 ? "ulong" : "uint", name,
             context.mask ? context.mask : tiling_bits(jammer->tiling, jammer->tree, 0));
    return name;
}

/* Takes out the copies for which the condition is not as wanted, term by term, since each has fewer
 * dimensions. */
static void narrow(struct jammer *jammer, const char *mask, const struct node *condition, bool wanted)
{
    condition = condition->kind == NODE_CONVERT && condition->type->kind == CTYPE_BOOL ? condition->kids[0]
                                                                                       : condition;
    if (condition->kind == NODE_UNARY && str_eq(condition->text, "!")) {
        narrow(jammer, mask, condition->kids[0], !wanted);
    } else if (condition->kind == NODE_BINARY && str_eq(condition->text, wanted ? "&&" : "||")) {
        narrow(jammer, mask, condition->kids[0], wanted);
        narrow(jammer, mask, condition->kids[1], wanted);
    } else {
        unsigned dims = copied_dims(jammer, condition);
        const char *bits = tiling_bits(jammer->tiling, jammer->tree, dims);
        jam_line(jammer, "%sif ((%s & %s) && %s(%s)) %s &= ~%s;",
                 tiling_each(jammer->tiling, jammer->tree, dims), mask, bits, wanted ? "!" : "",
                 jam_text(jammer, condition), mask, bits);
    }
}

static bool ends_in_mask(const struct jammer *jammer, const struct node *block)
{
    const struct node *last = block->count ? block->kids[block->count - 1] : NULL;
    return last && (last->mark & MARK_GUARD) && sharing_of(&jammer->variation, last) == SHARING_MASKED;
}

/* No barrier goes under a test of the mask, where PoCL lets the first work-item's branches stand for all. */
static void jam_under_mask(struct jammer *jammer, const struct node *block, const char *mask,
                           struct context context)
{
    struct context some = context;
    some.mask = mask;
    some.region = ++jammer->serial;
    some.is_together = holds_barrier(block);
    struct context all = some;
    all.mask = NULL;
    if (some.is_together) {
        jam_line(jammer, "{");
    } else if (jammer->tiling->copies == 1) {
        jam_line(jammer, "if (%s) {", mask);
        some = all;
    } else if (context.may_branch && !ends_in_mask(jammer, block)) {
        jam_line(jammer, "if (%s == %s) {", mask, tiling_bits(jammer->tiling, jammer->tree, 0));
        all.may_branch = some.may_branch = false;
        jam_block(jammer, block, all);
        jam_line(jammer, "} else if (%s) {", mask);
    } else {
        jam_line(jammer, "if (%s) {", mask);
    }
    jam_block(jammer, block, some);
    jam_line(jammer, "}");
}

static void jam_masked(struct jammer *jammer, const struct node *node, struct context context)
{
    const char *mask = open_mask(jammer, context);
    narrow(jammer, mask, node->kids[0], true);
    jam_under_mask(jammer, node->kids[1], mask, context);
    if (!node->kids[2])
        return;
    const char *others = open_mask(jammer, context);
    jam_line(jammer, "%s &= ~%s;", others, mask);
    jam_under_mask(jammer, node->kids[2], others, context);
}

static void jam_for(struct jammer *jammer, const struct node *node, struct context context)
{
    struct tree *tree = jammer->tree;
    const struct node *start = node->kids[0], *test = node->kids[1];
    struct counted counted;
    struct common_loop common = {NULL, context.loops};
    /* Work-items that run no copy have not worked the bounds out. */
    if (context.is_together &&
        loop_is_common(&(struct closing){tree, jammer->uses, NULL, context.loops}, node, &counted)) {
        start = node_declare(tree, counted.counter, (struct node *)counted.first);
        test = NODE(tree, NODE_BINARY, test->type, test->text, test->kids[0], (struct node *)counted.limit);
        common.counter = counted.counter;
        context.loops = &common;
    }
    if (start && start->kind == NODE_DECLARE)
        jammed_of(jammer, start->variable)->region = context.region;
    jam_line(jammer, "for (%s; %s; %s) {", jam_text(jammer, start), jam_text(jammer, test),
             jam_text(jammer, node->kids[2]));
    jam_block(jammer, node->kids[3], context);
}

static void jam_shared(struct jammer *jammer, const struct node *node, struct context context)
{
    context.in_loop |= node->kind != NODE_IF && node->kind != NODE_BLOCK;
    print_hints(node, jammer->depth, &jammer->out);
    if (node->kind == NODE_FOR) {
        jam_for(jammer, node, context);
    } else if (node->kind == NODE_BLOCK || node->kind == NODE_DO) {
        jam_line(jammer, node->kind == NODE_DO ? "do {" : "{");
        jam_block(jammer, node->kind == NODE_DO ? node->kids[0] : node, context);
    } else {
        jam_line(jammer, "%s (%s) {", node->kind == NODE_IF ? "if" : "while",
                 jam_text(jammer, node->kids[0]));
        jam_block(jammer, node->kids[1], context);
    }
    if (node->kind == NODE_IF && node->kids[2]) {
        jam_line(jammer, "} else {");
        jam_block(jammer, node->kids[2], context);
    }
    if (node->kind == NODE_DO)
        jam_line(jammer, "} while (%s);", jam_text(jammer, node->kids[1]));
    else
        jam_line(jammer, "}");
}

static void jam_statement(struct jammer *jammer, const struct node *node, struct context context)
{
    enum sharing sharing = sharing_of(&jammer->variation, node);
    if (node->mark & MARK_TOGETHER) {
        (node->kind == NODE_FOR ? stage_print : split_print)(jammer, node, context);
    } else if (sharing == SHARING_SHARED && context.is_together && !holds_together(node)) {
        context.is_together = false;
        jam_line(jammer, context.mask ? "if (%s) {" : "{", context.mask);
        jam_shared(jammer, node, context);
        jam_line(jammer, "}");
    } else if (sharing == SHARING_SHARED) {
        jam_shared(jammer, node, context);
    } else if (sharing == SHARING_MASKED) {
        jam_masked(jammer, node, context);
    } else if (sharing == SHARING_REPEATED) {
        jam_repeated(jammer, node, context);
    } else if (node->kind == NODE_DECLARE) {
        jam_declare(jammer, node, context);
    } else if (node->type) {
        jam_expression(jammer, node, dims_of(&jammer->variation, node), context);
    } else {
        print_statement(node, jammer->depth, &jammer->out);
    }
}

void jam_block(struct jammer *jammer, const struct node *block, struct context context)
{
    for (size_t i = 0; i < block->count; i++)
        jam_statement(jammer, block->kids[i], context);
}

static void mark_guards(struct node *block)
{
    struct node *last = block->count ? block->kids[block->count - 1] : NULL;
    if (last && last->kind == NODE_BLOCK)
        mark_guards(last);
    if (last && last->kind == NODE_IF && !last->kids[2]) {
        last->mark |= MARK_GUARD;
        mark_guards(last->kids[1]);
    }
}

static bool can_share_barriers(const struct jammer *jammer, const struct node *node, struct error *err)
{
    if (!node || node->type)
        return true;
    bool is_repeated = sharing_of(&jammer->variation, node) == SHARING_REPEATED;
    if (is_repeated && holds_barrier(node) && (jammer->tiling->copies > 1 || holds_together(node)))
        return REFUSE_AT(err, node->place,
                         "work-items that would run as one take different ways to a barrier");
    if ((node->mark & MARK_SPLIT) && (dims_of(&jammer->variation, node) & FIRST_PART))
        return REFUSE_AT(err, node->place,
                         "the loop depends on a buffer that the kernel writes, or on a private array");
    for (size_t i = 0; i < node->count; i++)
        if (!can_share_barriers(jammer, node->kids[i], err))
            return false;
    return true;
}

/* Types, and variables that are not private, go ahead of every mask. */
static void lift_to_top(struct jammer *jammer, struct node *body)
{
    struct tree *tree = jammer->tree;
    size_t kept = 0;
    for (size_t i = 0; i < body->count; i++) {
        struct node *node = body->kids[i];
        struct variable *variable = node->kind == NODE_DECLARE ? node->variable : NULL;
        if (variable && variable->type->space == SPACE_LOCAL) {
            const char *name = variable->name;
            unsigned dims = dims_of(&jammer->variation, node);
            variable->name = TEXT(tree, "%s%s", name, tiling_indexes(jammer->tiling, tree, dims, true));
            print_statement(node, 1, &jammer->locals);
            variable->name = TEXT(tree, "%s%s", name, tiling_indexes(jammer->tiling, tree, dims, false));
            jammer->local_bytes += variable->type->size * tiling_count(jammer->tiling, dims);
        } else if ((node->kind == NODE_TEXT && !node->mark) ||
                   (variable && variable->type->space == SPACE_CONSTANT)) {
            print_statement(node, 1, &jammer->locals);
        } else {
            body->kids[kept++] = node;
        }
    }
    body->count = kept;
}

/* Copies that put different things in a __local argument each have a part of it, and it grows to hold them.
 */
static void share_local_arguments(struct jammer *jammer)
{
    enum { ALIGNMENT = 128 };
    struct tree *tree = jammer->tree;
    for (size_t i = 0; i < tree->kernel->parameter_count; i++) {
        struct variable *parameter = tree->kernel->parameters[i];
        if (!ctype_points_to_local(parameter->type))
            continue;
        size_t bytes = (jammer->kernel->local_bytes[i] + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        if (jammer->kernel->any_size)
            kernel_require(jammer->kernel, "arg%zu <= %zu", i, bytes);
        unsigned dims = copied_dims(jammer, node_variable(tree, parameter));
        jammer->local_bytes += jammer->kernel->local_bytes[i] = bytes * tiling_count(jammer->tiling, dims);
        if (!dims)
            continue;
        parameter->name =
            TEXT(tree, "((%s)((__local char *)%s + %s * %zu))",
                 jam_declaration(jammer, ctype_of_value(tree, parameter->type), ""),
                 jammed_of(jammer, parameter)->name, tiling_rank(jammer->tiling, tree, dims), bytes);
    }
}

/* Copies past the end of the launch do not run, nor do work-items that only fetch. */
static void jam_launch(struct jammer *jammer, const struct node *body)
{
    const struct tiling *tiling = jammer->tiling;
    struct tree *tree = jammer->tree;
    struct context context = {.is_together = holds_together(body), .may_branch = true};
    const char *mask = NULL;
    for (size_t dim = 0; dim < 3; dim++) {
        if (tiling->width[dim] == 1 || (!tiling->any_size && tiling->size[dim] % tiling->width[dim] == 0))
            continue;
        mask = mask ? mask : open_mask(jammer, context);
        const char *is_within =
            TEXT(tree, "hone_tile_%c + %s < %s", tiling_letter(dim), tiling_place(tiling, tree, dim),
                 size_text(tree, tiling->any_size, dim, tiling->size[dim]));
        narrow(jammer, mask, jam_value(jammer, ctype_scalar(tree, SCALAR_INT), is_within, 1 << dim), true);
    }
    if (jammer->plan->stage && tiling->parts > 1) {
        mask = mask ? mask : open_mask(jammer, context);
        jam_line(jammer, "if (hone_part) %s = 0;", mask);
    }
    if (mask && (context.is_together || !holds_barrier(body))) {
        jam_under_mask(jammer, body, mask, context);
        return;
    }
    /* Where whole groups are jammed, the first is always within the launch: the mask is never empty. */
    context.mask = mask;
    if (mask)
        context.region = ++jammer->serial;
    jam_block(jammer, body, context);
}

/* So that the compiler may join adjacent copies' accesses into vector loads and stores. Not every driver
 * can compile such an assumption. */
static void assume_aligned(struct jammer *jammer)
{
    const struct function *function = jammer->tree->kernel;
    jam_line(jammer, "#if defined __NV_CL_C_VERSION || defined __NVPTX__ || defined __AMDGCN__");
    for (size_t i = 0; i < function->parameter_count; i++) {
        const struct variable *parameter = function->parameters[i];
        if (parameter->type->kind != CTYPE_POINTER || parameter->type->element->space != SPACE_GLOBAL ||
            !parameter->name || !*parameter->name)
            continue;
        jammer->kernel->assumes_aligned[i] = true;
        jam_line(jammer, "__builtin_assume((size_t)%s %% %d == 0);", parameter->name, ALIGNED_BYTES);
    }
    jam_line(jammer, "#endif");
}

static void replace_body(struct jammer *jammer)
{
    struct tree *tree = jammer->tree;
    struct function *kernel = tree->kernel;
    for (size_t i = 0; i < kernel->parameter_count; i++)
        kernel->parameters[i]->name = jammed_of(jammer, kernel->parameters[i])->name;
    const char *text = TEXT(tree, "%s%s", buf_text(&jammer->locals), buf_text(&jammer->out));
    kernel->body = NODE(tree, NODE_BLOCK, NULL, NULL,
                        node_make(tree, NODE_TEXT, NULL, text + strspn(text, "\n "), 0, NULL));
    AUTO_BUF head = {0};
    tiling_define_loops(jammer->tiling, &head);
    if (!jammer->tiling->by_groups)
        buf_printf(&head, "__attribute__((reqd_work_group_size(%zu, 1, 1)))\n", jammer->tiling->items);
    kernel->head = TEXT(tree, "%s%s", buf_text(&head), kernel->head);
}

bool jam_kernel(struct jammer *jammer, struct error *err)
{
    struct tree *tree = jammer->tree;
    const struct tiling *tiling = jammer->tiling;
    struct node *body = tree->kernel->body;
    jammer->variation = (struct variation){jammer->uses, tiling->jammed, jammer->plan->split > 1};
    jammer->depth = 1;
    for (size_t dim = 0; dim < tiling->original.dims; dim++) {
        variation_set(&jammer->variation, jammer->ids.of[dim], 1 << dim);
        jammer->ids.of[dim]->name = tiling_id_at(tiling, tree, dim, tiling_place(tiling, tree, dim));
    }
    mark_guards(body);
    variation_find(&jammer->variation, body);
    share_local_arguments(jammer);
    if (!can_share_barriers(jammer, body, err))
        return false;
    lift_to_top(jammer, body);
    if (!jammer->kernel->is_for_cpu && jammer->plan->adjacent > 1 && !tiling->by_groups)
        assume_aligned(jammer);
    AUTO_BUF places = {0};
    tiling_declare(tiling, &places);
    for (char *rest, *line = strtok_r(places.data, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        jam_line(jammer, "%s", line);
    jam_launch(jammer, body);
    replace_body(jammer);
    return true;
}
