/* Whether a program's includes mean the same files to every driver.
 *
 * All look beside the including file first for a quoted name, and go through the -I folders in order. They
 * differ on the working folder: PoCL searches it before those folders, for <name> too, and others after them
 * or not at all. The program's own text lies in no folder. */
#include "common/base/file.h"
#include "common/source/joiner.h"

static bool names_a_file(const struct directive *directive)
{
    return directive->kind == DIRECTIVE_INCLUDE || directive->kind == DIRECTIVE_HAS_INCLUDE;
}

static bool searches_beside(const struct file *file)
{
    for (size_t i = 0; i < file->outline.count; i++) {
        const struct directive *directive = &file->outline.directives[i];
        if (names_a_file(directive) && !directive->angled)
            return true;
    }
    return false;
}

/* One file under two names may still find different files beside it. */
static bool are_alike(const struct files *files, const struct file *file, const char *a, const char *b)
{
    AUTO(free) char *beside_a = path_folder(a), *beside_b = path_folder(b);
    return files_are_same(files, a, b) &&
           (!searches_beside(file) || files_are_same(files, beside_a, beside_b));
}

/* The path of the file that `name` means in `folder`, or NULL. The caller frees. */
static char *path_in(const struct joiner *joiner, const char *folder, const char *name)
{
    AUTO(free) char *path = *folder ? path_join(folder, name) : str_dup(name);
    AUTO(free) char *normal = files_name(joiner->files, folder, name);
    bool is_embedded =
        str_starts(normal, SOURCE_EMBEDDED "/") && json_object_get(joiner->files->from->contents, normal);
    return is_embedded || files_exist(joiner->files, path) ? TAKE(path) : NULL;
}

static bool include_is_certain(struct joiner *joiner, const struct file *from,
                               const struct directive *include)
{
    const struct file *program = joiner->known[0];
    const char *name = include->name;
    struct file *chosen;
    if (!joiner_resolve(joiner, from, include, &chosen))
        return false;
    if (chosen == program)
        return FAIL(joiner->err, ERR_BAD_JOB, "it includes %s, which is hone's name for the source itself",
                    name);
    AUTO(free) char *beside =
        from != program && !include->angled ? path_in(joiner, from->folder, name) : NULL;
    AUTO(free) char *working = path_in(joiner, "", name), *listed = NULL;
    if (!chosen || beside || !working || name[0] == '/')
        return true;
    for (size_t i = 0; !listed && i < joiner->folder_count; i++)
        listed = path_in(joiner, joiner->folders[i], name);
    if (include->kind == DIRECTIVE_HAS_INCLUDE)
        return listed || FAIL(joiner->err, ERR_BAD_JOB,
                              "drivers differ on whether __has_include finds %s in the working folder", name);
    return !listed || are_alike(joiner->files, chosen, working, listed) ||
           FAIL(joiner->err, ERR_BAD_JOB, "an #include may mean %s or %s", working, listed);
}

/* A file that is linked into two folders is one file to Clang, and its versions differ on which of those they
 * take it to lie in. */
static bool lies_in_one_folder(const struct joiner *joiner, size_t index)
{
    const struct file *file = joiner->known[index];
    for (size_t i = 1; i < index; i++) {
        const struct file *other = joiner->known[i];
        if (other->size == file->size && files_are_same(joiner->files, file->name, other->name) &&
            !are_alike(joiner->files, file, file->name, other->name))
            return FAIL(joiner->err, ERR_BAD_JOB,
                        "%s and %s are one file, and drivers differ on what lies beside it", other->name,
                        file->name);
    }
    return true;
}

bool joiner_is_certain(struct joiner *joiner)
{
    for (size_t i = 0; i < joiner->computed_count; i++)
        if (!include_is_certain(joiner, joiner->computed[i].from, joiner->computed[i].include))
            return false;
    for (size_t i = 0; i < joiner->known_count; i++) {
        const struct file *file = joiner->known[i];
        if (!file->written)
            continue;
        if (file->outline.unfollowed)
            return FAIL(joiner->err, ERR_BAD_JOB, "%s uses %s in a way that hone cannot follow", file->name,
                        file->outline.unfollowed);
        if (joiner->computed_count && strstr(file->text, "pop_macro"))
            return FAIL(joiner->err, ERR_BAD_JOB, "it has a computed #include, and %s uses pop_macro",
                        file->name);
        if (!lies_in_one_folder(joiner, i))
            return false;
        for (size_t j = 0; j < file->outline.count; j++) {
            const struct directive *directive = &file->outline.directives[j];
            if (names_a_file(directive) && !include_is_certain(joiner, file, directive))
                return false;
        }
    }
    return !joiner->travelling_count ||
           FAIL(joiner->err, ERR_BAD_JOB, "%s is included too often to be written in",
                joiner->travelling[0]->name);
}
