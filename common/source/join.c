/* Writes included files into one text, without knowing which #if branches are live.
 *
 * A guarded file is written again unless an earlier copy is sure to have been read: one in a branch that is
 * still open. Where copies would multiply (an unguarded cycle, diamonds under #if), the include stays a
 * directive and the file travels in `headers`, as those of a computed include do. */
#include "common/source/join.h"

#include "common/source/outline.h"
#include "common/source/token.h"

enum {
    MAX_REPEATED_BYTES = 2 << 20, /* in second and later copies of files */
    COPY_OVERHEAD = 128,
    MAX_SELF_INCLUSION = 2,
};

struct file {
    const char *name, *folder, *text;
    size_t size;
    struct outline outline;
    const char *once; /* the macro that stands in for `#pragma once` */
    const char *path; /* in `headers` */
    size_t open;      /* copies being written */
    bool written;
};

/* One branch of an #if. Scope 0 is the text outside all of them. */
struct scope {
    size_t parent;
    size_t firm; /* the nearest one, itself included, that is not merely an include guard */
    bool open;
    bool
        shifted; /* lines were added inside, and the #line that mends that is skipped if the branch is dead */
};

struct joiner {
    struct files *files;
    const char **folders;
    size_t folder_count;
    struct arena arena;
    struct error *err;

    struct file **known;
    size_t known_count;
    json_t *index; /* name to position in `known` */

    struct scope *scopes;
    size_t scope_count, scope;
    json_t *copies;   /* guard macro to the scope that its file was last written in */
    json_t *definers; /* macro to the one file that defines it, or to true for several */
    size_t depth, repeated_bytes;

    json_t *computing; /* as keys, the folders of files with a computed include */
    struct file **travelling;
    size_t travelling_count;
    const char *header; /* the path of the header being written; NULL for the text itself */
    struct buf out;
};

static void joiner_clear(struct joiner *joiner)
{
    arena_clear(&joiner->arena);
    free(joiner->known);
    free(joiner->scopes);
    free(joiner->travelling);
    json_decref(joiner->index);
    json_decref(joiner->copies);
    json_decref(joiner->definers);
    json_decref(joiner->computing);
    buf_clear(&joiner->out);
}

/* Finding files. `*out` is NULL where there is none. */

static bool find(struct joiner *joiner, const char *folder, const char *written, struct file **out)
{
    AUTO(free) char *name = files_name(folder, written);
    const json_t *position = json_object_get(joiner->index, name);
    const char *text = NULL;
    *out = position ? joiner->known[json_integer_value(position)] : NULL;
    if (!position && !files_get(joiner->files, name, &text, joiner->err))
        return false;
    if (!text)
        return true;
    struct file *file = ARENA_ARRAY(&joiner->arena, struct file, 1);
    file->name = arena_own(&joiner->arena, TAKE(name));
    file->folder = arena_own(&joiner->arena, files_folder(file->name));
    file->text = text;
    file->size = strlen(text);
    file->outline = outline_read(file->name, text, &joiner->arena);
    json_object_set_new(joiner->index, file->name, JSON("I", (json_int_t)joiner->known_count));
    PUSH(joiner->known, joiner->known_count) = *out = file;
    return true;
}

static bool resolve(struct joiner *joiner, const struct file *from, const struct directive *include,
                    struct file **out)
{
    *out = NULL;
    if (!include->angled && !find(joiner, from->folder, include->name, out))
        return false;
    for (size_t i = 0; !*out && i < joiner->folder_count; i++)
        if (!find(joiner, joiner->folders[i], include->name, out))
            return false;
    /* OpenCL compilers search their working folder for <name> too. */
    return *out || find(joiner, "", include->name, out);
}

/* The macro comes from contents, so that one file under two names is read once; and from what the file
 * includes, so that two forwarding headers that read alike are told apart. */
static bool name_once(struct joiner *joiner, struct file *file)
{
    if (file->once || file->outline.once == ONCE_NEVER)
        return true;
    AUTO_BUF identity = {0};
    buf_puts(&identity, file->text);
    for (size_t i = 0; i < file->outline.count; i++) {
        const struct directive *directive = &file->outline.directives[i];
        struct file *included = NULL;
        if (directive->kind == DIRECTIVE_INCLUDE && !resolve(joiner, file, directive, &included))
            return false;
        if (included)
            buf_printf(&identity, "%zu %s", included->size,
                       hash_bytes(included->text, MIN(included->size, 4096)).hex);
    }
    struct hash hash = hash_bytes(identity.data, identity.size);
    file->once = arena_own(&joiner->arena, str_format("HONE_ONCE_%.16s", hash.hex));
    return true;
}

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

static bool write_file(struct joiner *joiner, struct file *file);

static bool write_include(struct joiner *joiner, const struct file *from, const struct directive *directive)
{
    struct buf *out = &joiner->out;
    struct file *file;
    if (!resolve(joiner, from, directive, &file) || (file && !name_once(joiner, file)))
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
        if (!write_file(joiner, file))
            return false;
        resume_numbering(joiner, directive);
        return true;
    }
    keep_newlines(joiner, from, directive);
    return true;
}

static bool write_has_include(struct joiner *joiner, const struct file *from, const struct directive *test)
{
    struct file *file;
    if (!resolve(joiner, from, test, &file))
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
        break;
    case DIRECTIVE_UNDEF:
        json_object_del(joiner->copies, directive->name);
        break;
    case DIRECTIVE_COMPUTED_INCLUDE:
        if (!joiner->header)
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
        bool replaced = directive->kind == DIRECTIVE_INCLUDE || directive->kind == DIRECTIVE_HAS_INCLUDE ||
                        directive->kind == DIRECTIVE_ONCE;
        buf_add(&joiner->out, file->text + done, (replaced ? directive->start : directive->end) - done);
        done = directive->end;
        if (directive->kind == DIRECTIVE_ONCE) {
            buf_printf(&joiner->out, "#define %s", file->once);
            keep_newlines(joiner, file, directive);
        }
        if ((directive->kind == DIRECTIVE_INCLUDE && !write_include(joiner, file, directive)) ||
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

static bool write_file(struct joiner *joiner, struct file *file)
{
    if (!name_once(joiner, file))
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

/* Headers. */

/* Path to name, for every file that a computed include might mean, in the order of the search. */
static bool list_candidates(struct joiner *joiner, const char *const *names, size_t name_count, json_t *paths)
{
    if (!json_object_size(joiner->computing))
        return true;
    const char *folder;
    json_t *unused;
    json_object_foreach (joiner->computing, folder, unused)
        if (!files_list(joiner->files, folder, false, paths, joiner->err))
            return false;
    for (size_t i = 0; i < joiner->folder_count; i++)
        if (!files_list(joiner->files, joiner->folders[i], true, paths, joiner->err))
            return false;
    for (size_t i = 0; i < name_count; i++) {
        AUTO(free) char *name = files_name("", names[i]);
        AUTO(free) char *beside = files_folder(name);
        if (!files_list(joiner->files, beside, false, paths, joiner->err))
            return false;
    }
    return true;
}

static bool write_header(struct joiner *joiner, struct file *file, const char *path, json_t *headers,
                         size_t *bytes)
{
    joiner->header = path;
    joiner->out.size = 0;
    if (!write_file(joiner, file))
        return false;
    if ((*bytes += joiner->out.size) > 2 * (size_t)SOURCE_MAX_BYTES)
        return FAIL(joiner->err, ERR_BAD_JOB, "%s: the -I folders hold too much; name smaller ones",
                    file->name);
    json_object_set_new(headers, path, mem_must(json_stringn_nocheck(joiner->out.data, joiner->out.size)));
    return true;
}

static bool write_headers(struct joiner *joiner, json_t *paths, json_t *headers)
{
    const char *path;
    json_t *name;
    struct file *file;
    size_t bytes = 0;

    /* A file with several paths is known by the least, since `paths` is in the order of the disk. */
    json_object_foreach (paths, path, name) {
        if (!find(joiner, "", json_string_value(name), &file))
            return false;
        if (file && (!file->path || (file->path[0] != '.' && strcmp(path, file->path) < 0)))
            file->path = path;
    }
    json_object_foreach (paths, path, name)
        if (!find(joiner, "", json_string_value(name), &file) ||
            (file && !write_header(joiner, file, path, headers, &bytes)))
            return false;
    for (size_t i = 0; i < joiner->travelling_count; i++)
        if (!write_header(joiner, joiner->travelling[i], joiner->travelling[i]->path, headers, &bytes))
            return false;
    return true;
}

/* `*settled` is false if the headers' own includes brought new files, which might be candidates too. */
static bool join_once(struct files *files, const char *const *names, size_t name_count,
                      const char *const *include_folders, size_t folder_count, struct source *source,
                      bool *settled, struct error *err)
{
    SCOPED(joiner_clear) struct joiner joiner = {
        .files = files,
        .folder_count = folder_count,
        .err = err,
        .index = JSON("{}"),
        .copies = JSON("{}"),
        .definers = JSON("{}"),
        .computing = JSON("{}"),
    };
    joiner.folders = ARENA_ARRAY(&joiner.arena, const char *, folder_count);
    for (size_t i = 0; i < folder_count; i++)
        joiner.folders[i] = arena_own(&joiner.arena, files_name("", include_folders[i]));
    enter_scope(&joiner, false);

    for (size_t i = 0; i < name_count; i++) {
        struct file *file;
        if (!find(&joiner, "", names[i], &file))
            return false;
        if (!file)
            return FAIL(err, ERR_BAD_JOB, "%s: no such file (a source's path is relative to the job)",
                        names[i]);
        if (!write_file(&joiner, file))
            return false;
    }
    AUTO(free) char *text = buf_take(&joiner.out);

    AUTO_JSON *paths = JSON("{}");
    AUTO_JSON *headers = json_object_size(joiner.computing) || joiner.travelling_count ? JSON("{}") : NULL;
    if (!list_candidates(&joiner, names, name_count, paths))
        return false;
    size_t file_count = json_object_size(files->from->contents);
    if (!write_headers(&joiner, paths, headers))
        return false;
    *settled = file_count == json_object_size(files->from->contents);
    if (*settled) {
        source->text = arena_own(&source->arena, TAKE(text));
        source->headers = TAKE(headers);
    }
    return true;
}

bool join_sources(struct files *files, const char *const *names, size_t name_count,
                  const char *const *include_folders, size_t folder_count, struct source *source,
                  struct error *err)
{
    for (bool settled = false; !settled;)
        if (!join_once(files, names, name_count, include_folders, folder_count, source, &settled, err))
            return false;
    return true;
}
