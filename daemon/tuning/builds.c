#include "daemon/tuning/builds.h"

#include "daemon/tuning/reader.h"
#include "daemon/tuning/trial.h"

#include <assert.h>

enum { KEPT_BYTES = 128 << 20 };

/* A variant's config shares its values with the knobs, which the loop goes on using meanwhile. */
#ifndef JANSSON_THREAD_SAFE_REFCOUNT
#error "Jansson must count references atomically"
#endif

struct making {
    const struct knobs *knobs;
    const choice *config;
    struct variant *variant;
    struct error *err;
    const json_t *answer;
    bool ok;
};

static void make_now(void *argument)
{
    struct making *making = argument;
    making->ok =
        variant_make_with(making->knobs, making->config, making->answer, making->variant, making->err);
}

bool builds_is_withdrawn(const struct builds *builds, const struct knobs *knobs, const choice *config)
{
    for (size_t i = 0; i < json_array_size(builds->withdrawn); i++)
        if (config_repeats(knobs, config, json_array_get(builds->withdrawn, i)))
            return true;
    return false;
}

bool builds_make_variant(struct builds *builds, const struct knobs *knobs, const choice *config,
                         struct variant *out, struct error *err)
{
    if (builds_is_withdrawn(builds, knobs, config))
        return FAIL(err, ERR_WRONG, "it has the changes of a variant whose output was wrong in a program");
    struct making making = {knobs, config, out, err};
    /* One at a time, or a task's many fibers would fill the pool, and commits would wait. */
    lock_take(&builds->making);
    bool needs_reader = config_is_restructured(knobs, config);
    AUTO_JSON *request = needs_reader ? variant_request(knobs, config, err) : NULL;
    AUTO_JSON *answer = request ? reader_ask(builds, request, err) : NULL;
    making.answer = answer;
    if (answer || !needs_reader)
        fiber_offload(make_now, &making);
    lock_give(&builds->making);
    return making.ok;
}

static void forget(struct build *build)
{
    build->builds->bytes -= build->reply.attached.size;
    message_clear(&build->reply);
    free(TAKE(build->message));
    build->failure = ERR_NONE;
    build->state = BUILD_ABSENT;
}

static void drop_request(struct build *build)
{
    json_decref(TAKE(build->request));
    buf_clear(&build->source);
}

static void work(void *argument)
{
    struct build *build = argument;
    struct builds *builds = build->builds;
    struct error err;
    if (!crew_build(builds->crew, json_incref(build->request), &build->source, builds->time_limit,
                    &build->wanted, &build->reply, &build->seconds, &err)) {
        build->failure = err.code;
        build->message = str_dup(err.message);
    }
    if (build->failure != ERR_CANCELLED)
        drop_request(build);
    if (build->failure != ERR_CANCELLED && build->failure != ERR_DEVICE) {
        builds->total_seconds += build->seconds;
        builds->longest_seconds = fmax(builds->longest_seconds, build->seconds);
        builds->ended++;
    }
    build->state = BUILD_ENDED;
    builds->bytes += build->reply.attached.size;
    for (size_t i = 0; i < builds->count && builds->bytes > KEPT_BYTES; i++)
        if (builds->list[i]->state == BUILD_ENDED && !builds->list[i]->holders)
            forget(builds->list[i]);
    event_notify(&build->ended);
}

/* Unless it is under way or has come to its own end. One that was broken off has kept its request. */
static void start(struct build *build)
{
    if (build->failure == ERR_CANCELLED)
        forget(build);
    build->wanted = true;
    if (build->state != BUILD_ABSENT)
        return;
    build->state = BUILD_RUNNING;
    build->asked_at = processes_clock();
    fiber_start(&build->builds->running, work, build);
}

static struct build *hold(struct builds *builds, const struct recipe *recipe, bool anew)
{
    AUTO_JSON *request =
        JSON("{s:s, s:s*, s:s, s:O*, s:b}", "method", "build", "kernel", recipe->kernel, "options",
             recipe->options, "constants", recipe->constants, "inspect", recipe->inspect);
    const char *text = recipe->text ? recipe->text : builds->text;
    struct hash parts[] = {hash_json(request), text ? hash_bytes(text, strlen(text)) : builds->job->key};
    struct hash key = hash_bytes(parts, sizeof parts);

    struct build *build = NULL;
    for (size_t i = 0; i < builds->count && !build; i++)
        if (str_eq(builds->list[i]->key.hex, key.hex))
            build = builds->list[i];
    if (!build) {
        build = NEW(struct build);
        *build = (struct build){builds, key};
        PUSH(builds->list, builds->count) = build;
    }
    if (build->state == BUILD_ENDED && anew)
        forget(build);
    build->holders++;
    if (build->state == BUILD_ABSENT && !build->request) {
        const struct source *source = builds->job->source;
        if (recipe->constants)
            buf_add(&build->source, source->module, source->module_size);
        else
            buf_puts(&build->source, text ? text : source->text);
        build->request = TAKE(request);
    }
    start(build);
    return build;
}

struct build *build_hold(struct builds *builds, const struct recipe *recipe)
{
    return hold(builds, recipe, false);
}

struct build *build_renew(struct builds *builds, const struct recipe *recipe)
{
    return hold(builds, recipe, true);
}

void build_release(struct build *build)
{
    if (!build)
        return;
    assert(build->holders);
    build->wanted = --build->holders > 0;
}

bool build_wait(struct build *build, double deadline, struct error *err)
{
    start(build);
    while (build->state != BUILD_ENDED)
        if (!event_wait(&build->ended, deadline))
            return FAIL(err, ERR_CANCELLED, "out of time");
    return !build->failure || FAIL(err, build->failure, "%s", build->message);
}

bool build_attempt(struct build *build, bool *built, struct error *err)
{
    *built = build_wait(build, INFINITY, err);
    return *built || error_is_outcome(err->code);
}

double builds_mean_seconds(const struct builds *builds)
{
    return builds->ended ? builds->total_seconds / (double)builds->ended : 0;
}

size_t builds_followers(const struct builds *builds)
{
    double long_ago = processes_clock() - 3 * builds_mean_seconds(builds);
    size_t count = 0;
    for (size_t i = 0; i < builds->count; i++) {
        const struct build *build = builds->list[i];
        if (build->state == BUILD_RUNNING && build->holders && build->asked_at < long_ago)
            count += build->holders - 1;
    }
    return count;
}

void builds_stop(struct builds *builds)
{
    for (size_t i = 0; i < builds->count; i++)
        builds->list[i]->wanted = false;
    crew_drop_builds(builds->crew, 0);
    team_join(&builds->running);
}

void builds_clear(struct builds *builds)
{
    builds_stop(builds);
    for (size_t i = 0; i < builds->count; i++) {
        forget(builds->list[i]);
        drop_request(builds->list[i]);
        free(builds->list[i]);
    }
    free(TAKE(builds->list));
    builds->count = 0;
    json_decref(TAKE(builds->reading));
    json_decref(TAKE(builds->withdrawn));
}
