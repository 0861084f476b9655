/* Looks after what the tree keeps as text, so that statements can be moved without regard to it.
 *
 *   kernel void k(...) {                          float f(float x) {...}
 *       #pragma OPENCL FP_CONTRACT OFF            #pragma OPENCL FP_CONTRACT OFF
 *       typedef float real;                 ─▶    typedef float real;
 *       ...                                       kernel void k(...) {
 *   }                                                 ...
 *   float f(float x) {...}                        }
 */
#include "reader/transform/plain_passes.h"

#include <ctype.h>

static const char default_contraction[] = "#pragma OPENCL FP_CONTRACT DEFAULT";

static bool sets_other_rounding(const char *text)
{
    return strstr(text, "clang fp") || strstr(text, "float_control") || strstr(text, "FENV_");
}

bool node_sets_rounding(const struct node *node)
{
    const char *text = node->kind == NODE_TEXT && node->text[0] == '#' ? node->text : node->hints;
    return text && (strstr(text, "FP_CONTRACT") || sets_other_rounding(text));
}

/* The last line of some pragmas that is an FP_CONTRACT, or NULL. */
static const char *last_contraction(const char *pragmas)
{
    const char *found = NULL;
    for (const char *line = pragmas; line && *line;) {
        size_t length = strcspn(line, "\n");
        const char *word = strstr(line, "FP_CONTRACT");
        if (line[0] == '#' && word && word < line + length)
            found = line;
        line += length + (line[length] == '\n');
    }
    return found;
}

/* Where the function is defined, or with NULL at the program's end. */
static char *contraction_at(const struct tree *tree, const struct function *function)
{
    const char *line = default_contraction;
    for (size_t i = 0; i < tree->item_count && (!function || tree->items[i].function != function); i++)
        if (last_contraction(tree->items[i].text))
            line = last_contraction(tree->items[i].text);
    return mem_dup(line, strcspn(line, "\n"));
}

bool contracts_like_kernel(const struct tree *tree, const struct function *helper)
{
    AUTO(free) char *its = contraction_at(tree, helper);
    AUTO(free) char *kernels = contraction_at(tree, tree->kernel);
    return str_eq(its, kernels);
}

/* Takes it out of the hints of the body's first statement, if it is there. */
static char *take_kernels_contraction(struct tree *tree)
{
    const struct node *body = tree->kernel->body;
    const char *line = body->count ? last_contraction(body->kids[0]->hints) : NULL;
    if (!line)
        return contraction_at(tree, tree->kernel);
    struct node *first = body->kids[0];
    size_t length = strcspn(line, "\n");
    char *rest = arena_own(&tree->arena, str_format("%.*s%s", (int)(line - first->hints), first->hints,
                                                    line + length + (line[length] == '\n')));
    first->hints = *rest ? rest : NULL;
    return mem_dup(line, length);
}

static void add_before_kernel(struct tree *tree, const char *text)
{
    PUSH(tree->items, tree->item_count) = (struct item){.function = tree->kernel};
    tree->items[tree->item_count - 2] = (struct item){text};
}

bool move_kernel_last(struct tree *tree, struct error *err)
{
    const char *wanted = arena_own(&tree->arena, take_kernels_contraction(tree));
    while (!tree->items[tree->item_count - 1].function && tree->items[tree->item_count - 1].text[0] == '#')
        tree->item_count--;
    size_t kept = 0;
    bool is_after_function = false;
    for (size_t i = 0; i < tree->item_count; i++) {
        struct item item = tree->items[i];
        is_after_function |= item.function != NULL;
        if (is_after_function && item.text && item.text[0] == '#' && sets_other_rounding(item.text))
            return REFUSE_AT(err, tree->kernel->place, "a pragma changes how floats round between functions");
        /* A prototype would not match a kernel that gets further parameters, or another group. */
        if (!item.declares_kernel && (!item.function || item.function != tree->kernel))
            tree->items[kept++] = item;
    }
    tree->items[kept] = (struct item){.function = tree->kernel};
    tree->item_count = kept + 1;
    AUTO(free) char *found = contraction_at(tree, NULL);
    if (!str_eq(found, wanted))
        add_before_kernel(tree, wanted);
    return true;
}

/* Of a name or a number; 0 at anything else. */
static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '$' ||
           (unsigned char)text[length] > 127)
        length++;
    return length;
}

static bool is_word(const char *text, const char *word)
{
    return word_length(text) == strlen(word) && str_starts(text, word);
}

static bool declares_word(const struct node *node, const void *word)
{
    return node->kind == NODE_DECLARE && is_word(word, node->variable->name);
}

static bool is_variable_of(const struct function *function, const char *word)
{
    for (size_t i = 0; i < function->parameter_count; i++)
        if (is_word(word, function->parameters[i]->name))
            return true;
    return node_any(function->body, declares_word, word);
}

/* In a declaration, an expression stands only in brackets or after `=`. */
static bool names_variable(const char *text, bool is_expression, const struct function *function)
{
    int depth = is_expression;
    bool is_value = false;
    for (const char *at = text; at && *at; at += MAX(word_length(at), 1)) {
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (!depth && strchr("=,;}", *at))
            is_value = *at == '=';
        if ((depth || is_value) && word_length(at) && is_variable_of(function, at))
            return true;
    }
    return false;
}

void drop_hints_with_variables(struct node *node, const struct function *function)
{
    if (!node || node->type)
        return;
    if (loop_body(node) && !node_sets_rounding(node) && names_variable(node->hints, true, function))
        node->hints = NULL;
    for (size_t i = 0; i < node->count; i++)
        drop_hints_with_variables(node->kids[i], function);
}

bool text_names_variable(const struct node *node, const struct function *function)
{
    if (node->kind == NODE_DECLARE)
        return names_variable(node->variable->attributes, false, function);
    if (node->kind == NODE_LITERAL)
        return !strchr("\"'", node->text[0]) &&
               names_variable(node->text, node->type->kind == CTYPE_SAMPLER, function);
    return (node->kind == NODE_TEXT || node->kind == NODE_SIZEOF || node->kind == NODE_DESIGNATE) &&
           names_variable(node->text, false, function);
}

/* It errs toward too many, which costs a variable its name at most. */
void add_declared_names(const char *text, json_t *names)
{
    int depth = 0;
    bool in_enum = false;
    char before = ';';
    for (const char *at = text; *text != '#' && *at; at += MAX(word_length(at), 1)) {
        size_t length = word_length(at);
        const char *next = at + length + strspn(at + length, " \n");
        depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        in_enum = is_word(at, "enum") || (in_enum && !strchr("};", *at));
        bool ends_declarator = !depth && (strchr(";,[(=", *next) || is_word(next, "__attribute__"));
        bool is_enumerator = in_enum && strchr("{,", before);
        bool is_keyword = is_word(at, "struct") || is_word(at, "union") || is_word(at, "enum") ||
                          is_word(at, "__attribute__");
        if (length && !is_keyword && !isdigit((unsigned char)*at) &&
            (ends_declarator || is_enumerator || *next == '{')) {
            AUTO(free) char *name = mem_dup(at, length);
            json_object_set_new_nocheck(names, name, json_true());
        }
        if (!isspace((unsigned char)*at))
            before = *at;
    }
}

static bool lift_type(struct tree *tree, const struct node *definition, struct error *err)
{
    AUTO_JSON *own = json_object();
    AUTO_JSON *others = json_object();
    add_declared_names(definition->text, own);
    for (size_t i = 0; i < tree->item_count; i++) {
        const struct item *item = &tree->items[i];
        /* A helper that is written in twice brings the very same text. */
        if (item->text == definition->text)
            return true;
        if (item->function)
            json_object_set_new_nocheck(others, item->function->name, json_true());
        else
            add_declared_names(item->text, others);
    }
    for (void *at = json_object_iter(own); at; at = json_object_iter_next(own, at))
        if (json_object_get(others, json_object_iter_key(at)))
            return REFUSE_AT(err, definition->place, "the name %s is defined here and elsewhere too",
                             json_object_iter_key(at));
    add_before_kernel(tree, definition->text);
    return true;
}

bool lift_types(struct tree *tree, struct node *block, struct error *err)
{
    for (size_t i = 0; i < block->count;) {
        struct node *kid = block->kids[i];
        if (kid && kid->kind == NODE_TEXT && !strchr("#;", kid->text[0])) {
            if (!lift_type(tree, kid, err))
                return false;
            cut_statements(tree, block, i, i + 1);
            continue;
        }
        if (kid && !kid->type && !lift_types(tree, kid, err))
            return false;
        i++;
    }
    return true;
}
