#include "daemon/runtime/folders.h"

#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/sort.h"
#include "common/store/upkeep.h"
#include "daemon/runtime/db.h"
#include "daemon/runtime/fiber.h"
#include "daemon/runtime/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLAIM_SECONDS 3600.0

static json_t *held;           /* cache path to the number of its holders */
static struct lock collecting; /* so that nothing is taken up while it is being removed */

static bool make_real(char path[PATH_MAX], struct error *err)
{
    AUTO(free) char *given = str_dup(path);
    return folder_make(given, err) && (realpath(given, path) || FAIL_ERRNO(err, given));
}

bool folders_start(struct error *err)
{
    if (!make_real(settings.places.state, err) || !make_real(settings.places.cache, err))
        return false;
    held = json_object();
    /* Not the database itself: closing any descriptor of that would drop SQLite's own locks. */
    AUTO(free) char *path = places_lock(&settings.places);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return FAIL(err, ERR_FAILED, "another honed is already running on %s: `hone stop` ends it",
                    settings.places.state);
    return FAIL_ERRNO(err, path);
}

char *folders_data_path(int64_t owner, const char *hash)
{
    return store_data_path(settings.places.state, owner, hash);
}

bool folders_claim_data(int64_t owner, const char *hash)
{
    AUTO(free) char *path = folders_data_path(owner, hash);
    return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

bool folders_publish_data(int64_t owner, const char *hash, struct error *err)
{
    AUTO(free) char *from = folders_data_path(owner, hash), *to = folders_data_path(OWNER_EVERYONE, hash);
    AUTO(free) char *folder = path_folder(to);
    return !folders_claim_data(owner, hash) ||
           (folder_make(folder, err) && (link(from, to) == 0 || errno == EEXIST || FAIL_ERRNO(err, to)));
}

char *folders_hold_cache(int64_t owner, const char *key, struct error *err)
{
    AUTO(free) char *path = str_format("%s/%lld-%s", settings.places.cache, (long long)owner, key);
    lock_take(&collecting);
    lock_give(&collecting);
    if (!folder_make(path, err))
        return NULL;
    utimensat(AT_FDCWD, path, NULL, 0);
    json_object_set_new_nocheck(held, path, json_integer(json_get_int(held, path) + 1));
    return TAKE(path);
}

void folders_release_cache(char *path)
{
    if (!path)
        return;
    json_object_set_new_nocheck(held, path, json_integer(json_get_int(held, path) - 1));
    if (!json_get_int(held, path))
        json_object_del(held, path);
    free(path);
}

struct entry {
    char *path;
    int64_t bytes;
    time_t used;
};

struct collection {
    json_t *keep; /* by path */
    double cache_bytes;
    int64_t freed;
};

/* What lies `level` below the folder, each with all that it holds. */
static struct entry *list_entries(char *folder, int level, size_t *count)
{
    struct entry *entries = NULL;
    FTS *walk = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *at; walk && (at = fts_read(walk));) {
        if (at->fts_level < level || at->fts_info == FTS_DP || at->fts_info == FTS_NS)
            continue;
        if (at->fts_level == level)
            PUSH(entries, *count) = (struct entry){str_dup(at->fts_path), 0, at->fts_statp->st_mtime};
        if (entries)
            entries[*count - 1].bytes += 512 * at->fts_statp->st_blocks;
    }
    if (walk)
        fts_close(walk);
    return entries;
}

int64_t folders_size(const char *folder)
{
    size_t count = 0;
    int64_t bytes = 0;
    AUTO(free) struct entry *entries = list_entries((char *)folder, 1, &count);
    for (size_t i = 0; i < count; free(entries[i++].path))
        bytes += entries[i].bytes;
    return bytes;
}

bool folders_check_data_size(int64_t bytes, struct error *err)
{
    return (double)bytes <= settings.max_buffers * (1 << 20) ||
           FAIL(err, ERR_LIMIT, "a data file is larger than this daemon's limit of %.0f MiB (max-buffers)",
                settings.max_buffers);
}

bool folders_check_data_room(int64_t owner, int64_t bytes, struct error *err)
{
    AUTO(free) char *folder = folders_data_path(owner, "");
    return (double)folders_size(folder) + (double)bytes <= settings.max_data * (1 << 20) ||
           FAIL(err, ERR_LIMIT,
                "your data files would pass this daemon's limit of %.0f MiB (max-data): `hone forget` "
                "the results that you no longer need, and ask the administrator to run `hone gc`",
                settings.max_data);
}

bool folders_adopt_data(int64_t owner, const char *folder, struct error *err)
{
    size_t count = 0;
    AUTO(free) struct entry *files = list_entries((char *)folder, 1, &count);
    AUTO(free) char *home = folders_data_path(owner, "");
    bool ok = !count || folder_make(home, err);
    for (size_t i = 0; i < count; free(files[i++].path)) {
        AUTO(free) char *path = folders_data_path(owner, basename(files[i].path));
        ok = ok && (rename(files[i].path, path) == 0 || FAIL_ERRNO(err, path));
        /* However long the import took, it is spared for an hour from now. */
        folders_claim_data(owner, basename(path));
    }
    return ok;
}

static int newest_first(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return ORDER(b->used, a->used);
}

/* The cache folder may be one that holds other things too. */
static bool is_ours(const char *path)
{
    const char *name = basename(path);
    name += str_starts(name, "-1-"); /* OWNER_EVERYONE */
    size_t digits = strspn(name, "0123456789");
    return digits && name[digits] == '-' && hash_is_valid(name + digits + 1);
}

static void discard(struct collection *collection, const struct entry *entry)
{
    if (json_object_get(collection->keep, entry->path))
        return;
    folder_remove(entry->path);
    collection->freed += entry->bytes;
}

static void collect(void *argument)
{
    struct collection *collection = argument;
    size_t count = 0;
    AUTO(free) struct entry *caches = list_entries(settings.places.cache, 1, &count);
    if (count)
        qsort(caches, count, sizeof *caches, newest_first);
    int64_t total = 0;
    for (size_t i = 0; i < count; free(caches[i++].path))
        if (is_ours(caches[i].path) && (double)(total += caches[i].bytes) > collection->cache_bytes)
            discard(collection, &caches[i]);

    count = 0;
    AUTO(free) char *folder = path_join(settings.places.state, STORE_DATA_FOLDER);
    AUTO(free) struct entry *files = list_entries(folder, 2, &count);
    for (size_t i = 0; i < count; free(files[i++].path)) {
        struct hash hash; /* a draft's name goes on after it */
        snprintf(hash.hex, sizeof hash.hex, "%.32s", basename(files[i].path));
        if (hash_is_valid(hash.hex) && difftime(time(NULL), files[i].used) >= CLAIM_SECONDS)
            discard(collection, &files[i]);
    }
}

bool folders_collect(double cache_bytes, int64_t *freed, struct error *err)
{
    lock_take(&collecting);
    AUTO_JSON *needed = store_needed_data(db_reader(), err), *keep = json_copy(held);
    struct collection collection = {keep, cache_bytes};
    for (size_t i = 0; i < json_array_size(needed); i++) {
        const json_t *file = json_array_get(needed, i);
        AUTO(free) char *path = folders_data_path(json_get_int(file, "owner"), json_get_text(file, "hash"));
        json_object_set_new_nocheck(keep, path, json_true());
    }
    if (needed)
        fiber_offload(collect, &collection);
    lock_give(&collecting);
    *freed = collection.freed;
    return needed;
}
