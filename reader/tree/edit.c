#include "reader/tree/edit.h"

static void *keep_copy(struct tree *tree, const void *bytes, size_t size)
{
    return arena_own(&tree->arena, mem_dup(bytes, size));
}

struct variable *variable_new(struct tree *tree, const char *name, const struct ctype *type)
{
    struct variable made = {keep_copy(tree, name, strlen(name)), type, tree->kernel,
                            .id = tree->variable_count++, .place = tree->kernel->place};
    return keep_copy(tree, &made, sizeof made);
}

static bool uses_name(const struct node *node, const char *name)
{
    if (!node)
        return false;
    bool found = str_eq(node->variable ? node->variable->name : node->text, name) ||
                 (node->type && str_eq(node->type->name, name));
    for (size_t i = 0; !found && i < node->count; i++)
        found = uses_name(node->kids[i], name);
    return found;
}

static bool is_taken(const struct tree *tree, const char *name)
{
    for (size_t i = 0; i < tree->kernel->parameter_count; i++)
        if (str_eq(tree->kernel->parameters[i]->name, name))
            return true;
    for (size_t i = 0; i < tree->fresh_count; i++)
        if (str_eq(tree->fresh[i], name))
            return true;
    for (size_t i = 0; i < tree->item_count; i++)
        if (tree->items[i].text && strstr(tree->items[i].text, name))
            return true;
    return uses_name(tree->kernel->body, name);
}

struct variable *variable_fresh(struct tree *tree, const char *stem, const struct ctype *type)
{
    AUTO(free) char *name = str_dup(stem);
    for (size_t number = 2; is_taken(tree, name); number++) {
        free(name);
        name = str_format("%s_%zu", stem, number);
    }
    struct variable *variable = variable_new(tree, name, type);
    PUSH(tree->fresh, tree->fresh_count) = variable->name;
    return variable;
}

static struct variable *variable_copy(struct tree *tree, const struct variable *variable)
{
    struct variable *copy = keep_copy(tree, variable, sizeof *variable);
    copy->function = tree->kernel;
    copy->id = tree->variable_count++;
    return copy;
}

struct node *node_copy(struct tree *tree, const struct node *node, struct variable **renamed)
{
    if (!node)
        return NULL;
    struct node *copy = node_new(tree, node->kind, node->type, node->count), **kids = copy->kids;
    *copy = *node;
    copy->kids = kids;
    if (renamed && node->kind == NODE_DECLARE)
        renamed[node->variable->id] = variable_copy(tree, node->variable);
    if (renamed && node->variable && renamed[node->variable->id])
        copy->variable = renamed[node->variable->id];
    for (size_t i = 0; i < node->count; i++)
        kids[i] = node_copy(tree, node->kids[i], renamed);
    return copy;
}

struct tree *tree_copy_kernel(const struct tree *tree)
{
    struct tree *copy = NEW(struct tree);
    copy->variable_count = tree->variable_count;
    memcpy(copy->required_local, tree->required_local, sizeof copy->required_local);
    struct function *kernel = copy->kernel = keep_copy(copy, tree->kernel, sizeof *kernel);
    AUTO(free) struct variable **renamed = NEW_ARRAY(struct variable *, tree->variable_count);
    kernel->parameters = ARENA_ARRAY(&copy->arena, struct variable *, kernel->parameter_count);
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const struct variable *parameter = tree->kernel->parameters[i];
        kernel->parameters[i] = renamed[parameter->id] = variable_copy(copy, parameter);
    }
    kernel->body = node_copy(copy, tree->kernel->body, renamed);
    for (size_t i = 0; i < tree->function_count; i++)
        PUSH(copy->functions, copy->function_count) =
            tree->functions[i] == tree->kernel ? kernel : tree->functions[i];
    for (size_t i = 0; i < tree->item_count; i++) {
        bool is_kernel = tree->items[i].function == tree->kernel;
        PUSH(copy->items, copy->item_count) = is_kernel ? (struct item){.function = kernel} : tree->items[i];
    }
    return copy;
}

static bool is_same_type(const struct ctype *a, const struct ctype *b)
{
    if (!a || !b)
        return a == b;
    return a->kind == b->kind && a->scalar == b->scalar && a->count == b->count && a->record == b->record &&
           is_same_type(a->element, b->element);
}

bool node_equal(const struct node *a, const struct node *b)
{
    if (!a || !b)
        return a == b;
    if (a->kind != b->kind || a->count != b->count || a->variable != b->variable ||
        a->function != b->function || (a->text != b->text && !str_eq(a->text, b->text)) ||
        !is_same_type(a->type, b->type))
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!node_equal(a->kids[i], b->kids[i]))
            return false;
    return true;
}

struct node *node_make(struct tree *tree, enum node_kind kind, const struct ctype *type, const char *text,
                       size_t count, struct node *const *kids)
{
    struct node *node = node_new(tree, kind, type, count);
    node->text = text;
    node->place = count && kids[0] ? kids[0]->place : tree->kernel->place;
    for (size_t i = 0; i < count; i++)
        node->kids[i] = kids[i];
    return node;
}

struct node *node_variable(struct tree *tree, struct variable *variable)
{
    struct node *node = node_make(tree, NODE_VARIABLE, variable->type, NULL, 0, NULL);
    node->variable = variable;
    node->place = variable->place;
    return node;
}

struct node *node_declare(struct tree *tree, struct variable *variable, struct node *value)
{
    struct node *node = NODE(tree, NODE_DECLARE, NULL, NULL, value);
    node->variable = variable;
    return node;
}

struct node *node_verbatim(struct tree *tree, const struct ctype *type, const char *text)
{
    return node_make(tree, NODE_LITERAL, type, keep_copy(tree, text, strlen(text)), 0, NULL);
}

struct node *node_integer(struct tree *tree, int64_t value)
{
    bool is_int = value > INT32_MIN && value <= INT32_MAX;
    AUTO(free) char *text =
        str_format(value < 0 ? "(%lld%s)" : "%lld%s", (long long)value, is_int ? "" : "L");
    struct node *node = node_verbatim(tree, ctype_scalar(tree, is_int ? SCALAR_INT : SCALAR_LONG), text);
    node->is_known = true;
    node->value = value;
    return node;
}

void node_splice(struct tree *tree, struct node *node, size_t at, size_t removed, size_t count,
                 struct node *const *kids)
{
    size_t total = node->count - removed + count;
    struct node **all = ARENA_ARRAY(&tree->arena, struct node *, total);
    for (size_t i = 0; i < total; i++) {
        if (i < at)
            all[i] = node->kids[i];
        else
            all[i] = i < at + count ? kids[i - at] : node->kids[i - count + removed];
    }
    node->kids = all;
    node->count = total;
}

const struct ctype *ctype_scalar(struct tree *tree, enum scalar scalar)
{
    struct ctype type = {CTYPE_NUMBER,
                         scalar_name(scalar),
                         .qualifiers = "",
                         .size = scalar_size(scalar),
                         .alignment = scalar_size(scalar),
                         .scalar = scalar,
                         .count = 1};
    return keep_copy(tree, &type, sizeof type);
}

/* A typedef may hold qualifiers of its own, so a qualified type is written out where it can be. */
const struct ctype *ctype_of_value(struct tree *tree, const struct ctype *type)
{
    struct ctype *plain = keep_copy(tree, type, sizeof *type);
    bool name_is_qualified = (type->is_const && !strstr(type->qualifiers, "const")) ||
                             (type->is_volatile && !strstr(type->qualifiers, "volatile")) ||
                             (type->is_restrict && !strstr(type->qualifiers, "restrict")) ||
                             (type->space > SPACE_PRIVATE && !strstr(type->qualifiers, "__"));
    if (name_is_qualified && type->kind == CTYPE_NUMBER)
        plain->name = arena_own(&tree->arena, str_dup(ctype_number_name(type).text));
    if (type->element && (name_is_qualified || type->kind == CTYPE_ARRAY))
        plain->name = NULL;
    if (type->element && type->kind == CTYPE_ARRAY)
        plain->element = ctype_of_value(tree, type->element);
    plain->qualifiers = "";
    plain->space = SPACE_PRIVATE;
    plain->is_const = plain->is_volatile = plain->is_restrict = false;
    return plain;
}
