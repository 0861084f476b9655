/* From the ledger and the memos to what is worth tuning after a run, and to why the rest is not. */
#pragma once

#include "client/cli/run/capture_job.h"

#define CAPTURED "captured"

/* One of the ledger's kernels that had a launch. */
struct kernel_state {
    struct ledger_kernel *kernel;
    double ms;
    json_t *memo;       /* as it is to be remembered; see client/layer/memo.h */
    json_t *known_memo; /* as the daemon has it */
    char *reason;       /* that its own kernel ran; NULL if the layer's is the better one */
    bool is_pending;    /* an earlier run's job has not ended */
    bool is_going_on;   /* its unfinished search is among the picks */
};

/* A job to queue. */
struct pick {
    enum pick_kind { PICK_SEARCH, PICK_REFIT, PICK_RESUME } kind;
    struct kernel_state *state;
    double ms;               /* of which some might be saved */
    int64_t result;          /* to refit or to go on with */
    double speedup;          /* that the result has had */
    struct ledger_size size; /* to refit for */

    struct samples samples;
    json_t *left_out; /* the serials of captures that failed */
    char *folder;     /* with JOB_FILE, unless it resumes */
};

struct agenda {
    const struct run *run;
    uint32_t limits; /* a hash of the flags that limit a search */
    bool has_trial_limit;
    struct kernel_state *states; /* heaviest first */
    size_t state_count;
    struct pick *picks; /* those that may save most first */
    size_t pick_count;
};
void agenda_clear(struct agenda *agenda);
#define AUTO_AGENDA SCOPED(agenda_clear) struct agenda

/* Lists the kernels, with their memos. `run` must outlive the agenda. */
void agenda_start(struct agenda *agenda, const struct run *run);
/* Decides for each kernel, and makes the jobs of at most so many picks. */
void agenda_pick(struct agenda *agenda, size_t most_picks);

/* Whether an unfinished search, whose result has this speedup, is worth going on with. */
bool agenda_may_resume(const struct agenda *agenda, const struct kernel_state *state, double speedup);

/* Makes the pick's job again without the launch that a failure is due to. False if no other is left. */
bool pick_try_other_launches(const struct agenda *agenda, struct pick *pick, const struct error *failure);

void state_set_reason(struct kernel_state *state, const char *format, ...) PRINTF(2, 3);
/* The time of the kernel's launches that a search stands for, whether or not a variant won. */
double state_searched_ms(const struct agenda *agenda, const struct kernel_state *state, bool *has_any);
