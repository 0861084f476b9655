/* The worker that checks and times kernels on one device of a task. A worker that dies is replaced by the
 * next runner_prepare. Hold `lock` for a whole trial or race. */
#pragma once

#include "common/check/judge.h"
#include "common/job/bits.h"
#include "daemon/tuning/builds.h"

/* Where the runner keeps the kernels that it has loaded. A race has the rest. */
enum { BASELINE_SLOT, TRIAL_SLOT, FIRST_RACE_SLOT };

/* The second check takes INPUTS_SIGNED, which for a captured job are its data perturbed, or else
 * INPUTS_SECOND. */
enum inputs { INPUTS_NONE, INPUTS_FIRST, INPUTS_SIGNED, INPUTS_SECOND };

/* A task's runners, one for each device, and what they have in common. */
struct runners {
    /* Borrowed from the task. */
    struct crew *crew;
    const struct target *target;
    const struct job *job;
    const json_t *problem, *data_paths;
    json_t *notes;

    const struct facts
        *facts; /* for the real types of buffers; may be NULL. Read at each new set of inputs. */
    struct build *baseline_build;
    bool is_cut;      /* that is of a source without the functions that the kernel does not reach */
    double run_limit; /* in seconds, for one launch */
    double slow_ms;   /* what takes longer on all samples is run as seldom as can be; with 0, nothing is */
    double rerun_seconds; /* that the baseline's reruns may take; with 0, any time */

    struct runner *list; /* the first also serves whatever needs only one */
    size_t count;
    double reference_seconds; /* to make inputs, and the baseline's output for them */
    double extra_rounds; /* by how much a run on all samples is longer than their mean, as a share of that */
    double overhead_ms;  /* the least that such a run has cost besides the kernel's own time; 0 until known */
    double meter_seconds; /* to measure a short launch's energy once; 0 until one has been */
    bool has_run_baseline;
    size_t default_range;        /* of fill_ranges, which the first worker chooses */
    bool left_out[JOB_MAX_ARGS]; /* of the checks: see unsteady.h */
    char *hollow;                /* why a captured job's own data proves nothing, or NULL */
    bool has_noted_spread;
    bool fails_on_signed; /* the baseline cannot take INPUTS_SIGNED */
    bool waiting_for_calm;
};

/* What it takes to run a kernel on all samples once, if its weighted mean is `ms`. */
static inline double runners_round_seconds(const struct runners *runners, double ms)
{
    return 1e-3 * (ms * (1 + runners->extra_rounds) + runners->overhead_ms);
}

static inline bool runners_meter(const struct runners *runners)
{
    return runners->job->objective == OBJECTIVE_ENERGY;
}

/* What measuring its energy adds to that: a window for each sample, which spans a launch and ends in one. */
static inline double runners_metering_seconds(const struct runners *runners, double ms)
{
    if (!runners_meter(runners))
        return 0;
    return (double)runners->job->sample_count * runners->meter_seconds +
           2 * runners_round_seconds(runners, ms);
}

static inline bool runners_find_slow(const struct runners *runners, double ms)
{
    return runners->slow_ms > 0 && ms * (1 + runners->extra_rounds) > runners->slow_ms;
}

/* Adds one for each bit of `devices`. Workers start when they are first needed. */
void runners_add(struct runners *runners, uint64_t devices);
/* The one with the shortest queue, with its lock taken. */
struct runner *runners_take(struct runners *runners);
/* Ends their workers. */
void runners_close(struct runners *runners);
void runners_clear(struct runners *runners);

struct runner {
    struct runners *shared;
    size_t device;
    struct lock lock;
    struct process *process;
    enum inputs inputs;
    struct hash loaded[WORKER_SLOTS];
    double first_seconds; /* the longest that a loaded kernel may take to compile at its first launch */
    double usual_ms;      /* the baseline's least time on a quiet device */
    double reference_ms[JOB_MAX_SAMPLES]; /* its latest run on each sample, while its output was taken */
    double calm_at;                       /* when it last took about that */
};

/* Has the baseline's output for these inputs ready to compare with. */
bool runner_prepare(struct runner *runner, enum inputs inputs, struct error *err);
/* The same for whichever inputs it has, or for the first if its worker has died. */
bool runner_revive(struct runner *runner, struct error *err);
void runner_close(struct runner *runner);

/* Of a run that passed. */
struct check {
    enum bits bits;
    double ms; /* the samples' weighted mean; NAN where builders may have disturbed it */
    double sample_ms[JOB_MAX_SAMPLES]; /* as the device gave them */
};

/* Loads it, runs it once on each sample and compares. A run of the baseline counts towards its spread. */
bool runner_check(struct runner *runner, size_t slot, const struct variant *variant,
                  const struct build *build, bool is_baseline, struct check *out, struct error *err);
/* Where the driver has to assemble the build's binary at each load, gives the machine code that it made of
 * it, once that has been loaded as an application would load it, and checked, which may worsen `bits`.
 * Otherwise leaves `code` empty. */
bool runner_assemble(struct runner *runner, const struct variant *variant, const struct build *build,
                     struct buf *code, enum bits *bits, struct error *err);

/* A kernel's times on each of the job's samples, round by round. */
struct sample_times {
    struct samples on[JOB_MAX_SAMPLES];
};

struct sample_times sample_times_of_round(const double sample_ms[JOB_MAX_SAMPLES]);

/* Runs `rounds` rounds, in each of which every slot runs on every sample. For each slot, appends the weighted
 * means to `means`, and the times themselves to `each` unless that is NULL. */
bool runner_time(struct runner *runner, const size_t *slots, size_t count, size_t rounds,
                 struct samples *means, struct sample_times *each, struct error *err);

/* The same for what a launch costs in the job's objective: milliseconds or millijoules. It appends the
 * weighted mean times to `times` too. */
bool runner_measure(struct runner *runner, const size_t *slots, size_t count, size_t rounds,
                    struct samples *costs, struct sample_times *each, struct samples *times,
                    struct error *err);

/* Every second or so, as long as timing the baseline takes no more than a hundredth of that. */
bool runner_is_due_for_calm(const struct runner *runner);
/* Times the baseline, a slow one only when it is due. If something else is using the device, waits for it to
 * stop, though not for long nor past the deadline, and sets `*disturbed`: what was timed since `calm_at` last
 * moved is not to be trusted. */
bool runner_await_calm(struct runner *runner, double deadline, bool *disturbed, struct error *err);
