#include "daemon/server/bundle_file.h"

#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/wire/bundle.h"
#include "daemon/runtime/folders.h"
#include "daemon/server/forms.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define AGAIN "copy or export it again"

/* Hashes a range, and writes it to `copy` unless that is -1. What lies past the file's end is left out. */
static bool hash_range(struct json_file *file, int64_t at, int64_t end, int copy, struct hash *out,
                       struct error *err)
{
    AUTO(hasher_free) struct hasher *hasher = hasher_new();
    for (struct buf bytes = {.size = 1}; at < end && bytes.size; at += (int64_t)bytes.size) {
        if (!json_file_bytes(file, at, end - at, &bytes, err))
            return false;
        if (copy >= 0 && !fd_write(copy, bytes.data, bytes.size))
            return FAIL_ERRNO(err, "the daemon's copy");
        hasher_add(hasher, bytes.data, bytes.size);
    }
    *out = hasher_sum(hasher);
    return true;
}

static bool has_text_at(const struct json_file *file, int64_t at, const char *text)
{
    AUTO(free) char *found = str_dup(text);
    size_t length = strlen(text);
    return pread(file->fd, found, length, at) == (ssize_t)length && memcmp(found, text, length) == 0;
}

/* A tool that rewrites the JSON keeps the member, but not on a line of its own. */
static bool check_sum(struct json_file *file, int64_t start, int64_t end, const char *promised,
                      struct error *err)
{
    AUTO(free) char *line = str_format(BUNDLE_CHECKSUM_LINE, promised ? promised : "");
    end -= (int64_t)strlen(line);
    if (!has_text_at(file, end, line))
        return true;
    struct hash hash;
    return hash_range(file, start, end - has_text_at(file, end - 1, "\r"), -1, &hash, err) &&
           (str_eq(hash.hex, promised) ||
            FAIL(err, ERR_USAGE, "damaged, as it does not match its checksum: " AGAIN));
}

static bool check_version(const json_t *bundle, struct error *err)
{
    if (!str_eq(json_get_text(bundle, "format"), BUNDLE_FORMAT))
        return FAIL(err, ERR_USAGE, BUNDLE_IS_NONE);
    return json_get_int(bundle, "version") == BUNDLE_VERSION ||
           FAIL(err, ERR_USAGE,
                "the bundle has format version %lld, and this hone reads version %d: use the same "
                "version of hone on both hosts",
                (long long)json_get_int(bundle, "version"), BUNDLE_VERSION);
}

bool bundle_file_survey(struct json_file *file, struct bundle_layout *out, struct error *err)
{
    int64_t start = has_text_at(file, 0, BYTE_ORDER_MARK) ? (int64_t)strlen(BYTE_ORDER_MARK) : 0, at = start;
    struct long_list lists[] = {{"jobs"}, {"studies"}, {"data"}};
    AUTO_JSON *bundle = json_file_object(file, &at, lists, COUNT(lists), err);
    if (!bundle)
        return FAIL(err, err->code, "%s: " AGAIN, err->message);
    int next;
    if (!check_sum(file, start, at, json_get_text(bundle, "checksum"), err) || !check_version(bundle, err) ||
        !has_form(bundle, err, "{s:[], s:[], s:[]}", "jobs", "studies", "data") ||
        !json_file_peek(file, &at, &next, err))
        return false;
    if (next != EOF && next != '\0')
        return FAIL(err, ERR_USAGE, "something else follows the bundle, at byte %lld: " AGAIN, (long long)at);
    *out = (struct bundle_layout){lists[0], lists[1], lists[2], at};
    return true;
}

struct data_walk {
    struct json_file *file;
    int64_t owner;
    json_t *missing;
    const char *folder;
    int64_t contents_at; /* of the next data file */
};

static json_t *read_entry(struct json_file *file, int64_t *at, struct error *err)
{
    AUTO_JSON *entry = json_file_value(file, at, err);
    bool ok = entry && (hash_is_valid(json_get_text(entry, "hash")) || FAIL(err, ERR_USAGE, "needs a hash"));
    return ok ? TAKE(entry) : NULL;
}

static bool note_missing(void *context, int64_t *at, struct error *err)
{
    struct data_walk *walk = context;
    AUTO_JSON *entry = read_entry(walk->file, at, err);
    if (entry && !folders_claim_data(walk->owner, json_get_text(entry, "hash")))
        json_array_append(walk->missing, json_object_get(entry, "hash"));
    return entry;
}

bool bundle_file_missing(struct json_file *file, const struct bundle_layout *layout, int64_t owner,
                         json_t *missing, struct error *err)
{
    return json_file_each(file, &layout->data, note_missing, &(struct data_walk){file, owner, missing}, err);
}

static bool extract(void *context, int64_t *at, struct error *err)
{
    struct data_walk *walk = context;
    AUTO_JSON *entry = read_entry(walk->file, at, err);
    if (!entry)
        return false;
    const char *promised = json_get_text(entry, "hash");
    int64_t start = walk->contents_at, size = json_get_int(entry, "size");
    if (size < 0 || size > walk->file->size - start)
        return FAIL(err, ERR_USAGE, "a data file is cut short or damaged: " AGAIN);
    AUTO(free) char *path = path_join(walk->folder, promised);
    AUTO_FD copy = -1;
    if (!folders_claim_data(walk->owner, promised) && access(path, F_OK) < 0) {
        if (!folders_check_data_size(size, err))
            return false;
        copy = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        if (copy < 0)
            return FAIL_ERRNO(err, path);
    }
    struct hash hash;
    walk->contents_at += size;
    return hash_range(walk->file, start, start + size, copy, &hash, err) &&
           (str_eq(hash.hex, promised) || FAIL(err, ERR_USAGE, "a data file is damaged: " AGAIN)) &&
           (copy < 0 || fdatasync(copy) == 0 || FAIL_ERRNO(err, path));
}

bool bundle_file_extract(struct json_file *file, const struct bundle_layout *layout, int64_t owner,
                         const char *folder, struct error *err)
{
    struct data_walk walk = {file, owner, .folder = folder, .contents_at = layout->text_end + 1};
    return json_file_each(file, &layout->data, extract, &walk, err) &&
           (walk.contents_at >= file->size ||
            FAIL(err, ERR_USAGE, "something else follows the bundle, at byte %lld: " AGAIN,
                 (long long)walk.contents_at));
}
