#include "client/layer/origin.h"

#include "client/layer/ledger.h"
#include "client/layer/scan.h"
#include "common/base/file.h"
#include "common/wire/places.h"

#include <sys/stat.h>

static json_t *bare_document(const char *kernel, const char *options)
{
    return JSON("{s:s, s:o, s:o, s:[], s:[i]}", "source", SOURCE_FILE, "kernel", json_from_text(kernel),
                "options", json_from_text(options), "args", "global", 1);
}

/* pyopencl ends a source with an unused constant of a random name, to defeat the driver's cache. */
static void drop_random_ending(struct buf *text)
{
    static const char start[] = "\n\n__constant int pyopencl_defeat_cache_";
    char *ending = text->size ? strstr(text->data, start) : NULL;
    const char *name = ending ? ending + strlen(start) : "";
    if (ending && str_eq(name + strspn(name, "0123456789abcdef"), " = 0;")) {
        *ending = '\0';
        text->size = ending - text->data;
    }
}

/* Drivers differ on whether the working folder goes before the -I folders. */
static bool includes_are_certain(const struct job *job, struct error *err)
{
    const char *name;
    json_t *text;
    json_object_foreach (job->files, name, text) {
        for (size_t i = 0; i < job->include_folder_count && !str_eq(name, SOURCE_FILE); i++) {
            AUTO(free) char *other = path_join(job->include_folders[i], name);
            struct stat a, b;
            if (stat(name, &a) == 0 && stat(other, &b) == 0 && !file_is_same(&a, &b))
                return FAIL(err, ERR_FAILED, "an #include may mean %s or %s", name, other);
        }
    }
    return true;
}

static bool is_self_contained(const struct job *job, struct error *err)
{
    if (job->source->headers)
        return FAIL(err, ERR_FAILED, "its source has a computed #include");
    if (strstr(job->options, "-include") || strstr(job->options, "-imacros") ||
        strstr(job->options, "-isystem"))
        return FAIL(err, ERR_FAILED, "its build options name files other than by -I");
    if (scan_may_keep_state(job->source->text, job->options))
        return FAIL(err, ERR_FAILED,
                    "its program may have global variables, which a variant would not share");
    return includes_are_certain(job, err);
}

json_t *origin_of_source(const char *text, const char *options, struct error *err)
{
    AUTO_BUF clean = {0};
    source_clean(text, strlen(text), &clean);
    drop_random_ending(&clean);
    AUTO_JSON *contents = JSON("{s:s}", SOURCE_FILE, buf_text(&clean));
    AUTO_JSON *document = bare_document("any", options);
    AUTO(job_free) struct job *job =
        job_from_json("its program", document, &(struct source_files){contents, "."}, err);
    if (!job || !is_self_contained(job, err))
        return NULL;
    return JSON("{s:s, s:s}", "source", json_object_size(contents) > 1 ? job->source->text : buf_text(&clean),
                "options", job->options);
}

static char *path_of_note(const void *binary, size_t size)
{
    struct places places;
    places_for_client(&places);
    return str_format("%s/" ORIGINS_FOLDER "/%s.json", places.state, hash_bytes(binary, size).hex);
}

void origin_remember(const json_t *origin, const void *binary, size_t size)
{
    AUTO(free) char *path = path_of_note(binary, size);
    AUTO(free) char *folder = path_folder(path), *text = json_compact(origin);
    struct error ignored;
    if (folder_make(folder, &ignored))
        file_write(path, text, strlen(text), &ignored);
}

json_t *origin_of_binary(const void *binary, size_t size)
{
    AUTO(free) char *path = path_of_note(binary, size);
    AUTO_BUF text = {0};
    struct error ignored;
    if (!file_read(path, 2 * (size_t)SOURCE_MAX_BYTES, &text, &ignored))
        return NULL;
    AUTO_JSON *origin = json_loadb(buf_text(&text), text.size, 0, NULL);
    return json_get_text(origin, "source") && json_get_text(origin, "options") ? TAKE(origin) : NULL;
}

struct job *origin_job(const json_t *origin, json_t *document, struct error *err)
{
    AUTO_JSON *contents = JSON("{s:O}", SOURCE_FILE, json_object_get(origin, "source"));
    return job_from_json("its job", document, &(struct source_files){contents}, err);
}

bool origin_key(const json_t *origin, const char *kernel, struct hash *out, struct error *err)
{
    AUTO_JSON *document = bare_document(kernel, json_get_text(origin, "options"));
    AUTO(job_free) struct job *job = origin_job(origin, document, err);
    if (job)
        *out = job->key;
    return job;
}
