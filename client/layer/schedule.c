#include "client/layer/schedule.h"

/* A scalar with more values than this is a counter or a seed, and no flag. */
enum { MOST_VALUES = 8, LONGEST_SKIP = 1024 };

struct scalar_values {
    size_t arg, count;
    uint64_t seen[MOST_VALUES];
};

struct schedule {
    struct watch_budget *budget;
    struct rng rng;
    struct watch_cost last;
    double spent;
    /* When the device will have ended what is enqueued. A program may be minutes ahead of it. */
    double busy_until;
    uint64_t launches; /* since the last watch */
    uint64_t pick_at;  /* which of those is to be watched; 0 until one can be afforded */

    struct scalar_values *scalars;
    size_t scalar_count;
};

struct schedule *schedule_new(struct watch_budget *budget, const struct arg *args, size_t arg_count,
                              struct watch_cost guess, uint64_t seed)
{
    struct schedule *schedule = NEW(struct schedule);
    *schedule = (struct schedule){budget, {seed}, guess};
    for (size_t i = 0; i < arg_count; i++)
        if (args[i].kind == ARG_VALUE && args[i].type.size <= sizeof(uint64_t))
            PUSH(schedule->scalars, schedule->scalar_count) = (struct scalar_values){i};
    budget->schedule_count++;
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    if (!schedule)
        return;
    schedule->budget->schedule_count--;
    free(schedule->scalars);
    free(schedule);
}

/* A smaller value is followed by zeros. */
static uint64_t value_of(const struct given *given)
{
    uint64_t value;
    memcpy(&value, given->bytes, sizeof value);
    return value;
}

static bool is_new(const struct scalar_values *scalar, const struct given *args)
{
    if (scalar->count == MOST_VALUES)
        return false;
    uint64_t value = value_of(&args[scalar->arg]);
    for (size_t i = 0; i < scalar->count; i++)
        if (scalar->seen[i] == value)
            return false;
    return true;
}

static bool has_new_value(const struct schedule *schedule, const struct given *args)
{
    for (size_t i = 0; i < schedule->scalar_count; i++)
        if (is_new(&schedule->scalars[i], args))
            return true;
    return false;
}

void schedule_note_values(struct schedule *schedule, const struct given *args)
{
    for (size_t i = 0; i < schedule->scalar_count; i++) {
        struct scalar_values *scalar = &schedule->scalars[i];
        if (is_new(scalar, args))
            scalar->seen[scalar->count++] = value_of(&args[scalar->arg]);
    }
}

/* Each kernel has an equal part, or cheap ones would leave a costly one nothing. */
static double credit(const struct schedule *schedule)
{
    const struct watch_budget *budget = schedule->budget;
    double earned = WATCH_SHARE * (schedule->busy_until - budget->start);
    return MIN(earned - budget->spent, earned / (double)budget->schedule_count - schedule->spent);
}

bool schedule_picks(struct schedule *schedule, double now, double items, const struct given *args)
{
    /* Both guesses err on the side of fewer samples. */
    double scale = items / schedule->last.items, cost = schedule->last.watch * MAX(scale, 1);
    schedule->busy_until = MAX(schedule->busy_until, now) + schedule->last.launch * MIN(scale, 1);
    schedule->launches++;

    double left = credit(schedule) - cost;
    if (left + WATCH_GRACE >= 0 && has_new_value(schedule, args))
        return true;
    if (left < 0)
        return false;
    /* The launch that comes next is most often the one after a pause, at the head of a loop. */
    if (!schedule->pick_at)
        schedule->pick_at =
            schedule->launches + rng_below(&schedule->rng, MIN(schedule->launches, (uint64_t)LONGEST_SKIP));
    return schedule->launches >= schedule->pick_at;
}

void schedule_note_cost(struct schedule *schedule, struct watch_cost cost)
{
    schedule->last = cost;
    schedule->spent += cost.watch;
    double spent = schedule->budget->spent;
    while (!atomic_compare_exchange_weak(&schedule->budget->spent, &spent, spent + cost.watch))
        continue;
    /* A watch waits for the device. */
    schedule->busy_until = 0;
    schedule->launches = schedule->pick_at = 0;
}
