/* Files and folders. Errors read "PATH: cause"; a missing file is ERR_NOT_FOUND. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

#include <sys/stat.h>

/* `AUTO_FD fd = open(...)` closes at the end of the scope. */
void fd_close_at(int *fd);
#define AUTO_FD SCOPED(fd_close_at) int

/* Fails with errno's text for `path`. */
#define FAIL_ERRNO(err, path) (error_set_errno(err, path), false)
void error_set_errno(struct error *err, const char *path);

/* Appends the file to `out`. More than `limit` bytes is ERR_LIMIT. */
bool file_read(const char *path, size_t limit, struct buf *out, struct error *err);
/* Replaces the file in one step, so that a failure leaves the old one. */
bool file_write(const char *path, const void *bytes, size_t size, struct error *err);
bool fd_write(int fd, const void *bytes, size_t size);

static inline bool file_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A whole regular file, mapped read-only. */
struct mapping {
    const unsigned char *data;
    size_t size;
};
bool file_map(const char *path, struct mapping *out, struct error *err);
void file_unmap(struct mapping *mapping);
#define AUTO_MAPPING SCOPED(file_unmap) struct mapping

/* Makes the folder and any missing parents, private to this user. */
bool folder_make(const char *path, struct error *err);
/* Removes a file or a whole folder as far as it can, never following links. */
void folder_remove(const char *path);
/* The same, but the folder itself stays. */
void folder_empty(const char *path);
bool folder_is_empty(const char *path);

/* The caller frees both. path_join returns `name` itself if that is absolute. */
char *path_join(const char *folder, const char *name);
char *path_folder(const char *path);
