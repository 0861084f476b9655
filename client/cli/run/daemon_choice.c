#include "client/cli/run/daemon_choice.h"

#include "client/cli/terminal.h"
#include "common/base/clock.h"
#include "common/wire/drivers.h"

#define LISTING_SECONDS 90.0

/* A shared daemon that does not answer is still the one to use, so that its failure is told. */
static void ask_shared_daemon(struct client *client, const char *target)
{
    AUTO_MESSAGE reply = {0};
    struct error ignored;
    if (!client_call(client, "Devices", json_object(), 0, clock_now() + LISTING_SECONDS, &reply, &ignored))
        return;
    const json_t *devices = json_object_get(reply.json, "devices");
    bool is_listed = false;
    for (size_t i = 0; i < json_array_size(devices); i++)
        is_listed |= str_eq(json_get_text(json_array_get(devices, i), "target"), target);
    driver_set_private(&client->places, target, !is_listed);
}

void client_choose_daemon(struct client *client, const char *target)
{
    static bool has_told;
    client_close(client);
    client_init(client);
    if (client->places.own)
        return;
    ask_shared_daemon(client, target);
    client_close(client);
    places_for_target(&client->places, target);
    if (client->places.own && !has_told)
        say(stderr,
            "hone: the shared daemon lacks this program's driver, so your own daemon is used; other commands "
            "reach it with HONE_SOCKET=%s\n",
            client->places.socket);
    has_told |= client->places.own;
}
