/* Finds the results for a launch. The layer never works a job out for itself when it serves: it asks the
 * daemon for the jobs behind the kernel's results, and looks up those that have the launch's sizes. So the
 * shape is the one that was tuned, and the job's problem tells the guard which scalars were steady. */
#include "client/core/client.h"
#include "client/layer/layer.h"
#include "client/layer/origin.h"
#include "common/base/clock.h"

enum { MOST_SPOTS = 4096 };
/* A daemon that did not answer in time is left alone for a while, or each kernel would wait for it. */
#define PATIENCE_SECONDS 1.0
#define WATCHED_PATIENCE_SECONDS 10.0
#define SILENT_SECONDS 60.0

/* A routine's results on one device. */
struct shelf {
    struct shelf *next;
    cl_device_id device;
    struct target target;
    json_t *results; /* the Documents method's */
    struct range *ranges;
    char *trouble; /* why they could not be had */
    struct spot overflow;
};

static _Atomic double silent_until;

static double patience(void)
{
    return ledger ? WATCHED_PATIENCE_SECONDS : PATIENCE_SECONDS;
}

static json_t *ask_for_documents(const struct routine *routine, const struct target *target,
                                 struct error *err)
{
    if (clock_now() < silent_until) {
        error_set(err, ERR_TIMEOUT, "the daemon does not answer");
        return NULL;
    }
    AUTO_CLIENT client;
    client_init(&client);
    AUTO_MESSAGE reply = {0};
    if (client_call(&client, "Documents",
                    JSON("{s:s, s:s}", "key", routine->key.hex, "target", target->hash.hex), 0,
                    clock_now() + patience(), &reply, err))
        return json_incref(json_object_get(reply.json, "results"));
    if (err->code == ERR_TIMEOUT)
        silent_until = clock_now() + SILENT_SECONDS;
    return NULL;
}

/* Leaves `out` without dimensions if the result cannot be read. */
static void read_range(const json_t *result, const struct target *target, struct range *out)
{
    struct error ignored;
    struct scope scope;
    AUTO(job_free) struct job *job = job_from_json("", json_object_get(result, "job"), NULL, &ignored);
    if (!job || !scope_init(&scope, job, json_object_get(result, "problem"), target->limits, &ignored) ||
        !range_eval(job, &scope, out, &ignored))
        out->dims = 0;
}

static struct shelf *find_shelf(struct routine *routine, cl_device_id device)
{
    for (struct shelf *shelf = routine->shelves; shelf; shelf = shelf->next)
        if (shelf->device == device)
            return shelf;
    struct shelf *shelf = NEW(struct shelf);
    *shelf = (struct shelf){routine->shelves, device};
    const json_t *origin = routine->program->origin;
    struct error err = {ERR_NONE};
    if (ocl_describe(device, &shelf->target, &err) && origin &&
        origin_key(origin, routine->name, &routine->key, &err) && (!ledger || ledger->serve))
        shelf->results = ask_for_documents(routine, &shelf->target, &err);
    if (!shelf->results && err.code)
        shelf->trouble = str_dup(err.message);
    shelf->ranges = NEW_ARRAY(struct range, json_array_size(shelf->results));
    for (size_t i = 0; i < json_array_size(shelf->results); i++)
        read_range(json_array_get(shelf->results, i), &shelf->target, &shelf->ranges[i]);
    return routine->shelves = shelf;
}

/* A macro's baseline is only the job's word for what the program built. */
static bool stands_for(const struct job *job, const struct routine *routine, struct error *err)
{
    for (size_t i = 0; i < job->parameter_count; i++)
        if (!str_starts(job->parameters[i].name, LOCAL_PARAMETER))
            return FAIL(err, ERR_FAILED, "its job tunes the macro %s, and only libhone serves macros",
                        job->parameters[i].name);
    return (str_eq(job->key.hex, routine->key.hex) && job->arg_count == routine->arg_count) ||
           FAIL(err, ERR_FAILED, "its result is of another source");
}

static struct loadout *load(const struct routine *routine, cl_device_id device, const json_t *result,
                            struct error *err)
{
    AUTO(job_free) struct job *job =
        origin_job(routine->program->origin, json_object_get(result, "job"), err);
    if (!job || !stands_for(job, routine, err))
        return NULL;
    struct parsed *parsed = NEW(struct parsed);
    *parsed = (struct parsed){.holders = 1, .job = TAKE(job), .folder = str_dup("/")};
    struct request request = {.parsed = parsed,
                              .problem = json_incref(json_object_get(result, "problem")),
                              .timeout_ms = (cl_long)(1e3 * patience())};
    hone_config *config = NULL;
    struct loadout *loadout = NULL;
    if (configs_look_up(&request, 1, device, &config, err) &&
        (config->plan.match == MATCH_EXACT || FAIL(err, ERR_NOT_FOUND, "%s", config->plan.reason)))
        loadout = loadout_new(config, routine->program->context, err);
    hone_config_release(config);
    request_clear(&request);
    return loadout;
}

static size_t narrowness(const struct offer *offer)
{
    return offer->loadout->config->plan.question.job->problem_name_count;
}

/* One that fixes more scalars goes first. */
static void add_offer(struct spot *spot, struct loadout *loadout, size_t arg_count)
{
    struct offer offer = {loadout, NEW_ARRAY(uint64_t, loadout->count * arg_count)};
    PUSH(spot->offers, spot->offer_count) = offer;
    size_t at = spot->offer_count - 1;
    for (; at && narrowness(&spot->offers[at - 1]) < narrowness(&offer); at--)
        spot->offers[at] = spot->offers[at - 1];
    spot->offers[at] = offer;
}

static void stock(struct spot *spot, const struct routine *routine, const struct shelf *shelf)
{
    size_t count = json_array_size(shelf->results);
    struct error err = {ERR_NONE};
    for (size_t i = 0; i < count; i++) {
        struct loadout *loadout = memcmp(&shelf->ranges[i], &spot->range, sizeof spot->range) == 0
                                      ? load(routine, spot->device, json_array_get(shelf->results, i), &err)
                                      : NULL;
        if (loadout)
            add_offer(spot, loadout, routine->arg_count);
    }
    spot->lack = str_dup(shelf->trouble ? shelf->trouble
                         : err.code     ? err.message
                         : count        ? "tuned only for other launch sizes"
                                        : "not tuned yet");
}

static struct site *site_of(const struct routine *routine, const struct shelf *shelf,
                            const struct range *range)
{
    return ledger ? ledger_site(ledger, routine->name, routine->key, shelf->target.hash, range, sizeof *range)
                  : NULL;
}

struct search {
    struct routine *routine;
    cl_device_id device;
    const struct range *range;
    struct spot **bucket, *made;
};

static bool add_spot(void *argument, struct error *err)
{
    (void)err;
    struct search *search = argument;
    struct routine *routine = search->routine;
    struct shelf *shelf = find_shelf(routine, search->device);
    bool is_tuned = false;
    for (size_t i = 0; i < json_array_size(shelf->results); i++)
        is_tuned |= memcmp(&shelf->ranges[i], search->range, sizeof *search->range) == 0;
    if (routine->spot_count >= MOST_SPOTS && !is_tuned) {
        if (!shelf->overflow.lack)
            shelf->overflow = (struct spot){.site = site_of(routine, shelf, NULL),
                                            .lack = str_dup("it is launched at too many different sizes")};
        search->made = &shelf->overflow;
        return true;
    }
    struct spot *spot = NEW(struct spot);
    *spot = (struct spot){*search->bucket, search->device, *search->range,
                          site_of(routine, shelf, search->range)};
    stock(spot, routine, shelf);
    routine->spot_count++;
    search->made = *search->bucket = spot;
    return true;
}

struct spot *spot_find(struct routine *routine, cl_device_id device, const struct range *range)
{
    struct spot **bucket = &routine->spots[hash_short(range, sizeof *range) % SPOT_BUCKETS];
    for (struct spot *spot = *bucket; spot; spot = spot->next)
        if (spot->device == device && memcmp(&spot->range, range, sizeof *range) == 0)
            return spot;
    struct search search = {routine, device, range, bucket};
    guarded(add_spot, &search);
    return search.made;
}

void routine_free(struct routine *routine)
{
    for (size_t i = 0; i < SPOT_BUCKETS; i++) {
        for (struct spot *spot = routine->spots[i], *after; spot; spot = after) {
            after = spot->next;
            for (size_t o = 0; o < spot->offer_count; o++) {
                loadout_free(spot->offers[o].loadout);
                free(spot->offers[o].sent);
            }
            free(spot->offers);
            free(spot->lack);
            free(spot);
        }
    }
    for (struct shelf *shelf = routine->shelves, *after; shelf; shelf = after) {
        after = shelf->next;
        json_decref(shelf->results);
        free(shelf->ranges);
        free(shelf->trouble);
        free(shelf->overflow.lack);
        free(shelf);
    }
    free(routine->name);
    free(routine);
}
