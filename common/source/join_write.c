/* Writes included files into one text, without knowing which #if branches are live.
 *
 * A guarded file is written again unless an earlier copy is sure to have been read: one in a branch that is
 * still open. Where copies would multiply (an unguarded cycle, diamonds under #if), the include stays a
 * directive and the file travels in `headers`, as those of a computed include do. */
#include "common/source/joiner.h"
#include "common/source/token.h"

enum {
    MAX_REPEATED_BYTES = 2 << 20, /* in second and later copies of files */
    COPY_OVERHEAD = 128,
    MAX_SELF_INCLUSION = 2,
};

/* Scopes and guards. */

static void enter_scope(struct joiner *joiner, bool mere_guard)
{
    struct scope scope = {.parent = joiner->scope, .firm = joiner->scope_count, .open = true};
    if (mere_guard)
        scope.firm = joiner->scopes[joiner->scope].firm;
    joiner->scope = joiner->scope_count;
    PUSH(joiner->scopes, joiner->scope_count) = scope;
}

/* Returns whether line numbers need mending. */
static bool leave_scope(struct joiner *joiner)
{
    struct scope *scope = &joiner->scopes[joiner->scope];
    scope->open = false;
    joiner->scope = scope->parent;
    joiner->scopes[joiner->scope].shifted |= scope->shifted;
    return scope->shifted;
}

static const char *guard_of(const struct file *file)
{
    return file->outline.guard ? file->outline.guard : file->outline.once == ONCE_ALWAYS ? file->once : NULL;
}

static bool only_definer(const struct joiner *joiner, const struct file *file, const char *macro)
{
    const json_t *definer = json_object_get(joiner->definers, macro);
    return !definer || json_integer_value(definer) == (json_int_t)(intptr_t)file;
}

static void note_definition(struct joiner *joiner, const struct file *file, const char *macro)
{
    bool only = only_definer(joiner, file, macro);
    json_object_set_new(joiner->definers, macro, only ? JSON("I", (json_int_t)(intptr_t)file) : json_true());
}

/* Writing. */

static void write_line_directive(struct joiner *joiner, uint32_t line, const char *file)
{
    buf_printf(&joiner->out, "#line %u ", line);
    token_quote(file, &joiner->out);
}

/* Each of these takes the place of a directive, up to its closing newline. */
static void resume_numbering(struct joiner *joiner, const struct directive *directive)
{
    write_line_directive(joiner, directive->next_line, directive->next_file);
    joiner->scopes[joiner->scope].shifted = true;
}

static void keep_newlines(struct joiner *joiner, const struct file *file, const struct directive *directive)
{
    for (size_t at = directive->start; at < directive->end; at++)
        if (file->text[at] == '\n')
            buf_puts(&joiner->out, directive->kind == DIRECTIVE_HAS_INCLUDE ? "\\\n" : "\n");
}

static void keep_directive(struct joiner *joiner, const struct file *file, const struct directive *directive)
{
    buf_add(&joiner->out, file->text + directive->start, directive->end - directive->start);
}

static void send_along(struct joiner *joiner, struct file *file)
{
    if (file->path)
        return;
    struct hash hash = hash_bytes(file->name, strlen(file->name));
    file->path = arena_own(&joiner->arena, str_format(".hone/%s.h", hash.hex));
    PUSH(joiner->travelling, joiner->travelling_count) = file;
}

static bool write_include(struct joiner *joiner, const struct file *from, const struct directive *directive)
{
    struct buf *out = &joiner->out;
    struct file *file;
    if (!joiner_resolve(joiner, from, directive, &file) || (file && !joiner_name_once(joiner, file)))
        return false;
    if (!file && directive->angled) {
        keep_directive(joiner, from, directive);
        return true;
    }
    const char *guard = file && !joiner->header ? guard_of(file) : NULL;
    const json_t *copy = guard ? json_object_get(joiner->copies, guard) : NULL;
    const struct scope *scope = copy ? &joiner->scopes[json_integer_value(copy)] : NULL;

    if (!file) {
        buf_puts(out, "#error ");
        token_quote(directive->name, out);
        buf_puts(out, " was not found beside this file, in the -I folders or beside the job");
    } else if (scope && scope->open) {
        buf_puts(out, "// ");
        token_quote(file->name, out);
        buf_puts(out, " is included above");
    } else if (scope && joiner->scopes[scope->firm].open) {
        /* The copy lies inside another file's guard, which only a -D of that guard can have closed. */
        buf_printf(out, "#ifndef %s\n#error ", guard);
        token_quote(file->name, out);
        buf_puts(out,
                 " was skipped with the header that first included it: include it before that one\n#endif\n");
        resume_numbering(joiner, directive);
        return true;
    } else if (joiner->header || file->open >= MAX_SELF_INCLUSION || joiner->depth >= SOURCE_MAX_DEPTH ||
               (file->written && joiner->repeated_bytes + file->size > MAX_REPEATED_BYTES)) {
        send_along(joiner, file);
        /* Quotes would search beside the header first, which is right only at the top. */
        buf_printf(out, joiner->header && strchr(joiner->header, '/') ? "#include <%s>" : "#include \"%s\"",
                   file->path);
    } else {
        joiner->repeated_bytes += file->written ? file->size + COPY_OVERHEAD : 0;
        if (!joiner_write(joiner, file))
            return false;
        resume_numbering(joiner, directive);
        return true;
    }
    keep_newlines(joiner, from, directive);
    return true;
}

#define UNFOLLOWED "#error hone cannot tell which file this computed #include means\n"

/* With one meaning there is no branch, so that a guarded file need not be written again. */
static bool write_computed(struct joiner *joiner, const struct file *from, const struct directive *directive)
{
    struct meanings meanings;
    if (!joiner_compute(joiner, from, directive, &meanings))
        return false;
    if (meanings.count == 1) {
        buf_printf(&joiner->out, "#if !(%s)\n" UNFOLLOWED "#endif\n", meanings.list[0].test);
        if (!write_include(joiner, from, &meanings.list[0].include))
            return false;
        buf_puts(&joiner->out, "\n");
    } else {
        buf_puts(&joiner->out, "#if 0\n");
        for (size_t i = 0; i < meanings.count; i++) {
            buf_printf(&joiner->out, "#elif %s\n", meanings.list[i].test);
            enter_scope(joiner, false);
            if (!write_include(joiner, from, &meanings.list[i].include))
                return false;
            leave_scope(joiner);
            buf_puts(&joiner->out, "\n");
        }
        buf_puts(&joiner->out, "#else\n" UNFOLLOWED "#endif\n");
    }
    resume_numbering(joiner, directive);
    return true;
}

static void note_macro(struct joiner *joiner, const struct file *file, const struct directive *directive)
{
    if (!joiner->files->from->as_driver)
        return;
    joiner_note_macro(joiner, file, directive);
    if (!json_object_get(joiner->tagged, directive->name))
        return;
    buf_printf(&joiner->out, "\n#undef " DEFINITION_TAG "%s\n#define " DEFINITION_TAG "%s %zu\n",
               directive->name, directive->name, joiner->change_count);
    resume_numbering(joiner, directive);
}

static bool write_has_include(struct joiner *joiner, const struct file *from, const struct directive *test)
{
    struct file *file;
    if (!joiner_resolve(joiner, from, test, &file))
        return false;
    if (!file && test->angled) {
        keep_directive(joiner, from, test);
    } else {
        buf_puts(&joiner->out, file ? "(1)" : "(0)");
        keep_newlines(joiner, from, test);
    }
    return true;
}

/* Once a directive is written, notes what it does. `outside` is the scope around the file. */
static void follow(struct joiner *joiner, const struct file *file, const struct directive *directive,
                   size_t outside)
{
    switch (directive->kind) {
    case DIRECTIVE_IF:
        enter_scope(joiner, directive->is_guard && only_definer(joiner, file, file->outline.guard));
        break;
    case DIRECTIVE_ELSE:
    case DIRECTIVE_ENDIF:
        if (joiner->scope != outside) {
            bool shifted = leave_scope(joiner);
            if (directive->kind == DIRECTIVE_ELSE)
                enter_scope(joiner, false);
            if (shifted) {
                buf_puts(&joiner->out, "\n");
                resume_numbering(joiner, directive);
            }
        }
        break;
    case DIRECTIVE_DEFINE:
        note_definition(joiner, file, directive->name);
        note_macro(joiner, file, directive);
        break;
    case DIRECTIVE_UNDEF:
        json_object_del(joiner->copies, directive->name);
        note_macro(joiner, file, directive);
        break;
    case DIRECTIVE_COMPUTED_INCLUDE:
        if (!joiner->header && !joiner->files->from->as_driver)
            json_object_set_new(joiner->computing, file->folder, json_true());
        break;
    default:
        break;
    }
}

static bool write_directives(struct joiner *joiner, const struct file *file)
{
    size_t done = 0, outside = joiner->scope;
    for (size_t i = 0; i < file->outline.count; i++) {
        const struct directive *directive = &file->outline.directives[i];
        bool is_computed = directive->kind == DIRECTIVE_COMPUTED_INCLUDE && joiner->files->from->as_driver;
        bool replaced = is_computed || directive->kind == DIRECTIVE_INCLUDE ||
                        directive->kind == DIRECTIVE_HAS_INCLUDE || directive->kind == DIRECTIVE_ONCE;
        buf_add(&joiner->out, file->text + done, (replaced ? directive->start : directive->end) - done);
        done = directive->end;
        if (directive->kind == DIRECTIVE_ONCE) {
            buf_printf(&joiner->out, "#define %s", file->once);
            keep_newlines(joiner, file, directive);
        }
        if ((directive->kind == DIRECTIVE_INCLUDE && !write_include(joiner, file, directive)) ||
            (is_computed && !write_computed(joiner, file, directive)) ||
            (directive->kind == DIRECTIVE_HAS_INCLUDE && !write_has_include(joiner, file, directive)))
            return false;
        follow(joiner, file, directive, outside);
        if (joiner->out.size > SOURCE_MAX_BYTES)
            return true;
    }
    buf_add(&joiner->out, file->text + done, file->size - done);
    if (file->outline.open_comment)
        buf_puts(&joiner->out, "*/\n#error the file ends inside a comment");
    while (joiner->scope != outside) /* an #if without #endif, which the compiler will report */
        leave_scope(joiner);
    return true;
}

/* Ends the last line so that no continuation reaches into what follows. */
static void end_line(struct buf *out)
{
    if (out->data[out->size - 1] != '\n')
        buf_puts(out, "\n");
    size_t at = out->size - 1;
    while (at && strchr(" \t\v\f", out->data[at - 1]))
        at--;
    if (at && out->data[at - 1] == '\\')
        buf_puts(out, "\n");
}

bool joiner_write(struct joiner *joiner, struct file *file)
{
    if (!joiner_name_once(joiner, file))
        return false;
    if (guard_of(file))
        json_object_set_new(joiner->copies, guard_of(file), JSON("I", (json_int_t)joiner->scope));
    if (file->once) {
        buf_printf(&joiner->out, "#ifndef %s\n", file->once);
        enter_scope(joiner, true);
    }
    write_line_directive(joiner, 1, file->name);
    buf_puts(&joiner->out, "\n");

    file->written = true;
    file->open++, joiner->depth++;
    if (!write_directives(joiner, file))
        return false;
    file->open--, joiner->depth--;

    end_line(&joiner->out);
    if (file->once) {
        buf_puts(&joiner->out, "#endif\n");
        leave_scope(joiner);
    }
    if (joiner->out.size > SOURCE_MAX_BYTES)
        return FAIL(joiner->err, ERR_BAD_JOB, "%s: with its includes, larger than the limit of %d MiB",
                    file->name, SOURCE_MAX_BYTES >> 20);
    return true;
}
