#include "common/target/target.h"

#include "common/base/text.h"
#include "common/source/environment.h"
#include "common/source/flags.h"

#include <stdio.h>

static const struct {
    const char *key;
    size_t offset;
} texts[] = {
    {"vendor", offsetof(struct target, vendor)},
    {"device", offsetof(struct target, name)},
    {"platform_version", offsetof(struct target, platform_version)},
    {"device_version", offsetof(struct target, device_version)},
    {"driver", offsetof(struct target, driver_version)},
};

char *target_added_flags(const struct target *target, const json_t *environment)
{
    AUTO(free) char *driver = str_format("%s %s", target->platform_version, target->device_version);
    return environment_flags(environment, driver);
}

char *target_compiler_options(const struct target *target, const char *options, const json_t *environment)
{
    AUTO(free) char *added = target_added_flags(target, environment);
    AUTO_JSON *folders = json_array();
    AUTO_BUF all = {0};
    buf_puts(&all, options);
    flags_split_folders(added, folders, &all);
    return str_dup(buf_text(&all));
}

void target_seal(struct target *target)
{
    AUTO_BUF identity = {0};
    for (size_t i = 0; i < COUNT(texts); i++)
        buf_printf(&identity, "%s\n", text_repair((char *)target + texts[i].offset));
    buf_printf(&identity, "%llu", (unsigned long long)target->limits[LIMIT_COMPUTE_UNITS]);
    target->hash = hash_bytes(identity.data, identity.size);
}

json_t *target_to_json(const struct target *target)
{
    const char *type = target->is_gpu ? "gpu" : target->is_cpu ? "cpu" : "other";
    json_t *json =
        JSON("{s:s, s:s, s:b}", "target", target->hash.hex, "type", type, "spirv", target->takes_spirv);
    for (size_t i = 0; i < COUNT(texts); i++)
        json_object_set_new(json, texts[i].key, json_string((const char *)target + texts[i].offset));
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        json_object_set_new(json, device_limit_names[i], json_integer((json_int_t)target->limits[i]));
    if (target->is_borrowed)
        json_object_set_new(json, "borrowed", json_true());
    return json;
}

void target_from_json(const json_t *json, struct target *out)
{
    *out = (struct target){
        .is_gpu = str_eq(json_get_text(json, "type"), "gpu"),
        .is_cpu = str_eq(json_get_text(json, "type"), "cpu"),
        .takes_spirv = json_get_bool(json, "spirv"),
        .is_borrowed = json_get_bool(json, "borrowed"),
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        const char *text = json_get_text(json, texts[i].key);
        snprintf((char *)out + texts[i].offset, TARGET_TEXT, "%s", text ? text : "");
    }
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        out->limits[i] = json_get_int(json, device_limit_names[i]);
    target_seal(out);
}

static bool is_index(const char *word)
{
    return strspn(word, "0123456789") == strlen(word) && strlen(word) <= 2;
}

static bool is_the_one(const struct target *device, size_t index, const char *word)
{
    return is_index(word) ? strtoul(word, NULL, 10) == index : str_eq(word, device->hash.hex);
}

static bool is_named(const struct target *device, size_t index, const char *word)
{
    if (strcasecmp(word, "all") == 0 || is_the_one(device, index, word))
        return true;
    if (strcasecmp(word, "gpu") == 0)
        return device->is_gpu;
    if (strcasecmp(word, "cpu") == 0)
        return device->is_cpu;
    /* ROCm names a GPU by its instruction set, and spells its maker out. */
    if (strcasecmp(word, "amd") == 0 && strcasestr(device->vendor, "Advanced Micro Devices"))
        return true;
    return !is_index(word) && (strcasestr(device->name, word) || strcasestr(device->vendor, word));
}

static uint64_t all_named(const struct target *devices, size_t count, const char *word)
{
    uint64_t named = 0;
    for (size_t i = 0; i < count; i++)
        if (!devices[i].is_borrowed || devices[0].is_borrowed || is_the_one(&devices[i], i, word))
            named |= (uint64_t)is_named(&devices[i], i, word) << i;
    return named;
}

bool targets_select(const struct target *devices, size_t count, const char *selector, uint64_t *out,
                    struct error *err)
{
    if (!count)
        return FAIL(err, ERR_DEVICE,
                    "no OpenCL device was found: install the GPU's driver, or pocl-opencl-icd for the CPU");
    AUTO(free) char *words = str_dup(selector ? selector : "");
    uint64_t chosen = 0;
    for (char *rest, *word = strtok_r(words, ",", &rest); word; word = strtok_r(NULL, ",", &rest)) {
        uint64_t named = all_named(devices, count, word);
        if (!named) {
            AUTO_BUF known = {0};
            for (size_t i = 0; i < count; i++)
                buf_printf(&known, "%s%zu: %s", i ? ", " : "", i, devices[i].name);
            return FAIL(err, ERR_USAGE, "no device matches \"%s\" (%s)%s", word, known.data,
                        hash_is_valid(word)
                            ? ": the daemon cannot load that target's driver, and its log may say why"
                            : "");
        }
        chosen |= named;
    }
    if (!chosen)
        chosen = all_named(devices, count, "gpu");
    *out = chosen ? chosen : all_named(devices, count, "all");
    return true;
}
