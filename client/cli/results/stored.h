/* Fetching what is stored, for the commands that inspect it. `word` is a command's operand, as cli_selection
 * takes it, or NULL for everything; the STORED_FILTERS options narrow it. */
#pragma once

#include "client/cli/cli.h"

#define STORED_OPERAND "[ID | KERNEL | JOB]"
/* clang-format off */
#define STORED_FILTERS                                           \
    {"kernel", "NAME", "only this kernel"},                      \
    {"device", "TEXT", "only devices whose name has this text"}, \
    {"driver", "TEXT", "only drivers whose version has this text"}
/* clang-format on */

static inline const char *stored_word(const struct invocation *invocation)
{
    return invocation->operand_count ? invocation->operands[0] : NULL;
}

/* These three keep only a page in memory, and go in the order of ids. A visit that fails ends them. */
typedef bool visit_stored(void *context, json_t *entry, struct error *err);
/* Entries of the List method. */
bool stored_each_listed(struct invocation *invocation, const char *word, visit_stored *visit, void *context,
                        struct error *err);
/* Entries of the Studies method. A `word` that selects none is an error. */
bool stored_each_study(struct invocation *invocation, const char *word, visit_stored *visit, void *context,
                       struct error *err);
/* The first `most` of a study's entries of the Trials method. */
bool stored_each_trial(struct invocation *invocation, const json_t *study, size_t most, visit_stored *visit,
                       void *context, struct error *err);

/* Entries of the List method, by kernel, device and driver. */
json_t *stored_list(struct invocation *invocation, const char *word, struct error *err);
/* The same results as the Show method has them. A `word` that selects none is an error. */
json_t *stored_results(struct invocation *invocation, const char *word, bool with_source, struct error *err);
/* One result that was just listed, with its variants' sources. */
json_t *stored_result(struct invocation *invocation, json_t *id, bool with_binaries, struct error *err);

/* Entries of the Studies method, each with its "trials". A `word` that selects none is an error. */
json_t *stored_studies(struct invocation *invocation, const char *word, struct error *err);
/* The entry for that study as it is now, or JSON's null if it is gone. */
json_t *stored_study_again(struct invocation *invocation, const json_t *study, struct error *err);
/* A result's study. It has no knobs and no trials if the result is a published one. */
json_t *stored_study_of(struct invocation *invocation, const json_t *result, struct error *err);
/* The same with the first `most` trials. */
json_t *stored_study_start(struct invocation *invocation, const json_t *result, size_t most,
                           struct error *err);

/* The job that a result was tuned with. ERR_NOT_FOUND if it is a published one. */
struct job *stored_job_of(struct invocation *invocation, const json_t *result, struct error *err);

/* A trial's value for a knob of its study. Borrowed. */
json_t *trial_value(const json_t *trial, const json_t *knob);
/* Every knob's value, with any that the study's latest job no longer has. */
json_t *trial_config(const json_t *trial, const json_t *knobs);
