/* A variant's source holds every kernel of its program, and so is fetched only if its binary will not do. */
#include "client/core/build.h"
#include "client/core/client.h"
#include "client/core/tuned.h"
#include "common/base/text.h"
#include "common/wire/drivers.h"

/* `part` is "source" or "binary". The text lasts as long as `reply`. */
static const char *fetch(const struct tuned_variant *variant, const char *part, double deadline,
                         struct message *reply, struct error *err)
{
    AUTO_CLIENT client;
    client_init(&client);
    places_for_target(&client.places, variant->result->target.hex);
    if (!client_call(&client, "Show", JSON("{s:I, s:b}", "id", (json_int_t)variant->result->id, part, true),
                     0, deadline, reply, err))
        return NULL;
    const json_t *variants = json_object_get(json_object_get(reply->json, "result"), "variants");
    const char *text = json_get_text(json_array_get(variants, variant->rank), part);
    if (!text)
        error_set(err, ERR_NOT_FOUND, "result %lld lacks its variant's %s", (long long)variant->result->id,
                  part);
    return text;
}

static cl_kernel load_binary(const struct tuned_variant *variant, const char *name, cl_context context,
                             cl_device_id device, double deadline, struct error *err)
{
    AUTO_BUF fetched = {0};
    if (variant->checksum && !variant->binary.size) {
        AUTO_MESSAGE reply = {0};
        const char *hex = fetch(variant, "binary", deadline, &reply, err);
        text_from_hex(hex ? hex : "", &fetched);
    }
    return build_from_binary(fetched.size ? &fetched : &variant->binary, variant->checksum,
                             variant->load_options, name, context, device, err);
}

cl_kernel tuned_build(const struct tuned_variant *variant, const char *name, const char *source,
                      cl_context context, cl_device_id device, double deadline, struct error *err)
{
    cl_kernel kernel = load_binary(variant, name, context, device, deadline, err);
    if (kernel)
        return kernel;
    AUTO_MESSAGE reply = {0};
    if (variant->has_source)
        source = variant->source ? variant->source : fetch(variant, "source", deadline, &reply, err);
    if (!source)
        return NULL;
    return build_kernel(&(struct ocl_source){source, .options = variant->options}, name, context, device,
                        err);
}
