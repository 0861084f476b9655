/* A task's builds. Each recipe is built once, in a fiber of its own, for whoever asks. */
#pragma once

#include "daemon/crew/crew.h"
#include "daemon/knobs/recipe.h"

struct builds {
    struct crew *crew;
    const struct job *job;
    const char *text; /* of a recipe that has none: the job's, less what the kernel does not reach */
    double time_limit;
    struct build **list;
    size_t count, bytes;
    struct team running;
    double total_seconds, longest_seconds; /* of the builds that ended */
    size_t ended;
    struct lock making; /* a variant */
    json_t *reading;    /* the request with which the crew's reader read the kernel */
    json_t *withdrawn;  /* the configs whose output was wrong in a program; may be NULL */
};

struct build {
    struct builds *builds;
    struct hash key;
    enum { BUILD_ABSENT, BUILD_RUNNING, BUILD_ENDED } state;
    size_t holders;
    bool wanted;
    struct event ended;
    json_t *request;
    struct buf source;

    enum error_code failure;
    char *message;
    struct message reply;     /* with the binary attached */
    double asked_at, seconds; /* `asked_at` is on processes_clock */
};

/* Whether it is one of those, or one with further changes. */
bool builds_is_withdrawn(const struct builds *builds, const struct knobs *knobs, const choice *config);
/* Asks the reader for what is restructured, and rewrites source text on the thread pool. A withdrawn config
 * is ERR_WRONG. */
bool builds_make_variant(struct builds *builds, const struct knobs *knobs, const choice *config,
                         struct variant *out, struct error *err);

/* Starts the build unless it is there. The binary is kept at least until build_release. */
struct build *build_hold(struct builds *builds, const struct recipe *recipe);
void build_release(struct build *build);
DEFINE_AUTO(struct build *, build_release)
/* Builds it again from the start. */
struct build *build_renew(struct builds *builds, const struct recipe *recipe);

/* For a build that is held; one that was broken off starts again. Fails with the build's own error, or with
 * ERR_CANCELLED if the deadline comes first. */
bool build_wait(struct build *build, double deadline, struct error *err);
/* Waits without a deadline, and says whether it built. Fails only if the task must end. */
bool build_attempt(struct build *build, bool *built, struct error *err);

double builds_mean_seconds(const struct builds *builds);
/* How many wait for a build that is taking far longer than usual, besides the first for each. */
size_t builds_followers(const struct builds *builds);
/* Breaks off those that are still running. */
void builds_stop(struct builds *builds);
void builds_clear(struct builds *builds);
