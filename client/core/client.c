#include "client/core/client.h"

#include "common/base/clock.h"
#include "common/store/queries.h"

#include <math.h>
#include <unistd.h>

enum { ENVELOPE_BYTES = 128 };

void client_init(struct client *client)
{
    places_for_client(&client->places);
    client->link = (struct link){-1, LINK_MAX_MESSAGE};
    client->store = NULL;
}

void client_close(struct client *client)
{
    link_close(&client->link);
    store_close(TAKE(client->store));
}

bool client_connect(struct client *client, double deadline, struct error *err)
{
    if (client->link.fd < 0)
        client->link.fd = socket_connect(client->places.socket, deadline, err);
    return client->link.fd >= 0;
}

static bool drop_connection(struct client *client, struct error *err)
{
    link_close(&client->link);
    return FAIL_AT(err, "the daemon at %s", client->places.socket);
}

static bool send_text(struct client *client, const char *method, const struct buf *parameters, int flags,
                      const struct buf *attached, double deadline, struct error *err)
{
    AUTO_BUF call = {0};
    buf_reserve(&call, parameters->size + ENVELOPE_BYTES);
    buf_puts(&call, "{\"method\":\"" INTERFACE ".");
    buf_puts(&call, method);
    buf_puts(&call, "\",\"parameters\":");
    buf_add(&call, parameters->data, parameters->size);
    buf_puts(&call, flags & CALL_MORE ? ",\"more\":true" : "");
    buf_puts(&call, flags & CALL_ATTACHMENTS ? ",\"upgrade\":true" : "");
    if (attached)
        buf_printf(&call, ",\"attached\":%zu", attached->size);
    buf_add(&call, "}", sizeof "}");
    if (link_send_pair(&client->link, &call, attached ? attached : &(struct buf){0}, deadline, err))
        return true;
    /* A daemon that refuses says why before it hangs up. */
    AUTO_MESSAGE refusal = {0};
    struct error ignored;
    if (link_receive(&client->link, &refusal, 0, &ignored))
        reply_unwrap(&refusal, err);
    return drop_connection(client, err);
}

/* Takes `parameters`. */
static struct buf text_of(json_t *parameters)
{
    AUTO_JSON *owned = parameters;
    struct buf text = {0};
    json_append(&text, owned);
    return text;
}

bool client_send(struct client *client, const char *method, json_t *parameters, int flags,
                 const struct buf *attached, double deadline, struct error *err)
{
    AUTO_BUF text = text_of(parameters);
    return send_text(client, method, &text, flags, attached, deadline, err);
}

bool client_receive(struct client *client, struct message *reply, bool *more, double deadline,
                    struct error *err)
{
    if (!link_receive(&client->link, reply, deadline, err))
        return drop_connection(client, err);
    if (more)
        *more = json_get_bool(reply->json, "continues");
    return reply_unwrap(reply, err);
}

static bool answer_locally(struct client *client, query_answer *answer, const json_t *parameters, int flags,
                           double deadline, struct message *reply, struct error *err)
{
    if (!client->store) {
        AUTO(free) char *path = places_database(&client->places);
        client->store = store_open_reader(path, fmin(fmax(deadline - clock_now(), 0), 60), err);
        if (!client->store && err->code == ERR_NOT_FOUND)
            client->store = store_open_empty(err);
    }
    struct query query = {client->store, geteuid(), parameters,
                          flags & CALL_ATTACHMENTS ? &reply->attached : NULL};
    return client->store && (reply->json = query_run(answer, &query, err));
}

/* Someone who wonders why nothing is served should learn that nothing is being tuned either. */
static void tell_of_no_daemon(const json_t *answers)
{
    for (size_t i = 0; i < json_array_size(answers); i++) {
        json_t *answer = json_array_get(answers, i);
        if (!str_eq(json_get_text(answer, "match"), "exact") && json_get_text(answer, "reason"))
            json_object_set_new(answer, "reason",
                                JSON("s+", json_get_text(answer, "reason"), "; no daemon is running"));
    }
}

bool client_call_text(struct client *client, const char *method, const struct buf *parameters, int flags,
                      double deadline, struct message *reply, struct error *err)
{
    if (client_connect(client, deadline, err) &&
        send_text(client, method, parameters, flags, NULL, deadline, err) &&
        client_receive(client, reply, NULL, deadline, err))
        return true;
    /* A daemon that hung up, as one does that is just stopping, is as good as none. */
    query_answer *answer = err->code == ERR_NO_DAEMON && client->places.own ? query_find(method) : NULL;
    if (!answer)
        return false;
    message_clear(reply);
    AUTO_JSON *parsed = mem_must(json_loadb(parameters->data, parameters->size, 0, NULL));
    bool answered = answer_locally(client, answer, parsed, flags, deadline, reply, err);
    if (answer == query_lookup && answered)
        tell_of_no_daemon(json_object_get(reply->json, "answers"));
    else if (answer == query_lookup)
        error_prefix(err, "no daemon is running, and its database cannot be read");
    return answered;
}

bool client_call(struct client *client, const char *method, json_t *parameters, int flags, double deadline,
                 struct message *reply, struct error *err)
{
    AUTO_BUF text = text_of(parameters);
    return client_call_text(client, method, &text, flags, deadline, reply, err);
}
