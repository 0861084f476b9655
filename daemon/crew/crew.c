#include "daemon/crew/crew.h"

#include "common/base/file.h"
#include "common/facts/reading.h"
#include "daemon/crew/devices.h"
#include "daemon/runtime/log.h"
#include "daemon/runtime/settings.h"

#include <signal.h>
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

struct worker {
    struct process *process;
    enum { OPENING, IDLE, BUILDING, RUNNER, READER } state;
    double since; /* on processes_clock */
    LIST_ENTRY(worker) entry;
};

struct crew {
    const struct target *target;
    const struct sandbox *sandbox;
    uint64_t devices;
    json_t *driver; /* NULL unless the target is borrowed */
    size_t driver_index;
    LIST_HEAD(, worker) workers;
    struct worker *reader;
    size_t builder_limit, builders, opening, waiting;
    struct team starting;
    bool aborted, spares_core;
    bool was_killed;
    enum { CACHE_OWN, CACHE_INHERITED, CACHE_SUSPECT } cache; /* by where its contents came from */
    struct error failure;                                     /* why the last builder could not be started */
};

static size_t builds_running;
static struct event builder_freed;

static size_t core_count(void)
{
    return settings.builders >= 1 ? (size_t)settings.builders : uv_available_parallelism();
}

struct crew *crew_new(const struct target *target, uint64_t devices, const struct sandbox *sandbox)
{
    struct crew *crew = NEW(struct crew);
    *crew = (struct crew){target, sandbox, devices};
    crew->driver = devices_driver(target, &crew->driver_index);
    crew->cache = folder_is_empty(sandbox->cache) ? CACHE_OWN : CACHE_INHERITED;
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

static void end_worker(struct worker *worker)
{
    LIST_REMOVE(worker, entry);
    process_end(worker->process);
    free(worker);
}

/* A death may not be the kernel's fault: memory ran short, or a power cut left the driver's cache damaged.
 * Each excuse is good once. The task then takes its stage up again, as after a lost turn. */
static void excuse_kill(void *owner, int signal)
{
    struct crew *crew = owner;
    if (signal != SIGKILL || crew->was_killed)
        return;
    log_line(LEVEL_INFO, "a worker was killed, so its work is done again");
    crew->was_killed = true;
    crew_abort(crew);
}

static void excuse_kill_or_crash(void *owner, int signal)
{
    struct crew *crew = owner;
    excuse_kill(crew, signal);
    if (signal == SIGKILL || crew->cache != CACHE_INHERITED)
        return;
    log_line(LEVEL_INFO, "a worker crashed, so its work is done again with an empty driver cache");
    crew->cache = CACHE_SUSPECT;
    crew_abort(crew);
}

static struct worker *start_process(struct crew *crew, const struct sandbox *sandbox, bool pausable,
                                    struct error *err)
{
    if (crew->aborted) {
        error_set(err, ERR_CANCELLED, "cancelled");
        return NULL;
    }
    struct sandbox watched = *sandbox;
    watched.on_death = sandbox->program ? excuse_kill : excuse_kill_or_crash;
    watched.owner = crew;
    struct process *process = process_start(&watched, pausable, err);
    if (!process)
        return NULL;
    if (crew->spares_core)
        process_spare_core(process);
    struct worker *worker = NEW(struct worker);
    worker->process = process;
    LIST_INSERT_HEAD(&crew->workers, worker, entry);
    return worker;
}

static struct worker *start_worker(struct crew *crew, size_t device, bool builder, bool cold,
                                   struct error *err)
{
    struct sandbox sandbox = *crew->sandbox;
    sandbox.cold = cold;
    sandbox.driver = crew->driver;
    if (crew->driver)
        device = crew->driver_index;
    struct worker *worker = start_process(crew, &sandbox, builder, err);
    if (!worker)
        return NULL;
    AUTO_MESSAGE reply = {0};
    json_t *request = JSON("{s:s, s:i, s:s, s:O*}", "method", "open", "device", (int)device, "target",
                           crew->target->hash.hex, "headers", builder ? sandbox.headers : NULL);
    if (process_call(worker->process, request, NULL, OPEN_SECONDS, &reply, err))
        return worker;
    end_worker(worker);
    if (err->code != ERR_CANCELLED)
        error_set(err, ERR_DEVICE, "%s: %s", crew->target->name, err->message);
    return NULL;
}

struct process *crew_start_runner(struct crew *crew, size_t device, bool cold, struct error *err)
{
    struct worker *worker = start_worker(crew, device, false, cold, err);
    if (!worker)
        return NULL;
    worker->state = RUNNER;
    return worker->process;
}

void crew_end_runner(struct crew *crew, struct process *process)
{
    struct worker *worker;
    LIST_FOREACH (worker, &crew->workers, entry) {
        if (worker->process == process) {
            end_worker(worker);
            return;
        }
    }
}

static void start_builder(void *argument)
{
    struct crew *crew = argument;
    struct error err;
    struct worker *worker = start_worker(crew, __builtin_ctzll(crew->devices), true, false, &err);
    crew->opening--;
    if (worker) {
        worker->state = IDLE;
    } else if (--crew->builders && !crew->aborted) {
        /* The device has room for no more. */
        crew->builder_limit = crew->builders;
    } else {
        crew->failure = err;
    }
    event_notify(&builder_freed);
}

static struct worker *idle_builder(const struct crew *crew)
{
    struct worker *worker;
    LIST_FOREACH (worker, &crew->workers, entry)
        if (worker->state == IDLE)
            break;
    return worker;
}

/* A new builder takes a while to start, so it is started for the queue, not for the one who asked. */
static struct worker *await_builder(struct crew *crew, const bool *wanted, struct error *err)
{
    struct worker *worker = NULL;
    crew->waiting++;
    while (*wanted && !crew->aborted && !crew->failure.code) {
        worker = idle_builder(crew);
        if (worker && builds_running < core_count())
            break;
        if (!TAKE(worker) && crew->builders < crew->builder_limit &&
            crew->opening < MIN(crew->waiting, OPENING_AT_ONCE)) {
            crew->builders++;
            crew->opening++;
            fiber_start(&crew->starting, start_builder, crew);
        }
        event_wait(&builder_freed, INFINITY);
    }
    crew->waiting--;
    if (!worker && crew->failure.code)
        *err = crew->failure;
    else if (!worker)
        error_set(err, ERR_CANCELLED, "cancelled");
    return worker;
}

bool crew_build(struct crew *crew, json_t *request, const struct buf *source, double seconds,
                const bool *wanted, struct message *reply, double *took, struct error *err)
{
    struct worker *worker = await_builder(crew, wanted, err);
    if (!worker) {
        json_decref(request);
        return false;
    }
    worker->state = BUILDING;
    worker->since = processes_clock();
    builds_running++;
    bool ok = process_call(worker->process, request, source, seconds, reply, err);
    builds_running--;
    *took = processes_clock() - worker->since;
    worker->state = IDLE;
    if (!process_is_alive(worker->process)) {
        crew->builders--;
        end_worker(worker);
    }
    event_notify(&builder_freed);
    return ok;
}

bool crew_read(struct crew *crew, json_t *request, const char *text, bool keep, struct message *reply,
               struct error *err)
{
    if (keep)
        crew_end_reader(crew);
    /* A reader that is killed cannot remove its files. */
    AUTO(free) char *folder = path_join(crew->sandbox->cache, "reading-XXXXXX");
    struct sandbox sandbox = {folder, .program = READER_PROGRAM};
    bool has_folder = mkdtemp(folder) || FAIL_ERRNO(err, "a folder for the reader");
    struct worker *worker = has_folder ? start_process(crew, &sandbox, true, err) : NULL;
    if (!worker) {
        if (has_folder)
            folder_remove(folder);
        json_decref(request);
        return false;
    }
    worker->state = READER;
    bool ok = process_call(worker->process, request, &(struct buf){(char *)text, strlen(text)},
                           READING_SECONDS, reply, err);
    if (ok && keep)
        crew->reader = worker;
    else
        end_worker(worker);
    folder_remove(folder);
    return ok;
}

struct process *crew_reader(const struct crew *crew)
{
    return crew->reader && process_is_alive(crew->reader->process) ? crew->reader->process : NULL;
}

void crew_end_reader(struct crew *crew)
{
    if (crew->reader)
        end_worker(TAKE(crew->reader));
}

void crew_drop_builds(struct crew *crew, double seconds)
{
    struct worker *worker;
    LIST_FOREACH (worker, &crew->workers, entry)
        if (worker->state == BUILDING && processes_clock() - worker->since >= seconds)
            process_abort(worker->process);
    event_notify(&builder_freed);
}

void crew_abort(struct crew *crew)
{
    crew->aborted = true;
    struct worker *worker;
    LIST_FOREACH (worker, &crew->workers, entry)
        process_abort(worker->process);
    event_notify(&builder_freed);
}

void crew_end_workers(struct crew *crew)
{
    crew_abort(crew);
    team_join(&crew->starting);
    crew_end_reader(crew);
    while (!LIST_EMPTY(&crew->workers))
        end_worker(LIST_FIRST(&crew->workers)); // NOLINT(clang-analyzer-unix.Malloc): it unlinks first
    if (crew->cache == CACHE_SUSPECT) {
        folder_empty(crew->sandbox->cache);
        crew->cache = CACHE_OWN;
    }
    crew->builders = 0;
    crew->aborted = false;
    crew->failure.code = ERR_NONE;
}

void crew_free(struct crew *crew)
{
    if (!crew)
        return;
    crew_end_workers(crew);
    json_decref(crew->driver);
    free(crew);
}
