/* Data files arrive in chunks, and take their place only once the whole has the promised hash. */
#include "common/base/file.h"
#include "common/base/hash.h"
#include "daemon/runtime/folders.h"
#include "daemon/server/methods.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct chunk {
    int64_t owner;
    const char *hash, *path;
    json_int_t offset, size;
    const struct buf *bytes;
    struct error *err;
    bool ok;
};

static bool finish(const struct chunk *chunk, const char *draft, int fd, struct error *err)
{
    AUTO_MAPPING whole = {0};
    if (ftruncate(fd, chunk->size) < 0 || fdatasync(fd) < 0)
        return FAIL_ERRNO(err, draft);
    if (!file_map(draft, &whole, err))
        return false;
    if (!str_eq(hash_bytes(whole.data, whole.size).hex, chunk->hash))
        return FAIL(err, ERR_FAILED, "a data file changed while it was being sent: submit the job again");
    return rename(draft, chunk->path) == 0 || FAIL_ERRNO(err, chunk->path);
}

static bool check_room(const struct chunk *chunk, int fd, struct error *err)
{
    struct stat draft;
    /* With gaps, a few bytes could have the daemon hash a huge file. */
    if (fstat(fd, &draft) < 0 || chunk->offset > draft.st_size)
        return FAIL(err, ERR_USAGE, "a data file's chunks must come in order: submit the job again");
    return folders_check_data_room(chunk->owner, MAX(chunk->size - draft.st_size, 0), err);
}

static bool write_chunk(const struct chunk *chunk, struct error *err)
{
    /* Another process of this user may be sending it too: both write the same bytes to the same draft. */
    if (access(chunk->path, F_OK) == 0)
        return true;
    AUTO(free) char *folder = path_folder(chunk->path), *draft = str_format("%s.part", chunk->path);
    if (!folder_make(folder, err))
        return false;
    AUTO_FD fd = open(draft, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool ok =
        (fd >= 0 || FAIL_ERRNO(err, draft)) && check_room(chunk, fd, err) &&
        ((lseek(fd, chunk->offset, SEEK_SET) >= 0 && fd_write(fd, chunk->bytes->data, chunk->bytes->size)) ||
         FAIL_ERRNO(err, draft)) &&
        (chunk->offset + (json_int_t)chunk->bytes->size < chunk->size || finish(chunk, draft, fd, err));
    if (!ok)
        unlink(draft);
    return ok;
}

static void write_now(void *argument)
{
    struct chunk *chunk = argument;
    chunk->ok = write_chunk(chunk, chunk->err);
}

static bool upload(const struct call *call, struct error *err)
{
    struct chunk chunk = {call->peer->uid, .bytes = call->attached, .err = err};
    if (!call_read(call, err, "{s:s, s:I, s:I}", "hash", &chunk.hash, "offset", &chunk.offset, "size",
                   &chunk.size))
        return false;
    if (!hash_is_valid(chunk.hash) || chunk.offset < 0 || chunk.offset > chunk.size ||
        (json_int_t)chunk.bytes->size > chunk.size - chunk.offset)
        return FAIL(err, ERR_USAGE, "a chunk needs a hash, and must lie within the file's size");
    if (!folders_check_data_size(chunk.size, err))
        return false;
    AUTO(free) char *path = folders_data_path(call->peer->uid, chunk.hash);
    chunk.path = path;
    /* The lock also keeps a draft from being cut short while it is mapped. */
    lock_take(&call->peer->caller->pool);
    fiber_offload(write_now, &chunk);
    lock_give(&call->peer->caller->pool);
    return chunk.ok;
}

json_t *method_upload(const struct call *call, struct error *err)
{
    return upload(call, err) ? json_object() : NULL;
}
