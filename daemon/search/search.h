/* Chooses which config to try next. Pure and seeded: the same calls give the same configs. One thread at a
 * time, though not always the same one. */
#pragma once

#include "daemon/search/space.h"

enum strategy { STRATEGY_MODEL, STRATEGY_RANDOM, STRATEGY_EXHAUSTIVE };

struct search_settings {
    enum strategy strategy;
    uint64_t seed;
    /* Propose only the configs whose hash falls in part `shard` of `shard_count`, counted from 0. The parts
     * are disjoint and cover the space, whatever the seeds. A count of 0 or 1 is the whole space. */
    unsigned shard, shard_count;
};

struct search;

/* The space must outlive the search. */
struct search *search_new(const struct space *space, const struct search_settings *settings);
void search_free(struct search *search);
DEFINE_AUTO(struct search *, search_free)

/* Adds a trial from elsewhere: another device, driver, problem or version of the source. Times compare only
 * within one `group`; the config need not be valid here. INFINITY is a failure. Call before proposing. */
void search_add_prior(struct search *search, unsigned group, const choice *config, double ms);

/* Queues a config ahead of the search's own picks. Ignored if invalid, known or in another shard. */
void search_suggest(struct search *search, const choice *config);

/* Picks the next config to try. Never repeats one, including those still in flight or only reported. Returns
 * false when the space is exhausted. May fit a model, so keep it off the event loop. */
bool search_propose(struct search *search, choice *out);

/* Gives a config's time, or INFINITY for a failure. The config need not have been proposed, and a later
 * report replaces an earlier one. Quick. */
void search_report(struct search *search, const choice *config, double ms);

/* Whether more trials are unlikely to pay. Only the model ever thinks so. Quick. */
bool search_has_settled(const struct search *search);
