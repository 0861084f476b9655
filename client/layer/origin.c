#include "client/layer/origin.h"

#include "client/layer/ledger.h"
#include "common/base/file.h"
#include "common/source/environment.h"
#include "common/source/flags.h"
#include "common/source/merge.h"
#include "common/wire/places.h"

static json_t *first_environment;

void origins_start(void)
{
    first_environment = environment_read();
    places_anchor();
}

/* Some drivers read a variable once, and others at each build. */
static bool environment_is_steady(struct error *err)
{
    AUTO_JSON *now = environment_read();
    const char *changed = environment_difference(first_environment, now);
    return !changed || FAIL(err, ERR_FAILED, "the program changed %s after its first OpenCL call", changed);
}

void origin_free(struct origin *origin)
{
    if (!origin)
        return;
    json_decref(origin->note);
    source_free(origin->source);
    free(origin);
}

/* `source` is NULL unless the note's text has been assembled already. */
static struct origin *origin_new(json_t *note, struct source *source, struct error *err)
{
    AUTO(origin_free) struct origin *origin = NEW(struct origin);
    *origin = (struct origin){json_get_text(note, "source"), json_get_text(note, "options"),
                              json_object_get(note, "environment"), json_incref(note)};
    AUTO_JSON *contents = JSON("{s:O}", SOURCE_FILE, json_object_get(note, "source"));
    if (source)
        origin->source = source_hold(source);
    else
        origin->source =
            source_assemble(&(struct source_files){contents}, (const char *[]){SOURCE_FILE}, 1, NULL, 0, err);
    return origin->source ? TAKE(origin) : NULL;
}

static json_t *make_document(const char *kernel, const char *options, json_t *environment)
{
    json_t *document = JSON("{s:s, s:o}", "source", SOURCE_FILE, "kernel", json_from_text(kernel));
    if (*options)
        json_object_set_new(document, "options", json_from_text(options));
    if (json_object_size(environment))
        json_object_set(document, "environment", environment);
    json_object_update_new(document, JSON("{s:[], s:[i]}", "args", "global", 1));
    return document;
}

json_t *origin_document(const struct origin *origin, const char *kernel)
{
    return make_document(kernel, origin->options, origin->environment);
}

bool origin_key(const struct origin *origin, const char *kernel, struct hash *out, struct error *err)
{
    AUTO_JSON *document = origin_document(origin, kernel);
    AUTO(job_free) struct job *job = job_from_source("its job", document, origin->source, err);
    if (job)
        *out = job->key;
    return job;
}

bool origins_equal(const struct origin *a, const struct origin *b)
{
    return a && b && json_equal(a->note, b->note);
}

/* Sources. */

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

/* Those that the device's driver takes from the environment. */
static char *added_flags(cl_device_id device, struct error *err)
{
    struct target target = {0};
    if (json_object_size(first_environment) && !ocl_describe(device, &target, err))
        return NULL;
    return target_added_flags(&target, first_environment);
}

static void add_folders(const char *flags, struct buf *options)
{
    AUTO_JSON *folders = json_array();
    AUTO_BUF rest = {0};
    flags_split_folders(flags, folders, &rest);
    for (size_t i = 0; i < json_array_size(folders); i++) {
        AUTO(free) char *option = flags_for_folder(json_string_value(json_array_get(folders, i)));
        buf_printf(options, " %s", option);
    }
}

static bool has_other_files(json_t *contents)
{
    const char *name;
    json_t *text;
    json_object_foreach (contents, name, text)
        if (!str_eq(name, SOURCE_FILE) && source_is_file(name))
            return true;
    return false;
}

/* A job reads single quotes and backslashes as a shell or Windows would, and most drivers take them as they
 * stand. */
static bool folders_are_plain(const char *options, struct error *err)
{
    AUTO_ARENA arena = {0};
    bool follows_option = false;
    for (struct flag flag; flags_remain(options); follows_option = str_eq(flag.text, "-I")) {
        if (!flags_next(&options, &arena, &flag, err))
            return false;
        if ((follows_option || str_starts(flag.text, "-I")) &&
            strcspn(flag.written, "'\\") < (size_t)flag.length)
            return FAIL(err, ERR_FAILED, "drivers differ on which folder %.*s is", flag.length, flag.written);
    }
    return true;
}

static void add_headers(const json_t *headers, json_t *contents)
{
    const char *name;
    json_t *text;
    json_object_foreach ((json_t *)headers, name, text) {
        while (str_starts(name, "./"))
            name += 2;
        AUTO(free) char *path = str_format(SOURCE_EMBEDDED "/%s", name);
        json_object_set(contents, path, text);
    }
}

struct origin *origin_of_source(const char *text, const char *options, const json_t *headers,
                                cl_device_id device, struct error *err)
{
    AUTO(free) char *added = environment_is_steady(err) ? added_flags(device, err) : NULL;
    AUTO_BUF clean = {0}, all = {0};
    if (json_object_size(headers))
        buf_puts(&all, "-I \"" SOURCE_EMBEDDED "\"");
    if (!added || !flags_split_includes(options, &clean, &all, err))
        return NULL;
    add_folders(added, &all);
    if (clean.size)
        buf_puts(&clean, "#line 1\n");
    source_clean(text, strlen(text), &clean);
    drop_random_ending(&clean);
    AUTO_JSON *contents = JSON("{s:s}", SOURCE_FILE, buf_text(&clean));
    add_headers(headers, contents);
    AUTO_JSON *document = make_document("any", buf_text(&all), first_environment);
    AUTO(free) char *macros = str_format("%s %s", options, added);
    struct source_files files = {contents, ".", .as_driver = true, .options = macros};
    AUTO(job_free) struct job *job = job_from_json("its program", document, &files, err);
    if (!job || !job_key_is_complete(job, err))
        return NULL;
    bool has_includes = has_other_files(contents);
    if (has_includes && !folders_are_plain(options, err))
        return NULL;
    AUTO_JSON *note = JSON("{s:s, s:s, s:O}", "source", has_includes ? job->source->text : buf_text(&clean),
                           "options", job->options, "environment", first_environment);
    struct origin *origin = origin_new(note, has_includes ? NULL : job->source, err);
    if (origin)
        origin->has_includes = has_includes;
    return origin;
}

/* Linked programs. */

static bool has_flag(const char *options, const char *wanted)
{
    AUTO_ARENA arena = {0};
    struct error ignored;
    for (struct flag flag; flags_remain(options) && flags_next(&options, &arena, &flag, &ignored);)
        if (str_eq(flag.text, wanted))
            return true;
    return false;
}

/* Drivers differ on what the others do to parts that were compiled without them. */
static bool link_adds_nothing(const char *options, const char *compiled_with, struct error *err)
{
    AUTO_ARENA arena = {0};
    for (struct flag flag; flags_remain(options);) {
        if (!flags_next(&options, &arena, &flag, err))
            return false;
        if (str_starts(flag.text, "-cl-") && !has_flag(compiled_with, flag.text))
            return FAIL(err, ERR_FAILED, "it is linked with %.60s: give that option to clCompileProgram too",
                        flag.text);
    }
    return true;
}

static json_t *merge_notes(json_t *notes, struct error *err)
{
    size_t count = json_array_size(notes);
    if (count == 1)
        return mem_must(json_copy(json_array_get(notes, 0)));
    AUTO(free) struct merge_part *parts = NEW_ARRAY(struct merge_part, count);
    for (size_t i = 0; i < count; i++)
        parts[i] = (struct merge_part){json_get_text(json_array_get(notes, i), "source"),
                                       json_get_text(json_array_get(notes, i), "options")};
    AUTO_BUF text = {0}, options = {0};
    if (!merge_parts(parts, count, &text, &options, err))
        return NULL;
    return JSON("{s:s, s:s, s:O}", "source", buf_text(&text), "options", buf_text(&options), "environment",
                first_environment);
}

struct origin *origin_of_parts(const struct origin *const *parts, size_t count, const char *options,
                               struct error *err)
{
    AUTO_JSON *notes = json_array();
    for (size_t i = 0; i < count; i++)
        if (json_array_extend(notes, json_object_get(parts[i]->note, "parts")) < 0)
            json_array_append(notes, parts[i]->note);
    AUTO_JSON *note = environment_is_steady(err) ? merge_notes(notes, err) : NULL;
    if (!note || !link_adds_nothing(options, json_get_text(note, "options"), err))
        return NULL;
    if (has_flag(options, "-create-library"))
        json_object_set(note, "parts", notes);
    return origin_new(note, NULL, err);
}

/* Binaries. */

/* Options that change nothing, such as a macro at its default, give the same binary with another origin. So
 * beside the latest note, for which `options` is NULL, a binary has one for each of its earlier options. */
static char *path_of_note(struct hash binary, const char *options)
{
    struct places places;
    places_for_client(&places);
    return str_format("%s/" ORIGINS_FOLDER "/%s%s.json", places.state, binary.hex,
                      options ? hash_bytes(options, strlen(options)).hex : "");
}

static bool has_texts(const json_t *note)
{
    return json_get_text(note, "source") && json_get_text(note, "options");
}

/* NULL if there is none. One that lacks an environment was written without regard to it, or to links, and so
 * may be of another program. */
static json_t *read_note(struct hash binary, const char *options)
{
    AUTO(free) char *path = path_of_note(binary, options);
    AUTO_BUF text = {0};
    struct error ignored;
    if (!file_read(path, 2 * (size_t)SOURCE_MAX_BYTES, &text, &ignored))
        return NULL;
    AUTO_JSON *note = json_loadb(buf_text(&text), text.size, 0, NULL);
    bool is_whole = has_texts(note) && environment_check(json_object_get(note, "environment"), &ignored);
    const json_t *parts = json_object_get(note, "parts");
    for (size_t i = 0; i < json_array_size(parts); i++)
        is_whole &= has_texts(json_array_get(parts, i));
    return is_whole ? TAKE(note) : NULL;
}

static void write_note(struct hash binary, const char *options, const json_t *note)
{
    AUTO(free) char *path = path_of_note(binary, options);
    AUTO(free) char *folder = path_folder(path), *text = json_compact(note);
    struct error ignored;
    if (folder_make(folder, &ignored))
        file_write(path, text, strlen(text), &ignored);
}

void origin_remember(const struct origin *origin, struct hash binary)
{
    AUTO_JSON *earlier = read_note(binary, NULL);
    if (earlier && !str_eq(json_get_text(earlier, "options"), origin->options))
        write_note(binary, json_get_text(earlier, "options"), earlier);
    write_note(binary, NULL, origin->note);
}

/* The note with these options if there is one, else the latest. */
static json_t *find_note(struct hash binary, const char *options)
{
    AUTO_JSON *latest = read_note(binary, NULL);
    bool is_other = latest && options && !str_eq(json_get_text(latest, "options"), options);
    json_t *earlier = is_other ? read_note(binary, options) : NULL;
    return earlier ? earlier : TAKE(latest);
}

struct origin *origin_of_binaries(const struct hash *binaries, size_t count, const char *options,
                                  struct error *err)
{
    AUTO_JSON *note = find_note(binaries[0], options);
    for (size_t i = 1; note && i < count; i++) {
        AUTO_JSON *other = find_note(binaries[i], options);
        if (!json_equal(note, other))
            json_decref(TAKE(note));
    }
    if (!note) {
        error_set(err, ERR_NOT_FOUND, "loaded as a binary");
        return NULL;
    }
    /* A variant may be built from its source here, and a driver may add its flags to a binary's build. */
    const char *changed = environment_difference(json_object_get(note, "environment"), first_environment);
    if (changed) {
        error_set(err, ERR_FAILED, "its binary was built with another %s", changed);
        return NULL;
    }
    return environment_is_steady(err) ? origin_new(note, NULL, err) : NULL;
}

char *origin_own_options(const char *options, struct error *err)
{
    AUTO_JSON *folders = json_array();
    AUTO_BUF includes = {0}, others = {0}, rest = {0};
    if (!flags_split_includes(options, &includes, &others, err))
        return NULL;
    flags_split_folders(buf_text(&others), folders, &rest);
    return str_dup(buf_text(&rest));
}
