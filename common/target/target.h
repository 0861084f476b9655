/* A device model with its driver. Identical cards are one target. */
#pragma once

#include "common/job/job.h"

enum { TARGET_MAX_DEVICES = 64, TARGET_TEXT = 256 };

struct target {
    struct hash hash; /* of the five strings and the compute units */
    char vendor[TARGET_TEXT], name[TARGET_TEXT];
    /* PoCL's driver version omits its LLVM's, which the platform version has. */
    char platform_version[TARGET_TEXT], device_version[TARGET_TEXT], driver_version[TARGET_TEXT];
    bool is_gpu, is_cpu, takes_spirv;
    bool is_borrowed; /* only a program's own driver has it: see common/wire/drivers.h */
    uint64_t limits[LIMIT_COUNT];
};

static inline bool target_is_pocl(const struct target *target)
{
    return strstr(target->platform_version, "PoCL");
}

/* PoCL's version may name CUDA too, as one of its back ends. */
static inline bool target_is_nvidia(const struct target *target)
{
    return strstr(target->platform_version, "CUDA") && !target_is_pocl(target);
}

/* What the target's driver adds to each build under the environment. The caller frees. */
char *target_added_flags(const struct target *target, const json_t *environment);
/* The options that the target's compiler ends up with: these and the added ones, less the -I folders, whose
 * files an assembled source has written in. The caller frees. */
char *target_compiler_options(const struct target *target, const char *options, const json_t *environment);

/* Sets `hash` from the other fields. */
void target_seal(struct target *target);

json_t *target_to_json(const struct target *target);
void target_from_json(const json_t *json, struct target *out);

/* Which of the devices a selector names, as a bit for each. The selector is a comma-separated list of
 * indexes, "gpu", "cpu", "all", targets' hashes and parts of names. NULL means every GPU, or
 * else everything. A borrowed device goes only by its index or hash, unless there is no other. */
bool targets_select(const struct target *devices, size_t count, const char *selector, uint64_t *out,
                    struct error *err);
