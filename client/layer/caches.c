#include "client/layer/caches.h"

#include "common/base/file.h"
#include "common/source/source.h"
#include "common/wire/places.h"

#include <glob.h>

static const struct cache {
    const char *name;
    const char *folder; /* a pattern, below the user's cache folder unless it starts with ~; or NULL */
    const char *chosen; /* a variable through which the user may name another folder, or NULL */
    const char *files;  /* a pattern below the folder */
    const char *source; /* the file beside each binary that has its source, or NULL */

    /* What keeps the program from the cache: a value, or else a folder of hone's. */
    const char *variable, *value;
    const char *command; /* if the variable means something to others too: how the command's name starts */
} caches[] = {
    {"pyopencl", "pyopencl", NULL, "*/*/binary", .source = "source.cl"},
    {"opencv", "opencv/*/opencl_cache", "OPENCV_OPENCL_CACHE_DIR", "*/*.bin",
     .variable = "OPENCV_OPENCL_CACHE_DIR"},
    {"clfft", NULL, "CLFFT_CACHE_PATH", "*/*/*/*", .variable = "CLFFT_CACHE_PATH"},
    {"viennacl", NULL, "VIENNACL_CACHE_PATH", "*", .variable = "VIENNACL_CACHE_PATH"},
    {"darktable", "darktable/cached_*kernels*", NULL, "*.bin", .variable = "XDG_CACHE_HOME",
     .command = "darktable-cli"},
    {"hashcat", "hashcat/kernels", NULL, "*.kernel", .variable = "XDG_CACHE_HOME", .command = "hashcat"},
    {"hashcat-old", "~/.hashcat/kernels", NULL, "*.kernel"},
    {"tinygrad", "tinygrad", NULL, "cache.db*", .variable = "CCACHE", .value = "0", .command = "python"},
};

#define AUTO_GLOB SCOPED(globfree) glob_t

/* `folder` is taken as it stands. */
static void match(const char *folder, const char *pattern, glob_t *out)
{
    AUTO_BUF whole = {0};
    for (const char *at = folder; *at; at++)
        buf_printf(&whole, "%s%c", strchr("\\*?[", *at) ? "\\" : "", *at);
    buf_puts(&whole, pattern);
    glob(buf_text(&whole), GLOB_NOSORT, NULL, out);
}

static const char *variable(const char *name)
{
    const char *value = name ? getenv(name) : NULL;
    return value && *value ? value : NULL;
}

static void list_folders(const struct cache *cache, glob_t *out)
{
    const char *home = variable("HOME"), *base = variable("XDG_CACHE_HOME");
    if (variable(cache->chosen)) {
        match(variable(cache->chosen), "", out);
    } else if (cache->folder && cache->folder[0] == '~' && home) {
        match(home, cache->folder + 1, out);
    } else if (cache->folder && (base || home)) {
        AUTO(free) char *pattern = str_format("%s/%s", base ? "" : "/.cache", cache->folder);
        match(base ? base : home, pattern, out);
    }
}

static void list_files(const struct cache *cache, const char *folder, glob_t *out)
{
    AUTO(free) char *pattern = str_format("/%s", cache->files);
    match(folder, pattern, out);
}

/* Under `hone run`. */

static char *own_path(const struct cache *cache, const char *ending)
{
    struct places places;
    places_for_client(&places);
    return str_format("%s/" CACHES_FOLDER "/%s%s", places.state, cache->name, ending);
}

/* In seconds; 0 if there is no such file. A file that is moved or restored changes its ctime. */
static double changed_at(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (double)status.st_ctim.tv_sec + 1e-9 * (double)status.st_ctim.tv_nsec
                                    : 0;
}

static double last_change(const struct cache *cache)
{
    double last = 0;
    AUTO_GLOB folders = {0};
    list_folders(cache, &folders);
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        AUTO_GLOB files = {0};
        list_files(cache, folders.gl_pathv[i], &files);
        for (size_t f = 0; f < files.gl_pathc; f++) {
            double changed = changed_at(files.gl_pathv[f]);
            last = MAX(last, changed);
        }
    }
    return last;
}

static void keep_from(const struct cache *cache, json_t *variables)
{
    AUTO(free) char *folder = own_path(cache, "/");
    struct error ignored;
    if (cache->value || folder_make(folder, &ignored))
        json_object_set_new(variables, cache->variable, json_from_text(cache->value ? cache->value : folder));
}

struct cache_plan caches_plan(const char *command)
{
    struct cache_plan plan = {json_object()};
    for (size_t i = 0; i < COUNT(caches); i++) {
        const struct cache *cache = &caches[i];
        if (!cache->variable)
            continue;
        AUTO(free) char *mark = own_path(cache, ".seen");
        if (last_change(cache) <= changed_at(mark))
            plan.known |= 1U << i;
        else if (!cache->command || str_starts(basename(command), cache->command))
            keep_from(cache, plan.variables);
    }
    return plan;
}

void caches_mark_seen(const struct cache_plan *plan)
{
    for (size_t i = 0; i < COUNT(caches); i++) {
        AUTO(free) char *mark = own_path(&caches[i], ".seen");
        AUTO(free) char *folder = path_folder(mark);
        struct error ignored;
        if ((plan->known >> i & 1) && last_change(&caches[i]) > changed_at(mark) &&
            folder_make(folder, &ignored))
            file_write(mark, "", 0, &ignored);
    }
}

void cache_plan_clear(struct cache_plan *plan)
{
    json_decref(plan->variables);
}

/* In the layer. */

/* Read and not mapped, since the file's owner may be cutting it short. */
static bool holds(const struct cache *cache, const char *path, const void *binary, size_t size)
{
    enum { LARGEST_FILE = 64 << 20 };
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || (size_t)status.st_size < size ||
        (cache->source && (size_t)status.st_size != size))
        return false;
    AUTO_BUF bytes = {0};
    struct error ignored;
    return file_read(path, LARGEST_FILE, &bytes, &ignored) &&
           memmem(buf_text(&bytes), bytes.size, binary, size);
}

static char *source_beside(const struct cache *cache, const char *binary_path)
{
    if (!cache->source)
        return NULL;
    AUTO(free) char *folder = path_folder(binary_path);
    AUTO(free) char *path = path_join(folder, cache->source);
    AUTO_BUF text = {0};
    struct error ignored;
    bool is_text = file_read(path, SOURCE_MAX_BYTES, &text, &ignored) && strlen(buf_text(&text)) == text.size;
    return is_text ? str_dup(buf_text(&text)) : NULL;
}

struct cache_entry caches_find(const void *binary, size_t size)
{
    for (const struct cache *cache = caches; cache < caches + COUNT(caches); cache++) {
        AUTO_GLOB folders = {0};
        list_folders(cache, &folders);
        for (size_t i = 0; i < folders.gl_pathc; i++) {
            AUTO_GLOB files = {0};
            list_files(cache, folders.gl_pathv[i], &files);
            for (size_t f = 0; f < files.gl_pathc; f++)
                if (holds(cache, files.gl_pathv[f], binary, size))
                    return (struct cache_entry){str_dup(folders.gl_pathv[i]),
                                                source_beside(cache, files.gl_pathv[f])};
        }
    }
    return (struct cache_entry){0};
}

void cache_entry_clear(struct cache_entry *entry)
{
    free(entry->folder);
    free(entry->source);
}
