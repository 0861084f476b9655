#include "common/facts/facts.h"

static struct arg_facts read_arg(const json_t *json)
{
    static const char *const kinds[] = {[ARG_VALUE] = "value",
                                        [ARG_BUFFER] = "buffer",
                                        [ARG_LOCAL] = "local",
                                        [ARG_IMAGE] = "image",
                                        [ARG_SAMPLER] = "sampler"};
    const char *name = json_get_text(json, "name"), *declared = json_get_text(json, "declared");
    struct arg_facts arg = {.name = name ? name : "",
                            .declared = declared ? declared : "",
                            .is_unsupported = true,
                            .type = json_object_get(json, "type"),
                            .size = json_get_int(json, "size"),
                            .uses = json_get_int(json, "uses"),
                            .published = json_get_text(json, "published"),
                            .rounds = json_get_text(json, "rounds")};
    for (size_t kind = 0; kind < COUNT(kinds); kind++) {
        if (str_eq(kinds[kind], json_get_text(json, "kind"))) {
            arg.kind = kind;
            arg.is_unsupported = false;
        }
    }
    return arg;
}

struct facts *facts_from_json(json_t *json)
{
    const json_t *listed = json_object_get(json, "args");
    size_t count = json_array_size(listed);
    struct arg_facts *args = NEW_ARRAY(struct arg_facts, count);
    for (size_t i = 0; i < count; i++)
        args[i] = read_arg(json_array_get(listed, i));
    struct facts *facts = NEW(struct facts);
    *facts = (struct facts){args,
                            count,
                            json_get_text(json, "sees_group"),
                            json_get_text(json, "shares_state"),
                            json_get_bool(json, "silent"),
                            json_get_bool(json, "depends_on_order"),
                            json_incref(json)};
    return facts;
}

void facts_free(struct facts *facts)
{
    if (!facts)
        return;
    free((void *)facts->args);
    json_decref(facts->json);
    free(facts);
}
