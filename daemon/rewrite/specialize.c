/* Constants and `restrict`.
 *
 * A constant cannot be assigned (the parameter may be const) nor declared in a new block (__local variables
 * must stay at kernel scope). So the parameter is renamed, and its name declared anew after the brace.
 *
 * A parameter that is written out is edited where it stands. One that a macro supplies is reached by a
 * #define of its name around the head, which leaves the macro as it is for other functions. */
#include "daemon/rewrite/specialize.h"

#include "daemon/rewrite/constant.h"

/* One argument in one signature. */
struct parameter {
    const struct program *program;
    const struct signature *signature;
    const struct piece *name; /* NULL if it is not in sight */
    enum { EDIT_NEVER, EDIT_IN_PLACE, EDIT_BY_DEFINE } method;
};

static bool is_declarator(const struct piece *piece)
{
    return piece[1].punct && strchr(",)[", piece[1].punct);
}

static struct parameter find_parameter(const struct program *program, const struct signature *signature,
                                       const struct arg_edit *arg)
{
    struct parameter found = {program, signature};
    const struct piece *at = signature->pieces.at, *brace = &at[signature->pieces.count - 1];
    uint32_t symbol = symbols_find(&program->symbols, arg->name, strlen(arg->name));
    size_t mentions = 0;
    for (size_t i = 0, squares = 0; symbol && i < signature->pieces.count; i++) {
        squares += (at[i].punct == '[') - (at[i].punct == ']');
        if (at[i].symbol != symbol)
            continue;
        mentions++;
        if (i > signature->open && i < signature->close && !squares &&
            (!found.name || !is_declarator(found.name)))
            found.name = &at[i];
    }

    if (!brace->expanded) {
        if (found.name && !found.name->expanded && (mentions == 1 || is_declarator(found.name)))
            found.method = EDIT_IN_PLACE;
        else if (signature->start && (found.name ? mentions == 1 : signature->opaque && !mentions))
            found.method = EDIT_BY_DEFINE;
    } else if (found.name && signature->unique[found.name - at] && signature->unique[brace - at]) {
        /* A macro holds the body as well. The two halves of a constant must go wherever that macro goes. */
        uint32_t macro = program_macro_at(program, found.name->origin);
        if (macro == program_macro_at(program, brace->origin) || (!macro && !arg->bytes))
            found.method = EDIT_IN_PLACE;
    }
    return found;
}

static bool is_restrict(const struct parameter *parameter, const struct piece *piece)
{
    const char *word = parameter->program->symbols.all[piece->symbol].text;
    return str_eq(word, "restrict") || str_eq(word, "__restrict") || str_eq(word, "__restrict__");
}

static bool has_restrict(const struct parameter *parameter)
{
    const struct piece *name = parameter->name;
    for (const struct piece *piece = name - 1; piece->kind == TOKEN_NAME; piece--)
        if (is_restrict(parameter, piece))
            return true;
    for (const struct piece *piece = name + 2; name[1].punct == '[' && piece->kind == TOKEN_NAME; piece++)
        if (is_restrict(parameter, piece))
            return true;
    return false;
}

/* The words before the name, if they are the whole type and no macro has a part in it. The caller frees. */
static char *written_type(const struct parameter *parameter)
{
    const struct piece *name = parameter->name, *first = name;
    const struct pieces *head = &parameter->signature->pieces;
    if (!name || !is_declarator(name) || (name->expanded && !head->at[head->count - 1].expanded))
        return NULL;
    while (first[-1].kind == TOKEN_NAME && first[-1].origin + 1 == first->origin && !first[-1].pasted)
        first--;
    if (first[-1].punct != ',' && first[-1].punct != '(')
        return NULL;
    AUTO_BUF type = {0};
    for (; first < name; first++)
        buf_printf(&type, "%s%s", type.size ? " " : "", parameter->program->symbols.all[first->symbol].text);
    return buf_take(&type);
}

/* The signatures that share a brace, and what is to be written around them. */
struct group {
    const struct program *program;
    const struct signature **signatures;
    size_t count;
    struct patch *patch;
    const char *reported; /* the driver's name for the argument in hand */
    struct buf *defines;  /* for each signature */
    struct buf undefines, statements;
};

static void define_around(struct group *group, size_t signature, const char *prefix, const char *name)
{
    buf_printf(&group->defines[signature], "#define %s %s%s\n", group->reported, prefix, name);
    AUTO(free) char *undefine = str_format("#undef %s\n", group->reported);
    if (!str_ends(buf_text(&group->undefines), undefine))
        buf_puts(&group->undefines, undefine);
}

static void make_restrict(struct group *group, const struct arg_edit *arg)
{
    for (size_t i = 0; i < group->count; i++) {
        struct parameter parameter = find_parameter(group->program, group->signatures[i], arg);
        const struct piece *name = parameter.name;
        bool array = name && name[1].punct == '[';
        if (parameter.method == EDIT_NEVER || (name && has_restrict(&parameter)))
            continue;
        if (!name || parameter.method == EDIT_BY_DEFINE) {
            if (!array)
                define_around(group, i, "restrict ", group->reported);
        } else if (!array) {
            patch_before(group->patch, name->origin, str_dup("restrict "));
        } else if (name[1].origin == name->origin + 1) {
            patch_after(group->patch, name[1].origin,
                        str_dup(name[2].punct == ']' ? "restrict" : "restrict "));
        }
    }
}

static void make_constant(struct group *group, const struct arg_edit *arg, bool plain_c)
{
    AUTO(free) char *type = NULL;
    for (size_t i = 0; i < group->count; i++) {
        struct parameter parameter = find_parameter(group->program, group->signatures[i], arg);
        if (parameter.method == EDIT_NEVER)
            return;
        AUTO(free) char *own = written_type(&parameter);
        if (!i || !str_eq(own, type)) {
            free(type);
            type = i ? NULL : TAKE(own);
        }
    }
    if (plain_c) {
        constant_test(arg, type, &group->statements);
        return;
    }
    for (size_t i = 0; i < group->count; i++) {
        struct parameter parameter = find_parameter(group->program, group->signatures[i], arg);
        if (parameter.name && parameter.method == EDIT_IN_PLACE)
            patch_before(group->patch, parameter.name->origin, str_dup(RENAMED));
        else
            define_around(group, i, RENAMED, arg->name);
    }
    constant_declare(arg, type, &group->statements);
}

static bool is_name(const char *text)
{
    if (!text)
        return false;
    struct token token = token_next(&(struct lexer){.text = text});
    return token.kind == TOKEN_NAME && !token.start && !token.spliced && !text[token.end];
}

/* PoCL renames its built-in functions by macros, and so reports a parameter `step` as `_cl_step`. */
static const char *written_name(const struct program *program, const char *reported)
{
    bool renamed = str_starts(reported, "_cl_") && is_name(reported + 4) &&
                   !symbols_find(&program->symbols, reported, strlen(reported));
    return renamed ? reported + 4 : reported;
}

/* The caller frees. */
static char *on_one_line(const char *lines)
{
    AUTO_BUF out = {0};
    for (const char *at = lines; *(at += strspn(at, " \n")); at += strcspn(at, "\n"))
        buf_printf(&out, " %.*s", (int)strcspn(at, "\n"), at);
    return buf_take(&out);
}

static void edit_group(struct group *group, uint32_t brace, const struct edits *edits)
{
    for (size_t i = 0; i < edits->arg_count; i++) {
        struct arg_edit arg = edits->args[i];
        if (!is_name(arg.name))
            continue;
        group->reported = arg.name;
        arg.name = written_name(group->program, arg.name);
        if (arg.bytes && arg.size)
            make_constant(group, &arg, edits->plain_c);
        else if (arg.no_overlap)
            make_restrict(group, &arg);
    }
    bool in_macro = false;
    for (size_t i = 0; i < group->count; i++) {
        const struct signature *signature = group->signatures[i];
        in_macro |= signature->pieces.at[signature->pieces.count - 1].expanded;
        if (group->defines[i].size)
            patch_lines_before(group->patch, signature->start, group->defines[i].data);
        buf_clear(&group->defines[i]);
    }
    if (group->undefines.size)
        patch_lines_before(group->patch, brace, group->undefines.data);
    if (group->statements.size && in_macro)
        patch_after(group->patch, brace, on_one_line(group->statements.data));
    else if (group->statements.size)
        patch_lines_after(group->patch, brace, group->statements.data);
    buf_clear(&group->undefines);
    buf_clear(&group->statements);
}

void specialize_arguments(const struct survey *survey, const struct edits *edits, struct patch *patch)
{
    AUTO(free) const struct signature **members =
        NEW_ARRAY(const struct signature *, survey->signature_count);
    AUTO(free) struct buf *defines = NEW_ARRAY(struct buf, survey->signature_count);
    for (size_t i = 0; i < survey->signature_count; i++) {
        uint32_t brace = survey->functions[survey->signatures[i].function].brace;
        struct group group = {patch->program, members, .patch = patch, .defines = defines};
        for (size_t j = 0; j < survey->signature_count; j++)
            if (survey->functions[survey->signatures[j].function].brace == brace)
                members[group.count++] = &survey->signatures[j];
        if (members[0] == &survey->signatures[i])
            edit_group(&group, brace, edits);
    }
}
