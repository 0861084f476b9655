#include "daemon/tuning/reader.h"

#include "common/facts/macros.h"
#include "common/job/macros.h"
#include "daemon/knobs/offers.h"

struct survey {
    const struct source *source;
    const char *options;
    json_t *wanted;
    char *probe;
};

static void survey_macros(void *argument)
{
    struct survey *survey = argument;
    survey->wanted = macros_wanted(survey->source, survey->options);
    survey->probe = macros_probe(survey->wanted);
}

/* Tuned macros are not asked about, so one build of the probe serves all of their values. */
static json_t *ask_driver(struct builds *builds, const char *options, struct error *err)
{
    struct survey survey = {builds->job->source, options};
    fiber_offload(survey_macros, &survey);
    AUTO_JSON *wanted = survey.wanted;
    AUTO_RECIPE recipe = {MACROS_KERNEL, survey.probe, str_dup(builds->job->options), .inspect = true};
    if (!json_object_size(wanted))
        return TAKE(wanted);
    AUTO(build_release) struct build *build = build_hold(builds, &recipe);
    if (build_wait(build, INFINITY, err))
        return macros_read(wanted, json_get_text(build->reply.json, "kernels"));
    if (err->code != ERR_CANCELLED && err->code != ERR_DEVICE)
        error_prefix(err, MACROS_FAILURE);
    return NULL;
}

static bool tunes_macros(const struct job *job)
{
    for (size_t i = 0; i < job->parameter_count; i++)
        if (job_compiles_parameter(job, i))
            return true;
    return false;
}

bool reader_read(struct builds *builds, const struct target *target, const char *options, bool keep,
                 struct reading *out, struct error *err)
{
    const struct job *job = builds->job;
    AUTO(free) char *compiler_options = target_compiler_options(target, options, job->environment);
    AUTO_JSON *macros = ask_driver(builds, compiler_options, err);
    if (!macros)
        return err->code != ERR_CANCELLED && err->code != ERR_DEVICE;
    AUTO_MESSAGE reply = {0};
    json_t *request = reading_request(job->source, job->kernel, compiler_options, macros, tunes_macros(job));
    if (keep) {
        json_decref(builds->reading);
        builds->reading = json_incref(request);
    }
    if (crew_read(builds->crew, request, job->source->text, keep, &reply, err) &&
        reading_take(job->source, &reply, out, err))
        return true;
    if (err->code == ERR_CANCELLED)
        return false;
    reading_explain(err);
    return true;
}

static json_t *ask_once(struct builds *builds, json_t *request, struct error *err)
{
    AUTO_MESSAGE reading = {0};
    AUTO_MESSAGE reply = {0};
    if (!crew_reader(builds->crew) && !crew_read(builds->crew, json_incref(builds->reading),
                                                 builds->job->source->text, true, &reading, err))
        return NULL;
    struct process *reader = crew_reader(builds->crew);
    bool ok = reader ? process_call(reader, json_incref(request), NULL, READING_SECONDS, &reply, err)
                     : FAIL(err, ERR_CRASHED, "it ended");
    return ok ? json_incref(reply.json) : NULL;
}

json_t *reader_ask(struct builds *builds, json_t *request, struct error *err)
{
    json_t *answer = ask_once(builds, request, err);
    /* It may have died of something other than this request. */
    if (!answer && err->code == ERR_CRASHED)
        answer = ask_once(builds, request, err);
    if (answer || err->code == ERR_CANCELLED)
        return answer;
    error_prefix(err, err->code == ERR_BUILD ? "it cannot be restructured so" : "the reader failed");
    err->code = ERR_BUILD;
    return NULL;
}

bool reader_offers(struct builds *builds, const struct kernel_info *kernel, json_t **out, struct error *err)
{
    *out = NULL;
    AUTO(free) char *why_none = offers_why_none(kernel);
    if (why_none || !kernel->job->restructure)
        return true;
    struct range range;
    json_t *launch = range_eval(kernel->job, &kernel->scope, &range, err)
                         ? offers_launch(kernel, &kernel->scope, &range, err)
                         : NULL;
    if (!launch)
        return false;
    AUTO_JSON *request = reading_request_offers(launch);
    *out = reader_ask(builds, request, err);
    if (*out || err->code == ERR_CANCELLED)
        return *out;
    json_t *refused = json_object();
    for (size_t i = 0; i < TRANSFORM_COUNT; i++)
        json_object_set_new(refused, transform_names[i], json_from_text(err->message));
    *out = JSON("{s:o}", "refused", refused);
    return true;
}

bool reader_allows(struct builds *builds, const struct target *target, const struct knobs *knobs,
                   const choice *config, const struct variant *variant, struct error *err)
{
    const struct job *job = builds->job;
    AUTO(free) char *needs_facts = config_refusal(knobs, config, NULL, true);
    AUTO(free) char *baseline = job_build_options(job, &knobs->kernel.scope);
    if (!knobs->kernel.facts || !needs_facts || config_is_restructured(knobs, config))
        return true;
    AUTO_RECIPE own = {0};
    if (!recipe_unedited(job, &variant->scope, &own, err))
        return false;
    if (str_eq(baseline, own.options))
        return true;
    SCOPED(reading_clear) struct reading reading = {0};
    if (!reader_read(builds, target, own.options, false, &reading, err))
        return false;
    AUTO(free) char *refusal = config_refusal(knobs, config, reading.facts, false);
    return !refusal || FAIL(err, ERR_WRONG, "with these values of its macros, %s", refusal);
}
