/* The calls that come with data files. */
#include "client/core/client.h"

#include "common/base/clock.h"

enum { CHUNK_BYTES = 4 << 20 };

static bool upload(struct client *client, const struct data_file *file, double patience, struct error *err)
{
    size_t at = 0, size = file->bytes.size;
    do {
        struct buf chunk = {(char *)file->bytes.data + at, MIN(CHUNK_BYTES, size - at)};
        AUTO_MESSAGE reply = {0};
        json_t *parameters = JSON("{s:s, s:I, s:I}", "hash", file->hash.hex, "offset", (json_int_t)at, "size",
                                  (json_int_t)size);
        double deadline = clock_now() + patience;
        if (!client_send(client, "Upload", parameters, CALL_ATTACHMENTS, &chunk, deadline, err) ||
            !client_receive(client, &reply, NULL, deadline, err))
            return false;
        at += chunk.size;
    } while (at < size);
    return true;
}

bool client_call_with_data(struct client *client, const char *method, json_t *parameters,
                           const struct data_file *files, size_t file_count, double patience,
                           struct message *reply, struct error *err)
{
    AUTO_JSON *owned = parameters;
    if (!client_connect_or_start(client, err))
        return false;
    for (int tries = 0; tries < 2; tries++) {
        message_clear(reply);
        if (!client_call(client, method, json_incref(owned), 0, clock_now() + patience, reply, err))
            return false;
        const json_t *missing = json_object_get(reply->json, "missing");
        if (!json_array_size(missing))
            return true;
        AUTO_JSON *wanted = json_object();
        for (size_t i = 0; i < json_array_size(missing); i++)
            json_object_set_new(wanted, json_string_value(json_array_get(missing, i)), json_true());
        for (size_t i = 0; i < file_count; i++)
            if (json_object_del(wanted, files[i].hash.hex) == 0 && !upload(client, &files[i], patience, err))
                return false;
    }
    return FAIL(err, ERR_FAILED, "the daemon did not keep the data files");
}

/* A job's data files. */
struct data {
    json_t *hashes; /* by name */
    struct data_file *files;
    struct mapping *mapped; /* those that are not held in memory */
    size_t count, mapped_count;
};

static void data_clear(struct data *data)
{
    for (size_t i = 0; i < data->mapped_count; i++)
        file_unmap(&data->mapped[i]);
    free(data->mapped);
    free(data->files);
    json_decref(data->hashes);
}

static bool add_file(struct data *data, const struct outgoing *outgoing, const char *name, struct error *err)
{
    const json_t *held = json_object_get(outgoing->held, name);
    struct mapping bytes = {(const unsigned char *)json_string_value(held), json_string_length(held)};
    if (!held) {
        AUTO(free) char *path = path_join(outgoing->folder, name);
        if (!file_map(path, &bytes, err))
            return FAIL(err, ERR_BAD_JOB, "%s: a data file cannot be read: %s", outgoing->job->name,
                        err->message);
        PUSH(data->mapped, data->mapped_count) = bytes;
    }
    struct hash hash = hash_bytes(bytes.data, bytes.size);
    PUSH(data->files, data->count) = (struct data_file){hash, bytes};
    json_object_set_new(data->hashes, name, json_string(hash.hex));
    return true;
}

bool client_submit(struct client *client, const struct outgoing *outgoing, double patience, int64_t *id,
                   struct error *err)
{
    const struct job *job = outgoing->job;
    if (!job_key_is_complete(job, err))
        return FAIL_AT(err, "%s: cannot be tuned", job->name);
    SCOPED(data_clear) struct data data = {json_object()};
    AUTO_JSON *names = job_data_files(job);
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
        if (!add_file(&data, outgoing, json_object_iter_key(at), err))
            return false;
    json_t *parameters = JSON("{s:o, s:O, s:O, s:O, s:O, s:b}", "name", json_from_text(job->name), "job",
                              job->document, "files", job->files, "data", data.hashes, "settings",
                              outgoing->settings, "once", outgoing->once);
    AUTO_MESSAGE reply = {0};
    if (!client_call_with_data(client, "Submit", parameters, data.files, data.count, patience, &reply, err))
        return false;
    *id = json_get_int(reply.json, "id");
    return true;
}
