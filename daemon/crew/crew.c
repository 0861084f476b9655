#include "daemon/crew/crew.h"

#include "daemon/runtime/settings.h"

#include <unistd.h>

/* NVIDIA makes contexts one after another, 0.2 s each, and holds up the runner meanwhile. Asking for a few at
 * a time is as quick, and a short job never pays for the rest. */
enum { OPENING_AT_ONCE = 3 };
/* With every core building, one lookup in a hundred waits some milliseconds for a time slice to end. A host
 * this large can afford to leave a core to its applications. A low priority instead would let a builder be
 * starved while it holds the driver's locks. */
enum { CORES_TO_SPARE_ONE = 8 };
#define OPEN_SECONDS 120.0
/* An NVIDIA context takes about 520 MiB of the GPU, and a compiler at work about as much of the host. */
#define BYTES_A_BUILDER (600.0 * (1 << 20))

struct member {
    struct process *process;
    enum { OPENING, IDLE, BUILDING, RUNNER } state;
    double since; /* on processes_clock */
    LIST_ENTRY(member) entry;
};

struct crew {
    const struct target *target;
    const struct cell *cell;
    uint64_t devices;
    LIST_HEAD(, member) members;
    size_t builder_limit, builders, opening, waiting;
    struct team hiring;
    bool aborted, spares_core;
    struct error failure; /* why the last builder could not be hired */
};

static size_t builds_running;
static struct event builder_freed;

static size_t core_count(void)
{
    return settings.builders >= 1 ? (size_t)settings.builders : uv_available_parallelism();
}

struct crew *crew_new(const struct target *target, uint64_t devices, const struct cell *cell)
{
    struct crew *crew = NEW(struct crew);
    *crew = (struct crew){target, cell, devices};
    uint64_t host = uv_get_total_memory(), allotted = uv_get_constrained_memory();
    double memory = (double)(allotted ? MIN(host, allotted) : host) / 2;
    size_t cores = core_count(), runners = __builtin_popcountll(devices);
    if (!target->is_cpu) {
        memory = fmin(memory, (double)target->limits[LIMIT_GLOBAL_MEM_SIZE] / 4);
        /* A runner spins while it waits for its GPU. */
        if (settings.builders < 1 && cores > 2)
            cores -= MIN(runners + (cores >= CORES_TO_SPARE_ONE), cores / 2);
    }
    crew->builder_limit = MAX(1, MIN(cores, (size_t)(memory / BYTES_A_BUILDER)));
    crew->spares_core = !target->is_cpu && crew->builder_limit + runners < uv_available_parallelism();
    return crew;
}

size_t crew_builder_limit(const struct crew *crew)
{
    return crew->builder_limit;
}

static void remove_member(struct member *member)
{
    LIST_REMOVE(member, entry);
    process_end(member->process);
    free(member);
}

static struct member *hire(struct crew *crew, size_t device, bool builder, bool cold, struct error *err)
{
    if (crew->aborted) {
        error_set(err, ERR_CANCELLED, "cancelled");
        return NULL;
    }
    struct cell cell = *crew->cell;
    cell.cold = cold;
    struct process *process = process_start(&cell, builder, err);
    if (!process)
        return NULL;
    if (crew->spares_core)
        process_spare_core(process);
    struct member *member = NEW(struct member);
    member->process = process;
    LIST_INSERT_HEAD(&crew->members, member, entry);
    AUTO_MESSAGE reply = {0};
    json_t *request = JSON("{s:s, s:i, s:s, s:O*}", "method", "open", "device", (int)device, "target",
                           crew->target->hash.hex, "headers", builder ? cell.headers : NULL);
    if (process_call(process, request, NULL, OPEN_SECONDS, &reply, err))
        return member;
    remove_member(member);
    if (err->code != ERR_CANCELLED)
        error_set(err, ERR_DEVICE, "%s: %s", crew->target->name, err->message);
    return NULL;
}

struct process *crew_hire(struct crew *crew, size_t device, bool cold, struct error *err)
{
    struct member *member = hire(crew, device, false, cold, err);
    if (!member)
        return NULL;
    member->state = RUNNER;
    return member->process;
}

void crew_dismiss(struct crew *crew, struct process *process)
{
    struct member *member;
    LIST_FOREACH (member, &crew->members, entry) {
        if (member->process == process) {
            remove_member(member);
            return;
        }
    }
}

static void hire_builder(void *argument)
{
    struct crew *crew = argument;
    struct error err;
    struct member *member = hire(crew, __builtin_ctzll(crew->devices), true, false, &err);
    crew->opening--;
    if (member) {
        member->state = IDLE;
    } else if (--crew->builders && !crew->aborted) {
        /* The device has room for no more. */
        crew->builder_limit = crew->builders;
    } else {
        crew->failure = err;
    }
    event_notify(&builder_freed);
}

static struct member *idle_builder(const struct crew *crew)
{
    struct member *member;
    LIST_FOREACH (member, &crew->members, entry)
        if (member->state == IDLE)
            break;
    return member;
}

/* A new builder takes a while to start, so it is hired for the queue, not for the one who asked. */
static struct member *await_builder(struct crew *crew, const bool *wanted, struct error *err)
{
    struct member *member = NULL;
    crew->waiting++;
    while (*wanted && !crew->aborted && !crew->failure.code) {
        member = idle_builder(crew);
        if (member && builds_running < core_count())
            break;
        if (!TAKE(member) && crew->builders < crew->builder_limit &&
            crew->opening < MIN(crew->waiting, OPENING_AT_ONCE)) {
            crew->builders++;
            crew->opening++;
            fiber_start(&crew->hiring, hire_builder, crew);
        }
        event_wait(&builder_freed, INFINITY);
    }
    crew->waiting--;
    if (!member && crew->failure.code)
        *err = crew->failure;
    else if (!member)
        error_set(err, ERR_CANCELLED, "cancelled");
    return member;
}

bool crew_build(struct crew *crew, json_t *request, const struct buf *source, double seconds,
                const bool *wanted, struct message *reply, double *took, struct error *err)
{
    struct member *member = await_builder(crew, wanted, err);
    if (!member) {
        json_decref(request);
        return false;
    }
    member->state = BUILDING;
    member->since = processes_clock();
    builds_running++;
    bool ok = process_call(member->process, request, source, seconds, reply, err);
    builds_running--;
    *took = processes_clock() - member->since;
    member->state = IDLE;
    if (!process_is_alive(member->process)) {
        crew->builders--;
        remove_member(member);
    }
    event_notify(&builder_freed);
    return ok;
}

void crew_drop_builds(struct crew *crew, double seconds)
{
    struct member *member;
    LIST_FOREACH (member, &crew->members, entry)
        if (member->state == BUILDING && processes_clock() - member->since >= seconds)
            process_abort(member->process);
    event_notify(&builder_freed);
}

void crew_abort(struct crew *crew)
{
    crew->aborted = true;
    struct member *member;
    LIST_FOREACH (member, &crew->members, entry)
        process_abort(member->process);
    event_notify(&builder_freed);
}

void crew_rest(struct crew *crew)
{
    crew_abort(crew);
    team_join(&crew->hiring);
    while (!LIST_EMPTY(&crew->members))
        remove_member(LIST_FIRST(&crew->members)); // NOLINT(clang-analyzer-unix.Malloc): it unlinks first
    crew->builders = 0;
    crew->aborted = false;
    crew->failure.code = ERR_NONE;
}

void crew_free(struct crew *crew)
{
    if (!crew)
        return;
    crew_rest(crew);
    free(crew);
}
