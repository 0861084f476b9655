#include "client/cli/results/stored.h"

/* The lists under `key` in the pages of a method's answer. */
struct pages {
    const char *method, *key;
    json_t *parameters; /* NULL after a failure */
    size_t most, visited;
};

/* Takes the parameters. */
static bool visit_pages(struct invocation *invocation, struct pages *pages, visit_stored *visit,
                        void *context, struct error *err)
{
    AUTO_JSON *parameters = TAKE(pages->parameters);
    while (parameters) {
        AUTO_JSON *page = cli_call(invocation, pages->method, json_incref(parameters), false, err);
        const json_t *list = json_object_get(page, pages->key);
        for (size_t i = 0; i < json_array_size(list) && pages->visited < pages->most; i++, pages->visited++)
            if (!visit(context, json_array_get(list, i), err))
                return false;
        if (!json_get_int(page, "next") || pages->visited == pages->most)
            return page;
        json_object_set(parameters, "after", json_object_get(page, "next"));
    }
    return false;
}

static bool collect(void *list, json_t *entry, struct error *err)
{
    (void)err;
    json_array_append(list, entry);
    return true;
}

static json_t *selection_of(const struct invocation *invocation, const char *word, struct error *err)
{
    static const struct option filters[] = {STORED_FILTERS};
    json_t *selection = word ? cli_selection(word, err) : json_object();
    for (size_t i = 0; selection && i < COUNT(filters); i++) {
        const char *text = json_get_text(invocation->options, filters[i].name);
        if (text)
            json_object_set_new(selection, filters[i].name, json_from_text(text));
    }
    return selection;
}

bool stored_each_listed(struct invocation *invocation, const char *word, visit_stored *visit, void *context,
                        struct error *err)
{
    struct pages pages = {"List", "results", selection_of(invocation, word, err), SIZE_MAX};
    return visit_pages(invocation, &pages, visit, context, err);
}

bool stored_each_study(struct invocation *invocation, const char *word, visit_stored *visit, void *context,
                       struct error *err)
{
    struct pages pages = {"Studies", "studies", selection_of(invocation, word, err), SIZE_MAX};
    return visit_pages(invocation, &pages, visit, context, err) &&
           (pages.visited || !word ||
            FAIL(err, ERR_NOT_FOUND, "you have no trials for %s: `hone list` shows what was tuned", word));
}

bool stored_each_trial(struct invocation *invocation, const json_t *study, size_t most, visit_stored *visit,
                       void *context, struct error *err)
{
    struct pages pages = {"Trials", "trials", JSON("{s:O}", "study", json_object_get(study, "id")), most};
    return visit_pages(invocation, &pages, visit, context, err);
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
    AUTO_JSON *results = json_array();
    return stored_each_listed(invocation, word, collect, results, err)
               ? json_array_sorted(results, listing_order)
               : NULL;
}

/* One that was just listed. Takes `parameters`. */
static json_t *fetch_result(struct invocation *invocation, json_t *parameters, struct error *err)
{
    AUTO_JSON *reply = cli_call(invocation, "Show", parameters, false, err);
    invocation->outdated = !reply && err->code == ERR_NOT_FOUND;
    return json_incref(json_object_get(reply, "result"));
}

json_t *stored_result(struct invocation *invocation, json_t *id, bool with_binaries, struct error *err)
{
    return fetch_result(invocation,
                        JSON("{s:O, s:b, s:b}", "id", id, "source", true, "binary", with_binaries), err);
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

static bool add_trials(struct invocation *invocation, json_t *study, size_t most, struct error *err)
{
    json_t *trials = json_array();
    json_object_set_new(study, "trials", trials);
    return stored_each_trial(invocation, study, most, collect, trials, err);
}

json_t *stored_studies(struct invocation *invocation, const char *word, struct error *err)
{
    AUTO_JSON *studies = json_array();
    if (!stored_each_study(invocation, word, collect, studies, err))
        return NULL;
    for (size_t i = 0; i < json_array_size(studies); i++)
        if (!add_trials(invocation, json_array_get(studies, i), SIZE_MAX, err))
            return NULL;
    return TAKE(studies);
}

/* Takes `parameters`. JSON's null if they select none. */
static json_t *first_study(struct invocation *invocation, json_t *parameters, struct error *err)
{
    AUTO_JSON *page = cli_call(invocation, "Studies", parameters, false, err);
    json_t *study = json_array_get(json_object_get(page, "studies"), 0);
    return page && !study ? json_null() : json_incref(study);
}

json_t *stored_study_again(struct invocation *invocation, const json_t *study, struct error *err)
{
    json_int_t id = json_get_int(study, "id");
    AUTO_JSON *now = first_study(invocation, JSON("{s:I}", "after", id - 1), err);
    return !now || json_get_int(now, "id") == id ? TAKE(now) : json_null();
}

json_t *stored_study_start(struct invocation *invocation, const json_t *result, size_t most,
                           struct error *err)
{
    AUTO_JSON *study = first_study(invocation, JSON("{s:O}", "id", json_object_get(result, "id")), err);
    if (json_is_null(study))
        return JSON("{s:[], s:[]}", "knobs", "trials");
    return study && add_trials(invocation, study, most, err) ? TAKE(study) : NULL;
}

json_t *stored_study_of(struct invocation *invocation, const json_t *result, struct error *err)
{
    return stored_study_start(invocation, result, SIZE_MAX, err);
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
