#include "client/cli/results/analysis.h"

#include "client/cli/results/stored.h"
#include "common/base/sort.h"
#include "common/store/trials.h"

#include <ctype.h>
#include <math.h>

/* Best times this close are the same, as far as one trial each can tell. */
#define SAME_TIME 1.02

static bool has_failed(const json_t *trial)
{
    return !(json_get_number(trial, "ms") > 0);
}

/* The trials that have one value of one knob. */
struct level {
    json_t *value;
    double *times;
    size_t time_count, trials;
};

struct levels {
    struct level *list;
    size_t count;
    json_t *index; /* by the value's text */
};

static void levels_clear(struct levels *levels)
{
    for (size_t i = 0; i < levels->count; i++)
        free(levels->list[i].times);
    free(levels->list);
    json_decref(levels->index);
}

static struct level *level_of(struct levels *levels, json_t *value)
{
    AUTO(free) char *text = json_compact(value);
    if (!json_object_get(levels->index, text)) {
        json_object_set_new(levels->index, text, json_integer((json_int_t)levels->count));
        PUSH(levels->list, levels->count) = (struct level){value};
    }
    return &levels->list[json_get_int(levels->index, text)];
}

static void gather(const json_t *knob, const json_t *trials, struct levels *levels)
{
    const json_t *values = json_object_get(knob, "values");
    for (size_t i = 0; i < json_array_size(values); i++)
        level_of(levels, json_array_get(values, i));
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *trial = json_array_get(trials, i);
        struct level *level = level_of(levels, trial_value(trial, knob));
        level->trials++;
        if (!has_failed(trial))
            PUSH(level->times, level->time_count) = json_get_number(trial, "ms");
    }
    for (size_t i = 0; i < levels->count; i++)
        sort_numbers(levels->list[i].times, levels->list[i].time_count);
}

/* Epsilon squared, which unlike eta squared does not favour a knob for having many values. */
static double variance_share(const struct levels *levels)
{
    double count = 0, groups = 0, sum = 0, squares = 0, explained = 0;
    for (size_t i = 0; i < levels->count; i++) {
        const struct level *level = &levels->list[i];
        double own = 0;
        for (size_t t = 0; t < level->time_count; t++) {
            own += log(level->times[t]);
            squares += pow(log(level->times[t]), 2);
        }
        count += (double)level->time_count;
        groups += level->time_count > 0;
        sum += own;
        explained += level->time_count ? own * own / (double)level->time_count : 0;
    }
    double total = squares - sum * sum / count, within = squares - explained;
    if (groups < 2 || total < 1e-9)
        return 0;
    return count == groups ? 1 : fmin(1, fmax(0, 1 - within / (count - groups) * (count - 1) / total));
}

static uint64_t hash_setting(const char *name, const json_t *value)
{
    AUTO_BUF text = {0};
    buf_printf(&text, "%s=", name);
    json_append(&text, value);
    return hash_short(text.data, text.size);
}

/* For each trial, the sum of its settings' hashes, from which one knob's can be taken away. */
static uint64_t *hash_configs(const json_t *knobs, const json_t *trials)
{
    uint64_t *sums = NEW_ARRAY(uint64_t, json_array_size(trials));
    for (size_t i = 0; i < json_array_size(trials); i++) {
        AUTO_JSON *config = trial_config(json_array_get(trials, i), knobs);
        const char *name;
        json_t *value;
        json_object_foreach (config, name, value)
            sums[i] += hash_setting(name, value);
    }
    return sums;
}

/* Whether trials that differ in this knob alone always came to the same code. */
static bool leaves_code_alone(const json_t *knob, const json_t *trials, const uint64_t *sums, size_t tried)
{
    AUTO_JSON *codes = json_object();
    size_t pairs = 0;
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *trial = json_array_get(trials, i);
        const char *code = json_get_text(trial, "code");
        if (!code)
            continue;
        char rest[17];
        snprintf(rest, sizeof rest, "%llx",
                 (unsigned long long)(sums[i] -
                                      hash_setting(json_get_text(knob, "name"), trial_value(trial, knob))));
        const char *other = json_get_text(codes, rest);
        if (other && !str_eq(other, code))
            return false;
        pairs += other != NULL;
        json_object_set(codes, rest, json_object_get(trial, "code"));
    }
    /* One pair says little of a knob with many values. */
    return pairs >= MIN(tried - 1, 3);
}

static json_t *analyse_knob(const json_t *knob, const json_t *trials, const uint64_t *sums)
{
    SCOPED(levels_clear) struct levels levels = {.index = json_object()};
    gather(knob, trials, &levels);
    json_t *values = json_array();
    double least = INFINITY, most = 0;
    for (size_t i = 0; i < levels.count; i++) {
        const struct level *level = &levels.list[i];
        size_t count = level->time_count;
        if (!level->trials)
            continue;
        double best = count ? level->times[0] : INFINITY;
        double median = count ? (level->times[count / 2] + level->times[(count - 1) / 2]) / 2 : NAN;
        least = fmin(least, best);
        most = fmax(most, best);
        json_array_append_new(values,
                              JSON("{s:O, s:I, s:I, s:o, s:o}", "value", level->value, "trials",
                                   (json_int_t)level->trials, "failed", (json_int_t)(level->trials - count),
                                   "best_ms", json_from_number(best), "median_ms", json_from_number(median)));
    }
    size_t tried = json_array_size(values);
    const char *idle = tried < 2                                      ? "not varied"
                       : leaves_code_alone(knob, trials, sums, tried) ? "same binary"
                       : most / least < SAME_TIME                     ? "same time"
                                                                      : NULL;
    return JSON("{s:O, s:O?, s:O, s:f, s:s?, s:o}", "name", json_object_get(knob, "name"), "kind",
                json_object_get(knob, "kind"), "baseline", json_object_get(knob, "baseline"), "share",
                variance_share(&levels), "idle", idle, "values", values);
}

static double weight_of(const json_t *knob)
{
    return json_get_number(knob, "share") + 2 * !json_get_text(knob, "idle");
}

static int weightier_first(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int order = ORDER(weight_of(b), weight_of(a));
    return order ? order : strverscmp(json_get_text(a, "name"), json_get_text(b, "name"));
}

/* {"file", "line"} of an unroll knob's loop, or NULL. A study has only its name: FILE:LINE or FILE:LINE.2. */
static json_t *loop_of(const json_t *knob)
{
    const char *name = json_get_text(knob, "name");
    if (!str_eq(json_get_text(knob, "kind"), "unroll") || !name || strchr(name, ':') == strrchr(name, ':'))
        return NULL;
    const char *file = strchr(name, ':') + 1, *line = strrchr(name, ':') + 1;
    return JSON("{s:s%, s:I}", "file", file, (size_t)(line - 1 - file), "line",
                (json_int_t)strtoll(line, NULL, 10));
}

json_t *analyse_knobs(const json_t *study)
{
    const json_t *knobs = json_object_get(study, "knobs"), *trials = json_object_get(study, "trials");
    AUTO(free) uint64_t *sums = hash_configs(knobs, trials);
    AUTO_JSON *list = json_array();
    for (size_t i = 0; i < json_array_size(knobs); i++) {
        json_t *analysis = analyse_knob(json_array_get(knobs, i), trials, sums);
        json_object_update_new(analysis, JSON("{s:o*}", "loop", loop_of(json_array_get(knobs, i))));
        json_array_append_new(list, analysis);
    }
    return json_array_sorted(list, weightier_first);
}

/* For each trial, the one that tells how it went: itself, or for a duplicate the trial that ran its code. */
static json_t *analyse_originals(const json_t *study)
{
    const json_t *trials = json_object_get(study, "trials");
    AUTO_JSON *by_code = json_object();
    for (size_t i = 0; i < json_array_size(trials); i++) {
        json_t *trial = json_array_get(trials, i);
        if (json_get_text(trial, "code") && !str_eq(json_get_text(trial, "outcome"), "duplicate"))
            json_object_set(by_code, json_get_text(trial, "code"), trial);
    }
    json_t *originals = json_array();
    for (size_t i = 0; i < json_array_size(trials); i++) {
        json_t *trial = json_array_get(trials, i),
               *twin = json_object_get(by_code, json_get_text(trial, "code"));
        bool stands_in = twin && str_eq(json_get_text(trial, "outcome"), "duplicate") &&
                         has_failed(twin) == has_failed(trial);
        json_array_append(originals, stands_in ? twin : trial);
    }
    return originals;
}

/* A compiler's first error, or else the log's first line. */
static char *cause_in(const char *log)
{
    const char *line = strstr(log, "error:");
    for (line = line ? line : log; line > log && line[-1] != '\n';)
        line--;
    return mem_dup(line, strcspn(line, "\n"));
}

/* Causes that differ only in their numbers are one. */
static char *group_key(const char *outcome, const char *cause)
{
    AUTO_BUF key = {0};
    buf_puts(&key, outcome);
    for (const char *at = cause; *at;) {
        bool in_word = at > cause && (isalnum((unsigned char)at[-1]) || at[-1] == '_');
        char *end = (char *)at;
        if (!in_word && isdigit((unsigned char)at[*at == '-']))
            strtod(at, &end);
        buf_add(&key, end > at ? "#" : at, 1);
        at = MAX(end, at + 1);
    }
    return buf_take(&key);
}

/* Removes the members of `shared` whose being equal to the config's is `equal`. */
static void drop_members(json_t *shared, const json_t *config, bool equal)
{
    const char *name;
    json_t *value;
    void *next;
    json_object_foreach_safe (shared, next, name, value)
        if (json_equal(value, json_object_get(config, name)) == equal)
            json_object_del(shared, name);
}

static void add_failure(json_t *groups, const json_t *trial, json_t *config)
{
    const char *outcome = json_get_text(trial, "outcome"), *log = json_get_text(trial, "detail");
    log = log ? log : "";
    AUTO(free) char *cause = cause_in(log), *key = group_key(outcome, cause);
    json_t *group = json_object_get(groups, key);
    if (!group) {
        group = JSON("{s:s, s:s, s:i, s:o, s:O, s:s}", "outcome", outcome, "cause", cause, "count", 0,
                     "shared", json_copy(config), "config", json_object_get(trial, "config"), "log", log);
        json_object_set_new(groups, key, group);
    }
    json_object_set_new(group, "count", json_integer(json_get_int(group, "count") + 1));
    drop_members(json_object_get(group, "shared"), config, false);
}

static int commoner_first(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int64_t more = json_get_int(b, "count") - json_get_int(a, "count");
    return more ? (int)more : strcmp(json_get_text(a, "cause"), json_get_text(b, "cause"));
}

json_t *analyse_failures(const json_t *study)
{
    const json_t *knobs = json_object_get(study, "knobs"), *trials = json_object_get(study, "trials");
    AUTO_JSON *groups = json_object(), *list = json_array(), *originals = analyse_originals(study),
              *universal = NULL;
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *trial = json_array_get(trials, i);
        AUTO_JSON *config = trial_config(trial, knobs);
        universal = universal ? universal : json_copy(config);
        drop_members(universal, config, false);
        if (has_failed(trial))
            add_failure(groups, json_array_get(originals, i), config);
    }
    const char *key;
    json_t *group;
    json_object_foreach (groups, key, group) {
        drop_members(json_object_get(group, "shared"), universal, true);
        json_array_append(list, group);
    }
    return json_array_sorted(list, commoner_first);
}

json_t *analyse_outcomes(const json_t *study)
{
    const json_t *trials = json_object_get(study, "trials");
    json_t *counts = json_object();
    for (enum outcome outcome = 0; outcome < OUTCOME_RUNNING; outcome++) {
        json_int_t count = 0;
        for (size_t i = 0; i < json_array_size(trials); i++)
            count += str_eq(json_get_text(json_array_get(trials, i), "outcome"), outcome_names[outcome]);
        json_object_set_new(counts, outcome_names[outcome], json_integer(count));
    }
    return counts;
}
