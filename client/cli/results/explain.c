#include "client/cli/results/explain.h"

#include "client/cli/results/analysis.h"
#include "client/cli/results/diff.h"

static json_t *resources_of(const json_t *study, const json_t *config)
{
    const json_t *trials = json_object_get(study, "trials");
    for (size_t i = 0; i < json_array_size(trials); i++)
        if (json_equal(json_object_get(json_array_get(trials, i), "config"), config))
            return json_object_get(json_array_get(trials, i), "resources");
    return NULL;
}

static bool is_baseline(const json_t *trial, const json_t *knobs)
{
    for (size_t i = 0; i < json_array_size(knobs); i++) {
        const json_t *knob = json_array_get(knobs, i);
        if (!json_equal(trial_value(trial, knob), json_object_get(knob, "baseline")))
            return false;
    }
    /* An earlier job may have had knobs that the latest has not. */
    AUTO_JSON *config = trial_config(trial, knobs);
    return json_object_size(config) == json_array_size(knobs);
}

static json_t *baseline_resources(const json_t *study)
{
    const json_t *trials = json_object_get(study, "trials");
    for (size_t i = 0; i < json_array_size(trials); i++)
        if (is_baseline(json_array_get(trials, i), json_object_get(study, "knobs")))
            return json_object_get(json_array_get(trials, i), "resources");
    return NULL;
}

/* hone 0.1 credited a change with all that the others lose without it, even beyond the result's own gain. */
static void cap_gains(json_t *result)
{
    const json_t *changes = json_object_get(result, "changes");
    json_t *speedup = json_object_get(result, "speedup");
    for (size_t i = 0; json_is_number(speedup) && i < json_array_size(changes); i++)
        if (json_get_number(json_array_get(changes, i), "gain") > json_number_value(speedup))
            json_object_set(json_array_get(changes, i), "gain", speedup);
}

void explain_with_study(json_t *result, const json_t *study)
{
    cap_gains(result);
    const json_t *best = json_object_get(json_array_get(json_object_get(result, "variants"), 0), "config");
    json_object_update_new(result,
                           JSON("{s:o, s:o, s:o, s:O?, s:O?}", "trials", analyse_outcomes(study), "knobs",
                                analyse_knobs(study), "failures", analyse_failures(study), "resources",
                                resources_of(study, best), "baseline_resources", baseline_resources(study)));
}

static bool is_restructured(const json_t *variant)
{
    return json_object_get(json_object_get(variant, "overrides"), "global");
}

char *explain_patch(const json_t *result, const struct job *job)
{
    const json_t *best = json_array_get(json_object_get(result, "variants"), 0);
    if (!job || !job->source->text || !json_get_text(best, "source") || is_restructured(best))
        return NULL;
    struct diff diff = diff_sources(job, json_get_text(best, "source"), true);
    AUTO(free) char *text = diff.text;
    return diff.is_from_disk && *text ? TAKE(text) : NULL;
}

void explain_with_job(json_t *result, const struct job *job)
{
    const json_t *variants = json_object_get(result, "variants");
    const char *original = job ? job->source->text : NULL;
    const char *edited = json_get_text(json_array_get(variants, 0), "source");
    const char *source = edited ? edited : original;
    AUTO(free) char *diff = NULL;
    if (original && is_restructured(json_array_get(variants, 0)))
        diff = str_dup(
            "// The kernel is restructured as a whole, with a launch of its own, so there is no patch.\n"
            "// `hone show --source` prints it.\n");
    else if (original)
        diff = diff_sources(job, source, false).text;
    json_object_update_new(result, JSON("{s:s?, s:s?}", "source", source, "diff", diff));
    for (size_t i = 0; i < json_array_size(variants); i++)
        json_object_del(json_array_get(variants, i), "source");
}
