#include "client/cli/results/stored.h"

/* Joins the lists under `key` in all pages of a method's answer. */
static json_t *all_pages(struct invocation *invocation, const char *method, json_t *parameters,
                         const char *key, struct error *err)
{
    AUTO_JSON *all = json_array();
    for (;;) {
        AUTO_JSON *page = cli_call(invocation, method, json_incref(parameters), false, err);
        if (!page)
            return NULL;
        json_array_extend(all, json_object_get(page, key));
        if (!json_get_int(page, "next"))
            return TAKE(all);
        json_object_set(parameters, "after", json_object_get(page, "next"));
    }
}

static json_t *selected(struct invocation *invocation, const char *word, const char *method, const char *key,
                        struct error *err)
{
    static const struct option filters[] = {STORED_FILTERS};
    AUTO_JSON *selection = word ? cli_selection(word, err) : json_object();
    for (size_t i = 0; selection && i < COUNT(filters); i++) {
        const char *text = json_get_text(invocation->options, filters[i].name);
        if (text)
            json_object_set_new(selection, filters[i].name, json_from_text(text));
    }
    return selection ? all_pages(invocation, method, selection, key, err) : NULL;
}

static int listing_order(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    static const char *const keys[] = {"kernel", "device", "driver"};
    for (size_t i = 0; i < COUNT(keys); i++) {
        int order = strverscmp(json_get_text(a, keys[i]), json_get_text(b, keys[i]));
        if (order)
            return order;
    }
    return json_get_int(a, "id") < json_get_int(b, "id") ? -1 : 1;
}

json_t *stored_list(struct invocation *invocation, const char *word, struct error *err)
{
    AUTO_JSON *results = selected(invocation, word, "List", "results", err);
    return results ? json_array_sorted(results, listing_order) : NULL;
}

/* One that was just listed. Takes `parameters`. */
static json_t *fetch_result(struct invocation *invocation, json_t *parameters, struct error *err)
{
    AUTO_JSON *reply = cli_call(invocation, "Show", parameters, false, err);
    invocation->outdated = !reply && err->code == ERR_NOT_FOUND;
    return json_incref(json_object_get(reply, "result"));
}

json_t *stored_whole_result(struct invocation *invocation, json_t *id, struct error *err)
{
    return fetch_result(invocation, JSON("{s:O, s:b, s:b}", "id", id, "source", true, "binary", true), err);
}

json_t *stored_results(struct invocation *invocation, const char *word, bool with_source, struct error *err)
{
    AUTO_JSON *listed = stored_list(invocation, word, err), *results = json_array();
    if (listed && word && !json_array_size(listed)) {
        error_set(err, ERR_NOT_FOUND, "there is no result for %s: `hone list` shows them", word);
        return NULL;
    }
    for (size_t i = 0; i < json_array_size(listed); i++) {
        json_t *id = json_object_get(json_array_get(listed, i), "id");
        json_t *result = fetch_result(invocation, JSON("{s:O, s:b}", "id", id, "source", with_source), err);
        if (!result)
            return NULL;
        json_array_append_new(results, result);
    }
    return listed ? TAKE(results) : NULL;
}

static bool add_trials(struct invocation *invocation, json_t *study, struct error *err)
{
    AUTO_JSON *parameters = JSON("{s:O}", "study", json_object_get(study, "id"));
    json_t *trials = all_pages(invocation, "Trials", parameters, "trials", err);
    return trials && json_object_set_new(study, "trials", trials) == 0;
}

json_t *stored_studies(struct invocation *invocation, const char *word, struct error *err)
{
    AUTO_JSON *studies = selected(invocation, word, "Studies", "studies", err);
    if (studies && word && !json_array_size(studies)) {
        error_set(err, ERR_NOT_FOUND, "you have no trials for %s: `hone list` shows what was tuned", word);
        return NULL;
    }
    for (size_t i = 0; i < json_array_size(studies); i++)
        if (!add_trials(invocation, json_array_get(studies, i), err))
            return NULL;
    return TAKE(studies);
}

json_t *stored_study_of(struct invocation *invocation, const json_t *result, struct error *err)
{
    AUTO_JSON *parameters = JSON("{s:O}", "id", json_object_get(result, "id"));
    AUTO_JSON *studies = all_pages(invocation, "Studies", parameters, "studies", err);
    json_t *study = json_array_get(studies, 0);
    if (!study)
        return studies ? JSON("{s:[], s:[]}", "knobs", "trials") : NULL;
    return add_trials(invocation, study, err) ? json_incref(study) : NULL;
}

struct job *stored_job_of(struct invocation *invocation, const json_t *result, struct error *err)
{
    if (!json_get_int(result, "job")) {
        error_set(err, ERR_NOT_FOUND,
                  "result %lld is published without its job: `hone lookup JOB --json` gives its source",
                  (long long)json_get_int(result, "id"));
        return NULL;
    }
    AUTO_JSON *sent =
        cli_call(invocation, "Submission", JSON("{s:O}", "id", json_object_get(result, "job")), false, err);
    return sent ? job_from_json(json_get_text(sent, "name"), json_object_get(sent, "job"),
                                &(struct source_files){json_object_get(sent, "files")}, err)
                : NULL;
}

json_t *trial_value(const json_t *trial, const json_t *knob)
{
    json_t *value = json_object_get(json_object_get(trial, "config"), json_get_text(knob, "name"));
    return value ? value : json_object_get(knob, "baseline");
}

json_t *trial_config(const json_t *trial, const json_t *knobs)
{
    json_t *config = json_object();
    for (size_t i = 0; i < json_array_size(knobs); i++) {
        const json_t *knob = json_array_get(knobs, i);
        json_object_set(config, json_get_text(knob, "name"), json_object_get(knob, "baseline"));
    }
    json_object_update(config, json_object_get(trial, "config"));
    return config;
}
