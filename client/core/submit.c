#include "client/core/client.h"

#include "common/base/clock.h"
#include "common/base/file.h"

enum { CHUNK_BYTES = 4 << 20 };

/* Where a job's data files are. */
struct origin {
    const struct job *job;
    const char *folder;
    const json_t *held;
};

/* `*bytes` lasts as long as `*file`, which stays empty for data that is held in memory. */
static bool map_data(const struct origin *origin, const char *name, struct mapping *file,
                     struct mapping *bytes, struct error *err)
{
    const json_t *held = json_object_get(origin->held, name);
    AUTO(free) char *path = path_join(origin->folder, name);
    if (!held && !file_map(path, file, err))
        return FAIL(err, ERR_BAD_JOB, "%s: a data file cannot be read: %s", origin->job->name, err->message);
    *bytes = held ? (struct mapping){(const unsigned char *)json_string_value(held), json_string_length(held)}
                  : *file;
    return true;
}

static bool hash_fill(const struct origin *origin, const struct fill *fill, json_t *data, struct error *err)
{
    AUTO_MAPPING file = {0};
    struct mapping bytes;
    if (fill->kind != FILL_FILE || json_object_get(data, fill->file))
        return true;
    if (!map_data(origin, fill->file, &file, &bytes, err))
        return false;
    json_object_set_new(data, fill->file, json_string(hash_bytes(bytes.data, bytes.size).hex));
    return true;
}

bool client_upload(struct client *client, const struct mapping *file, const char *hash, double patience,
                   struct error *err)
{
    size_t at = 0;
    do {
        struct buf chunk = {(char *)file->data + at, MIN(CHUNK_BYTES, file->size - at)};
        AUTO_MESSAGE reply = {0};
        json_t *parameters =
            JSON("{s:s, s:I, s:I}", "hash", hash, "offset", (json_int_t)at, "size", (json_int_t)file->size);
        double deadline = clock_now() + patience;
        if (!client_send(client, "Upload", parameters, CALL_ATTACHMENTS, &chunk, deadline, err) ||
            !client_receive(client, &reply, NULL, deadline, err))
            return false;
        at += chunk.size;
    } while (at < file->size);
    return true;
}

static bool upload_missing(struct client *client, const struct origin *origin, json_t *data,
                           const json_t *missing, double patience, struct error *err)
{
    AUTO_JSON *wanted = json_object();
    for (size_t i = 0; i < json_array_size(missing); i++)
        json_object_set_new(wanted, json_string_value(json_array_get(missing, i)), json_true());
    const char *name;
    json_t *hash;
    json_object_foreach (data, name, hash) {
        AUTO_MAPPING file = {0};
        struct mapping bytes;
        if (json_object_del(wanted, json_string_value(hash)) == 0 &&
            !(map_data(origin, name, &file, &bytes, err) &&
              client_upload(client, &bytes, json_string_value(hash), patience, err)))
            return false;
    }
    return true;
}

bool client_submit(struct client *client, const struct job *job, const char *folder, json_t *settings,
                   bool once, double patience, int64_t *id, struct error *err)
{
    return client_submit_held(client, job, folder, NULL, settings, once, patience, id, err);
}

bool client_submit_held(struct client *client, const struct job *job, const char *folder, const json_t *held,
                        json_t *settings, bool once, double patience, int64_t *id, struct error *err)
{
    struct origin origin = {job, folder, held};
    AUTO_JSON *data = json_object();
    for (size_t i = 0; i < job->arg_count; i++)
        if (!hash_fill(&origin, &job->args[i].fill, data, err) ||
            !hash_fill(&origin, &job->args[i].expect, data, err))
            return false;
    if (!client_connect_or_start(client, err))
        return false;
    for (int tries = 0; tries < 2; tries++) {
        AUTO_MESSAGE reply = {0};
        json_t *parameters =
            JSON("{s:o, s:O, s:O, s:O, s:O, s:b}", "name", json_from_text(job->name), "job", job->document,
                 "files", job->files, "data", data, "settings", settings, "once", once);
        if (!client_call(client, "Submit", parameters, 0, clock_now() + patience, &reply, err))
            return false;
        if (json_get_int(reply.json, "id")) {
            *id = json_get_int(reply.json, "id");
            return true;
        }
        if (!upload_missing(client, &origin, data, json_object_get(reply.json, "missing"), patience, err))
            return false;
    }
    return FAIL(err, ERR_FAILED, "the daemon did not keep the job's data files");
}
