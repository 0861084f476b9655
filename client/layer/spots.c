/* Finds the results for a launch. The layer never works a job out for itself when it serves: it asks the
 * daemon for the jobs behind the kernel's results, and looks up those that have the launch's sizes. So the
 * shape is the one that was tuned, and the job's problem tells the guard which scalars were steady. */
#include "client/core/client.h"
#include "client/layer/record.h"
#include "common/base/clock.h"
#include "common/wire/drivers.h"

enum { MOST_SPOTS = 4096 };
/* A daemon that did not answer in time is left alone for a while, or each kernel would wait for it. */
#define PATIENCE_SECONDS 1.0
#define WATCHED_PATIENCE_SECONDS 10.0
#define SILENT_SECONDS 60.0

/* A function's results on one device. */
struct shelf {
    struct shelf *next;
    cl_device_id device;
    struct target target;
    json_t *results; /* the Documents method's */
    struct range *ranges;
    char *trouble;   /* why they could not be had */
    double retry_at; /* when to ask again, if the daemon did not answer; else 0 */
    struct recorder *recorder;
    struct spot overflow;
};

static _Atomic double silent_until;

static double patience(void)
{
    return ledger ? WATCHED_PATIENCE_SECONDS : PATIENCE_SECONDS;
}

static bool may_ask(struct error *err)
{
    return clock_now() >= silent_until || FAIL(err, ERR_TIMEOUT, "the daemon does not answer");
}

static json_t *ask_for_documents(const struct function *function, const struct target *target,
                                 struct error *err)
{
    if (!may_ask(err))
        return NULL;
    AUTO_CLIENT client;
    client_init(&client);
    places_for_target(&client.places, target->hash.hex);
    AUTO_MESSAGE reply = {0};
    json_t *parameters = JSON("{s:s, s:s, s:o*}", "key", function->key.hex, "target", target->hash.hex,
                              "tolerance", allowed_tolerance ? json_real(allowed_tolerance) : NULL);
    if (client_call(&client, "Documents", parameters, 0, clock_now() + patience(), &reply, err))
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

static bool is_due(double retry_at)
{
    return retry_at && clock_now() >= retry_at;
}

static void fill_shelf(struct shelf *shelf, struct function *function)
{
    const struct origin *origin = function->program->origin;
    struct error err = {ERR_NONE};
    AUTO_JSON *results = NULL;
    if (ocl_describe(shelf->device, &shelf->target, &err) && origin &&
        origin_key(origin, function->name, &function->key, &err) && (!ledger || ledger->serve))
        results = ask_for_documents(function, &shelf->target, &err);
    free(TAKE(shelf->trouble));
    shelf->retry_at = !results && err.code == ERR_TIMEOUT ? silent_until : 0;
    if (!results) {
        shelf->trouble = err.code ? str_dup(err.message) : NULL;
        return;
    }
    shelf->ranges = NEW_ARRAY(struct range, json_array_size(results));
    for (size_t i = 0; i < json_array_size(results); i++)
        read_range(json_array_get(results, i), &shelf->target, &shelf->ranges[i]);
    shelf->results = TAKE(results);
}

static struct shelf *find_shelf(struct function *function, cl_device_id device)
{
    struct shelf *shelf = function->shelves;
    while (shelf && shelf->device != device)
        shelf = shelf->next;
    if (shelf && !is_due(shelf->retry_at))
        return shelf;
    if (!shelf) {
        shelf = NEW(struct shelf);
        *shelf = (struct shelf){function->shelves, device};
        function->shelves = shelf;
    }
    fill_shelf(shelf, function);
    if (ledger && !shelf->recorder)
        shelf->recorder = recorder_new(function, &shelf->target);
    return shelf;
}

/* A macro's baseline is only the job's word for what the program built. */
static bool stands_for(const struct job *job, const struct function *function, struct error *err)
{
    for (size_t i = 0; i < job->parameter_count; i++)
        if (!str_starts(job->parameters[i].name, LOCAL_PARAMETER))
            return FAIL(err, ERR_FAILED, "its job tunes the macro %s, and only libhone serves macros",
                        job->parameters[i].name);
    return (str_eq(job->key.hex, function->key.hex) && job->arg_count == function->arg_count) ||
           FAIL(err, ERR_FAILED, "its result is of another source");
}

/* The Documents method has chosen what a program may be given, and a lookup knows nothing of that. */
static bool is_the_offered(const struct plan *plan, const json_t *result, struct error *err)
{
    if (plan->match != MATCH_EXACT)
        return FAIL(err, ERR_NOT_FOUND, "%s", plan->reason);
    return plan->result_id == json_get_int(result, "result") ||
           FAIL(err, ERR_NOT_FOUND,
                "its result was replaced, or the daemon is of an older version: `hone stop` ends it");
}

static struct loadout *look_up(const struct request *request, const json_t *result, cl_context context,
                               cl_device_id device, struct error *err)
{
    hone_config *config = NULL;
    struct loadout *loadout = NULL;
    double deadline = clock_now() + patience();
    if (configs_look_up(request, 1, device, &config, err) && is_the_offered(&config->plan, result, err)) {
        loadout = loadout_new(config, context, err);
    } else if (clock_now() >= deadline) {
        silent_until = clock_now() + SILENT_SECONDS;
        err->code = ERR_TIMEOUT;
    }
    hone_config_release(config);
    return loadout;
}

static struct loadout *load(const struct function *function, cl_device_id device, const json_t *result,
                            struct error *err)
{
    const struct program *program = function->program;
    AUTO(job_free) struct job *job =
        job_from_source("its job", json_object_get(result, "job"), program->origin->source, err);
    if (!job || !stands_for(job, function, err) || !may_ask(err))
        return NULL;
    struct parsed *parsed = NEW(struct parsed);
    *parsed = (struct parsed){.holders = 1, .job = TAKE(job), .folder = str_dup("/")};
    AUTO_REQUEST request = {.parsed = parsed,
                            .problem = json_incref(json_object_get(result, "problem")),
                            .timeout_ms = (cl_long)(1e3 * patience()),
                            .binaries_only = true};
    struct loadout *loadout = look_up(&request, result, program->context, device, err);
    bool needs_source = loadout ? !loadout_get(loadout, 0)->kernel : err->code == ERR_BUILD;
    if (!needs_source)
        return loadout;
    /* A variant's source holds every kernel of the program, and so is fetched only now. */
    loadout_free(loadout);
    request.binaries_only = false;
    return look_up(&request, result, program->context, device, err);
}

/* One that was tuned with the allowed tolerance goes first, and then one that fixes more scalars. */
static bool goes_before(const struct offer *a, const struct offer *b)
{
    if (offer_is_final(a) != offer_is_final(b))
        return offer_is_final(a);
    return offer_job(a)->problem_name_count > offer_job(b)->problem_name_count;
}

static void add_offer(struct spot *spot, struct loadout *loadout, size_t arg_count)
{
    struct offer offer = {loadout, NEW_ARRAY(uint64_t, loadout->count * arg_count)};
    PUSH(spot->offers, spot->offer_count) = offer;
    size_t at = spot->offer_count - 1;
    for (; at && goes_before(&offer, &spot->offers[at - 1]); at--)
        spot->offers[at] = spot->offers[at - 1];
    spot->offers[at] = offer;
}

static const char *explain_lack(const struct shelf *shelf, const struct error *loading)
{
    if (shelf->trouble)
        return shelf->trouble;
    if (loading->code)
        return loading->message;
    return json_array_size(shelf->results) ? "tuned only for other launch sizes" : "not tuned yet";
}

/* For a spot that has no offer. */
static void stock(struct spot *spot, const struct function *function, const struct shelf *shelf)
{
    struct error err = {ERR_NONE};
    spot->has_chosen = false;
    spot->told = NULL;
    spot->retry_at = shelf->retry_at;
    for (size_t i = 0; i < json_array_size(shelf->results); i++) {
        const json_t *result = json_array_get(shelf->results, i);
        if (memcmp(&shelf->ranges[i], &spot->range, sizeof spot->range) != 0)
            continue;
        struct loadout *loadout = load(function, spot->device, result, &err);
        if (loadout)
            add_offer(spot, loadout, function->arg_count);
    }
    if (!spot->offer_count && err.code == ERR_TIMEOUT)
        spot->retry_at = silent_until;
    char *lack = str_dup(explain_lack(shelf, &err));
    free(spot->lack);
    spot->lack = lack;
}

struct search {
    struct function *function;
    cl_device_id device;
    const struct range *range;
    struct spot **bucket, *made;
};

static bool add_spot(void *argument, struct error *err)
{
    (void)err;
    struct search *search = argument;
    struct function *function = search->function;
    struct shelf *shelf = find_shelf(function, search->device);
    bool is_tuned = false;
    for (size_t i = 0; i < json_array_size(shelf->results); i++)
        is_tuned |= memcmp(&shelf->ranges[i], search->range, sizeof *search->range) == 0;
    if (function->spot_count >= MOST_SPOTS && !is_tuned) {
        if (!shelf->overflow.lack)
            shelf->overflow = (struct spot){.recorder = shelf->recorder,
                                            .lack = str_dup("it is launched at too many different sizes")};
        search->made = &shelf->overflow;
        return true;
    }
    struct spot *spot = NEW(struct spot);
    *spot = (struct spot){*search->bucket, search->device, *search->range, shelf->recorder};
    stock(spot, function, shelf);
    function->spot_count++;
    search->made = *search->bucket = spot;
    return true;
}

static bool restock(void *argument, struct error *err)
{
    (void)err;
    const struct search *search = argument;
    stock(search->made, search->function, find_shelf(search->function, search->device));
    return true;
}

struct spot *spot_find(struct function *function, cl_device_id device, const struct range *range)
{
    struct spot **bucket = &function->spots[hash_short(range, sizeof *range) % SPOT_BUCKETS], *spot = *bucket;
    while (spot && (spot->device != device || memcmp(&spot->range, range, sizeof *range) != 0))
        spot = spot->next;
    struct search search = {function, device, range, bucket, spot};
    if (!spot)
        guarded(add_spot, &search);
    else if (is_due(spot->retry_at))
        guarded(restock, &search);
    return search.made;
}

void function_free(struct function *function)
{
    for (size_t i = 0; i < SPOT_BUCKETS; i++) {
        for (struct spot *spot = function->spots[i], *after; spot; spot = after) {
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
    for (struct shelf *shelf = function->shelves, *after; shelf; shelf = after) {
        after = shelf->next;
        json_decref(shelf->results);
        recorder_free(shelf->recorder);
        free(shelf->ranges);
        free(shelf->trouble);
        free(shelf->overflow.lack);
        free(shelf);
    }
    free(function->name);
    free(function);
}
