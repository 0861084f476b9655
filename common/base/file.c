#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void fd_close_at(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void error_set_errno(struct error *err, const char *path)
{
    error_set(err, errno == ENOENT || errno == ENOTDIR ? ERR_NOT_FOUND : ERR_FAILED, "%s: %m", path);
}

bool file_read(const char *path, size_t limit, struct buf *out, struct error *err)
{
    enum { STEP = 16384 };
    AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL_ERRNO(err, path);
    for (size_t total = 0; total <= limit;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buf_reserve(out, STEP), STEP));
        if (got < 0)
            return FAIL_ERRNO(err, path);
        if (got == 0)
            return true;
        buf_commit(out, got);
        total += got;
    }
    return FAIL(err, ERR_LIMIT, "%s: larger than the limit of %zu bytes", path, limit);
}

bool fd_write(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (wrote < 0)
            return false;
        done += wrote;
    }
    return true;
}

bool file_write(const char *path, const void *bytes, size_t size, struct error *err)
{
    AUTO(free) char *draft = str_format("%s.%d.tmp", path, gettid());
    AUTO_FD fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (fd >= 0 && fd_write(fd, bytes, size) && rename(draft, path) == 0)
        return true;
    error_set_errno(err, path);
    unlink(draft);
    return false;
}

bool file_map(const char *path, struct mapping *out, struct error *err)
{
    AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return FAIL_ERRNO(err, path);
    if (!S_ISREG(status.st_mode))
        return FAIL(err, ERR_FAILED, "%s: not a regular file", path);
    const void *data = status.st_size ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : "";
    if (data == MAP_FAILED)
        return FAIL_ERRNO(err, path);
    *out = (struct mapping){data, status.st_size};
    return true;
}

void file_unmap(struct mapping *mapping)
{
    if (mapping->size)
        munmap((void *)mapping->data, mapping->size);
    *mapping = (struct mapping){0};
}

bool folder_make(const char *path, struct error *err)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return true;
    if (errno != ENOENT || !strchr(path, '/'))
        return FAIL_ERRNO(err, path);
    AUTO(free) char *parent = path_folder(path);
    return folder_make(parent, err) && (mkdir(path, 0700) == 0 || errno == EEXIST || FAIL_ERRNO(err, path));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static int remove_within(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return place->level ? remove_entry(path, status, kind, place) : 0;
}

void folder_empty(const char *path)
{
    nftw(path, remove_within, 16, FTW_DEPTH | FTW_PHYS);
}

static int is_within(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)path, (void)status, (void)kind;
    return place->level;
}

bool folder_is_empty(const char *path)
{
    return nftw(path, is_within, 2, FTW_PHYS) <= 0;
}

char *path_join(const char *folder, const char *name)
{
    return name[0] == '/' ? str_dup(name) : str_format("%s/%s", folder, name);
}

char *path_folder(const char *path)
{
    AUTO(free) char *copy = str_dup(path);
    return str_dup(dirname(copy));
}
