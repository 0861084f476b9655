/* Asking for a kernel's results, and reading the answer. */
#include "client/core/tuned.h"

#include "client/core/client.h"
#include "common/store/packed.h"
#include "common/variant/config.h"
#include "common/wire/drivers.h"

#include <math.h>

static bool read_variant(struct tuned_kernel *kernel, const struct tuned_result *result, const json_t *json,
                         struct tuned_variant *out)
{
    struct guard_terms terms = {{result->args, result->arg_count},
                                json_object_get(json, "assumptions"),
                                json_object_get(json, "overrides")};
    bool any_size = json_get_bool(json, "any_size");
    if (!any_size) {
        struct fixed_launch *original = ARENA_ARRAY(&kernel->arena, struct fixed_launch, 1);
        if (!fixed_launch_from_json(&kernel->arena, json_object_get(json, "original"), terms.args, original))
            return false;
        terms.problem = &result->problem;
        terms.original = original;
    }
    struct error ignored;
    *out =
        (struct tuned_variant){.result = result,
                               .rank = json_get_int(json, "rank"),
                               .any_size = any_size,
                               .bits = bits_from_name(json_get_text(json, "bits")),
                               .guard = guard_new(&kernel->arena, &terms, &ignored),
                               .options = json_get_text(json, "options"),
                               .load_options = json_get_text(json, "load_options"),
                               .source = json_get_text(json, "source"),
                               .checksum = json_get_text(json, "checksum"),
                               .has_source = json_get_bool(json, "has_source"),
                               .binary = packed_slice(json_object_get(json, "binary_at"), &kernel->attached)};
    return out->guard && out->options && out->load_options && out->rank < RESULT_MAX_VARIANTS;
}

static bool read_result(struct tuned_kernel *kernel, const json_t *json, struct tuned_result *result)
{
    struct kernel_args args;
    const json_t *variants = json_object_get(json, "variants");
    if (json_array_size(variants) > RESULT_MAX_VARIANTS ||
        !kernel_args_from_json(&kernel->arena, json_object_get(json, "args"), &args))
        return false;
    *result = (struct tuned_result){.id = json_get_int(json, "id"),
                                    .baseline_ms = json_get_number(json, "baseline_ms"),
                                    .speedup = json_get_number(json, "speedup"),
                                    .unfinished = json_get_bool(json, "unfinished"),
                                    .is_silent = json_get_bool(json, "silent"),
                                    .exact = json_get_bool(json, "exact"),
                                    .relative_tolerance = json_get_number_or_nan(json, "relative_tolerance"),
                                    .absolute_tolerance = json_get_number_or_nan(json, "absolute_tolerance"),
                                    .needs_tolerance = json_get_number(json, "tolerance") > 0,
                                    .args = args.at,
                                    .arg_count = args.count,
                                    .variant_count = json_array_size(variants)};
    if (!fixed_launch_from_json(&kernel->arena, json_object_get(json, "problem"), args, &result->problem) ||
        !ranking_from_json(&kernel->arena, json, args, &result->ranking))
        return false;
    result->range = result->problem.range;
    for (size_t i = 0; i < result->variant_count; i++)
        if (!read_variant(kernel, result, json_array_get(variants, i), &result->variants[i]))
            return false;
    return true;
}

struct tuned_kernel *tuned_read(struct message *reply)
{
    struct tuned_kernel *kernel = NEW(struct tuned_kernel);
    kernel->reply = reply->json;
    kernel->attached = reply->attached;
    *reply = (struct message){0};
    json_t *memo = json_object_get(kernel->reply, "memo");
    kernel->memo = json_is_object(memo) ? memo : NULL;
    kernel->has_more = json_get_bool(kernel->reply, "more");
    const json_t *results = json_object_get(kernel->reply, "results");
    for (size_t i = 0; i < MIN(json_array_size(results), TUNED_MAX_RESULTS); i++)
        if (read_result(kernel, json_array_get(results, i), &kernel->results[kernel->result_count]))
            kernel->result_count++;
    return kernel;
}

json_t *tuned_parameters(const struct tuned_question *question)
{
    json_t *limits = json_object();
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        json_object_set_new(limits, device_limit_names[i],
                            json_integer((json_int_t)question->target->limits[i]));
    const struct range *range = question->range;
    return JSON("{s:s, s:s, s:o, s:f, s:o*}", "key", question->key.hex, "target", question->target->hash.hex,
                "limits", limits, "tolerance", question->tolerance, "global",
                range ? sizes_to_json(range->global, range->dims) : NULL);
}

struct tuned_kernel *tuned_ask(const struct tuned_question *question, double deadline, struct error *err)
{
    AUTO_CLIENT client;
    client_init(&client);
    places_for_target(&client.places, question->target->hash.hex);
    AUTO_MESSAGE reply = {0};
    if (!client_call(&client, "Variants", tuned_parameters(question),
                     question->no_binaries ? 0 : CALL_ATTACHMENTS, deadline, &reply, err))
        return NULL;
    struct tuned_kernel *kernel = tuned_read(&reply);
    for (size_t i = 0; i < kernel->result_count; i++)
        kernel->results[i].target = question->target->hash;
    return kernel;
}

void tuned_free(struct tuned_kernel *kernel)
{
    if (!kernel)
        return;
    arena_clear(&kernel->arena);
    buf_clear(&kernel->attached);
    json_decref(kernel->reply);
    free(kernel);
}
