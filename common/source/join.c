/* Writes the sources as one text, and then the headers that must travel beside it. */
#include "common/source/join.h"

#include "common/source/joiner.h"

static void joiner_clear(struct joiner *joiner)
{
    arena_clear(&joiner->arena);
    free(joiner->known);
    free(joiner->scopes);
    free(joiner->travelling);
    free(joiner->changes);
    free(joiner->computed);
    json_decref(joiner->last_changes);
    json_decref(joiner->index);
    json_decref(joiner->copies);
    json_decref(joiner->definers);
    json_decref(joiner->computing);
    buf_clear(&joiner->out);
}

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
        AUTO(free) char *name = files_name(joiner->files, "", names[i]);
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
    if (!joiner_write(joiner, file))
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
        if (!joiner_find(joiner, "", json_string_value(name), &file))
            return false;
        if (file && (!file->path || (file->path[0] != '.' && strcmp(path, file->path) < 0)))
            file->path = path;
    }
    json_object_foreach (paths, path, name)
        if (!joiner_find(joiner, "", json_string_value(name), &file) ||
            (file && !write_header(joiner, file, path, headers, &bytes)))
            return false;
    for (size_t i = 0; i < joiner->travelling_count; i++)
        if (!write_header(joiner, joiner->travelling[i], joiner->travelling[i]->path, headers, &bytes))
            return false;
    return true;
}

/* `*settled` is false if the headers' own includes brought new files, which might be candidates too, or if
 * more macros were found to need a tag. */
static bool join_once(struct files *files, const char *const *names, size_t name_count,
                      const char *const *include_folders, size_t folder_count, struct source *source,
                      json_t *tagged, bool *settled, struct error *err)
{
    SCOPED(joiner_clear) struct joiner joiner = {
        .files = files,
        .folder_count = folder_count,
        .err = err,
        .index = JSON("{}"),
        .copies = JSON("{}"),
        .definers = JSON("{}"),
        .last_changes = JSON("{}"),
        .tagged = tagged,
        .computing = JSON("{}"),
    };
    size_t tag_count = json_object_size(tagged);
    joiner.folders = ARENA_ARRAY(&joiner.arena, const char *, folder_count);
    for (size_t i = 0; i < folder_count; i++)
        joiner.folders[i] = arena_own(&joiner.arena, files_name(files, "", include_folders[i]));
    PUSH(joiner.scopes, joiner.scope_count) = (struct scope){.open = true};

    for (size_t i = 0; i < name_count; i++) {
        struct file *file;
        if (!joiner_find(&joiner, "", names[i], &file))
            return false;
        if (!file)
            return FAIL(err, ERR_BAD_JOB, "%s: no such file (a source's path is relative to the job)",
                        names[i]);
        if (!joiner_write(&joiner, file))
            return false;
    }
    AUTO(free) char *text = buf_take(&joiner.out);
    if (files->from->as_driver && !joiner_is_certain(&joiner))
        return false;

    AUTO_JSON *paths = JSON("{}");
    AUTO_JSON *headers = json_object_size(joiner.computing) || joiner.travelling_count ? JSON("{}") : NULL;
    if (!list_candidates(&joiner, names, name_count, paths))
        return false;
    size_t file_count = json_object_size(files->from->contents);
    if (!write_headers(&joiner, paths, headers))
        return false;
    *settled = file_count == json_object_size(files->from->contents) && tag_count == json_object_size(tagged);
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
    AUTO_JSON *tagged = JSON("{}");
    for (bool settled = false; !settled;)
        if (!join_once(files, names, name_count, include_folders, folder_count, source, tagged, &settled,
                       err))
            return false;
    return true;
}
