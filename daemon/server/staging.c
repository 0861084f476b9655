#include "daemon/server/staging.h"

#include "common/base/file.h"
#include "daemon/runtime/settings.h"

#include <assert.h>
#include <dirent.h>
#include <fcntl.h>

#define FOLDER_PREFIX "hone.db-import-"

/* A bundle counts for at least the blocks of its two files. */
enum { LONGEST_NAME = 4096, BUNDLE_OVERHEAD = 2 * 4096 };

char *staging_path(const struct staging *staging, const char *name)
{
    assert(staging->folder);
    return path_join(staging->folder, name);
}

char *staging_bundle_path(const struct staging *staging, size_t index)
{
    return str_format("%s/bundle-%zu", staging->folder, index);
}

static char *name_path(const struct staging *staging, size_t index)
{
    return str_format("%s/name-%zu", staging->folder, index);
}

char *staging_bundle_name(const struct staging *staging, size_t index)
{
    AUTO(free) char *path = name_path(staging, index);
    AUTO_BUF name = {0};
    struct error ignored;
    file_read(path, LONGEST_NAME, &name, &ignored);
    return buf_take(&name);
}

static bool start_bundle(struct staging *staging, const char *name, struct error *err)
{
    if (!staging->folder) {
        AUTO(free) char *folder = path_join(settings.places.state, FOLDER_PREFIX "XXXXXX");
        if (!mkdtemp(folder))
            return FAIL_ERRNO(err, folder);
        staging->folder = TAKE(folder);
    }
    AUTO(free) char *path = name_path(staging, staging->bundle_count++);
    return file_write(path, name, strnlen(name, LONGEST_NAME), err);
}

static bool append(const struct staging *staging, const struct buf *bytes, struct error *err)
{
    if (!staging->bundle_count)
        return FAIL(err, ERR_USAGE, "a bundle's first part needs a name");
    AUTO(free) char *path = staging_bundle_path(staging, staging->bundle_count - 1);
    AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    return (fd >= 0 && fd_write(fd, bytes->data, bytes->size)) || FAIL_ERRNO(err, path);
}

struct part {
    struct staging *staging;
    const char *name;
    const struct buf *bytes;
    struct error *err;
    bool ok;
};

static void write_part(void *argument)
{
    struct part *part = argument;
    part->ok = (!part->name || start_bundle(part->staging, part->name, part->err)) &&
               append(part->staging, part->bytes, part->err);
}

bool staging_add(struct staging *staging, struct caller *caller, const char *name, const struct buf *bytes,
                 struct error *err)
{
    int64_t more = (int64_t)bytes->size + (name ? BUNDLE_OVERHEAD : 0);
    staging->caller = caller;
    staging->bytes += more;
    caller->staged_bytes += more;
    struct part part = {staging, name, bytes, err};
    if ((double)caller->staged_bytes > settings.max_data * (1 << 20)) {
        error_set(err, ERR_LIMIT,
                  "the bundles together are larger than this daemon's limit of %.0f MiB (max-data)",
                  settings.max_data);
    } else {
        lock_take(&caller->pool);
        fiber_offload(write_part, &part);
        lock_give(&caller->pool);
    }
    if (!part.ok)
        staging_clear(staging);
    return part.ok;
}

static void remove_now(void *folder)
{
    folder_remove(folder);
}

void staging_clear(struct staging *staging)
{
    if (staging->folder)
        fiber_offload(remove_now, staging->folder);
    if (staging->caller)
        staging->caller->staged_bytes -= staging->bytes;
    free(staging->folder);
    *staging = (struct staging){0};
}

void staging_sweep(void)
{
    DIR *state = opendir(settings.places.state);
    if (!state)
        return;
    for (const struct dirent *entry; (entry = readdir(state));) {
        AUTO(free) char *path = path_join(settings.places.state, entry->d_name);
        if (str_starts(entry->d_name, FOLDER_PREFIX))
            folder_remove(path);
    }
    closedir(state);
}
