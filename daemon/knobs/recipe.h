/* From a config to a variant: what to build, how to launch it, and what it assumes. Pure. */
#pragma once

#include "daemon/knobs/knobs.h"

struct recipe {
    const char *kernel;
    char *text; /* NULL for the job's own source or module */
    char *options;
    json_t *constants; /* for SPIR-V only */
    bool inspect;      /* ask for the signature instead of the binary */
};
void recipe_clear(struct recipe *recipe);
#define AUTO_RECIPE SCOPED(recipe_clear) struct recipe

/* The source as it is, with the parameters of `scope`. A parameter that the source never names is left at its
 * baseline, so that configs which differ only in launch sizes share a build. */
bool recipe_unedited(const struct job *job, const struct scope *scope, struct recipe *out, struct error *err);

struct variant {
    struct recipe recipe;
    char *source; /* the job's whole text with the recipe's edits, or restructured; NULL if it is unchanged */
    struct scope scope;
    struct range range;
    json_t *config;    /* as it is stored */
    json_t *overrides; /* as common/variant/overrides.h describes them */
    json_t *assumptions;
    bool
        any_size; /* right for every launch of the original kernel that its assumptions and overrides allow */
};
void variant_clear(struct variant *variant);
#define AUTO_VARIANT SCOPED(variant_clear) struct variant

/* What to ask the reader for a config that is restructured. */
json_t *variant_request(const struct knobs *knobs, const choice *config, struct error *err);
/* `answer` is the reader's to that. `out` starts as {0}, and needs clearing even after a failure. */
bool variant_make_with(const struct knobs *knobs, const choice *config, const json_t *answer,
                       struct variant *out, struct error *err);

/* For a config that is not restructured. */
static inline bool variant_make(const struct knobs *knobs, const choice *config, struct variant *out,
                                struct error *err)
{
    return variant_make_with(knobs, config, NULL, out, err);
}

/* Equal for variants that run the same machine code in the same way. */
struct hash variant_code(const struct knobs *knobs, const struct variant *variant, const char *digest);
