/* Times compare only within one file, device and problem, so rows are gathered in such groups. The daemon is
 * sent each group's best rows and an even spread of the rest, which is as much as its model reads. */
#include "client/cli/fleet/foreign.h"

#include "client/cli/fleet/foreign_file.h"
#include "client/cli/terminal.h"
#include "common/base/sort.h"
#include "common/wire/foreign.h"

#include <assert.h>
#include <math.h>

struct row {
    char *config; /* as text, since a file can have a million */
    double time;  /* INFINITY if it failed */
};

struct group {
    json_t *problem; /* may be NULL */
    bool is_wanted;  /* its problem is one of those to tune */
    struct row *rows;
    size_t count;
};

struct gathering {
    const struct job *job;
    const json_t *problems;
    struct group *groups;
    size_t group_count;
    json_t *group_index; /* of the file being read, by device, driver and problem */
    json_t *strangers;   /* the names that are no knob of the job */
    char *other_kernel;  /* of some row that is not for the job's */
    size_t read, of_other_kernels, outside;
};

static void gathering_clear(struct gathering *gathering)
{
    for (struct group *group = gathering->groups;
         gathering->groups && group < gathering->groups + gathering->group_count; group++) {
        for (size_t i = 0; i < group->count; i++)
            free(group->rows[i].config);
        free(group->rows);
        json_decref(group->problem);
    }
    free(gathering->groups);
    json_decref(gathering->group_index);
    json_decref(gathering->strangers);
    free(gathering->other_kernel);
}

/* As the job writes it, or NULL if that is not one of its values. */
static json_t *value_in_job(const struct parameter *parameter, const json_t *json)
{
    AUTO_BUF tuple = {0};
    struct value value;
    for (size_t i = 0; i < json_array_size(json); i++)
        buf_printf(&tuple, "%s%s%s", i ? ", " : "(", show_value(json_array_get(json, i)),
                   i + 1 == json_array_size(json) ? ")" : "");
    if (tuple.size)
        value = (struct value){VALUE_TEXT, .text = tuple.data};
    else if (!value_from_json(json, &value))
        return NULL;
    if (value.kind == VALUE_TEXT)
        value = value_from_text(value.text);
    for (size_t i = 0; i < parameter->count; i++)
        if (value_equal(parameter->values[i], value))
            return value_to_json(parameter->values[i]);
    return NULL;
}

/* The name of one of hone's own knobs that a name may stand for, or NULL. */
static const char *own_knob(const struct job *job, const char *name)
{
    static const char *const sizes[][2] = {
        {"block_size_x", "local[0]"}, {"block_size_y", "local[1]"}, {"block_size_z", "local[2]"}};
    for (size_t i = 0; i < job->dims && i < COUNT(sizes) && !job->local[0]; i++)
        if (str_eq(name, sizes[i][0]))
            return sizes[i][1];
    return strpbrk(name, ":[") ? name : NULL;
}

/* NULL if a parameter has a value that the job does not try. */
static json_t *config_in_job(struct gathering *gathering, json_t *given)
{
    const struct job *job = gathering->job;
    AUTO_JSON *config = json_object();
    for (const struct parameter *parameter = job->parameters;
         parameter < job->parameters + job->parameter_count; parameter++) {
        const json_t *json = json_object_get(given, parameter->name);
        if (json && json_object_set_new(config, parameter->name, value_in_job(parameter, json)) < 0)
            return NULL;
    }
    const char *name;
    json_t *json;
    json_object_foreach (given, name, json) {
        if (json_object_get(config, name))
            continue;
        if (own_knob(job, name))
            json_object_set(config, own_knob(job, name), json);
        else
            json_object_set_new(gathering->strangers, name, json_true());
    }
    return TAKE(config);
}

static struct group *group_of(struct gathering *gathering, const struct foreign_row *row)
{
    AUTO_JSON *place = JSON("[O?, O?, O?]", row->device, row->driver, row->problem);
    AUTO(free) char *key = json_canonical(place);
    if (!json_object_get(gathering->group_index, key)) {
        json_object_set_new(gathering->group_index, key, json_integer((json_int_t)gathering->group_count));
        json_t *problem = json_is_object(row->problem) ? json_incref((json_t *)row->problem) : NULL;
        PUSH(gathering->groups, gathering->group_count) =
            (struct group){problem, problem && json_array_holds(gathering->problems, problem)};
    }
    return &gathering->groups[json_get_int(gathering->group_index, key)];
}

static void gather_row(void *context, const struct foreign_row *row)
{
    struct gathering *gathering = context;
    gathering->read++;
    if (row->kernel && !str_eq(row->kernel, gathering->job->kernel)) {
        if (!gathering->of_other_kernels++)
            gathering->other_kernel = str_dup(row->kernel);
        return;
    }
    AUTO_JSON *config = config_in_job(gathering, row->config);
    if (!json_object_size(config)) {
        gathering->outside++;
        return;
    }
    struct group *group = group_of(gathering, row);
    PUSH(group->rows, group->count) =
        (struct row){json_canonical(config), isnan(row->time) ? INFINITY : row->time};
}

static size_t timed_rows(const struct gathering *gathering, size_t first_group)
{
    size_t count = 0;
    for (size_t i = first_group; i < gathering->group_count; i++)
        for (size_t row = 0; row < gathering->groups[i].count; row++)
            count += isfinite(gathering->groups[i].rows[row].time) != 0;
    return count;
}

static bool gather_file(struct gathering *gathering, const char *path, struct error *err)
{
    const struct gathering before = *gathering;
    const struct job *job = gathering->job;
    AUTO_MAPPING file = {0};
    bool is_cut_short;
    json_object_clear(gathering->group_index);
    if (!file_map(path, &file, err))
        return false;
    if (!foreign_file_read(file, gather_row, gathering, &is_cut_short, err))
        return FAIL_AT(err, "%s", path);
    size_t read = gathering->read - before.read;
    if (read && read == gathering->of_other_kernels - before.of_other_kernels)
        return FAIL(err, ERR_USAGE, "%s: its trials are of %s, and %s is for %s", path,
                    gathering->other_kernel, job->name, job->kernel);
    if (!timed_rows(gathering, before.group_count))
        return FAIL(
            err, ERR_USAGE,
            "%s: none of its %zu trials has a time and a config of %s: see whether the parameters' names "
            "and values agree",
            path, read, job->name);
    if (is_cut_short)
        say(stderr, "hone: note: %s ends early, after %s\n", path, show_count((int64_t)read, "trial"));
    return true;
}

static int fastest_first(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return a->time != b->time ? ORDER(a->time, b->time) : strcmp(a->config, b->config);
}

static int most_telling_first(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return a->is_wanted != b->is_wanted ? ORDER(b->is_wanted, a->is_wanted) : ORDER(b->count, a->count);
}

/* Where a name was dropped, several rows can have one config. The fastest stands. */
static void sort_rows(struct group *group)
{
    qsort(group->rows, group->count, sizeof *group->rows, fastest_first);
    AUTO_JSON *seen = json_object();
    size_t kept = 0;
    for (size_t i = 0; i < group->count; i++) {
        struct row row = group->rows[i];
        if (json_object_get(seen, row.config)) {
            free(row.config);
            continue;
        }
        json_object_set_new(seen, row.config, json_true());
        group->rows[kept++] = row;
    }
    group->count = kept;
}

static json_t *group_to_json(struct group *group)
{
    enum { HALF = FOREIGN_MAX_TRIALS / 2 };
    sort_rows(group);
    json_t *trials = json_array();
    for (size_t i = 0; i < MIN(group->count, FOREIGN_MAX_TRIALS); i++) {
        bool is_spread = i >= HALF && group->count > FOREIGN_MAX_TRIALS;
        const struct row *row =
            &group->rows[is_spread ? HALF + (i - HALF) * (group->count - HALF) / HALF : i];
        json_array_append_new(trials, JSON("{s:o, s:o}", "config", json_loads(row->config, 0, NULL), "time",
                                           json_from_number(row->time)));
    }
    return JSON("{s:O*, s:o}", "problem", group->problem, "trials", trials);
}

static json_t *groups_to_json(struct gathering *gathering)
{
    assert(gathering->groups);
    qsort(gathering->groups, gathering->group_count, sizeof *gathering->groups, most_telling_first);
    if (gathering->group_count > FOREIGN_MAX_GROUPS)
        say(stderr,
            "hone: note: the trials are of %zu files, devices or problems, and only %d of those are used\n",
            gathering->group_count, FOREIGN_MAX_GROUPS);
    json_t *groups = json_array();
    for (size_t i = 0; i < MIN(gathering->group_count, FOREIGN_MAX_GROUPS); i++)
        json_array_append_new(groups, group_to_json(&gathering->groups[i]));
    return groups;
}

static void note_strangers(const struct gathering *gathering)
{
    AUTO_BUF names = {0};
    for (void *at = json_object_iter(gathering->strangers); at;
         at = json_object_iter_next(gathering->strangers, at))
        buf_printf(&names, "%s%s", names.size ? ", " : "", json_object_iter_key(at));
    if (names.size)
        say(stderr, "hone: note: these are no parameters of %s, and are ignored: %.500s\n",
            gathering->job->name, names.data);
}

json_t *foreign_import(struct invocation *invocation, const char *job_path, struct error *err)
{
    AUTO(job_free) struct job *job = cli_open_job(invocation, job_path, err);
    AUTO_JSON *settings = job ? cli_settings(invocation, job, err) : NULL;
    if (!settings)
        return NULL;
    SCOPED(gathering_clear) struct gathering gathering = {
        job, json_object_get(settings, "problems"), .group_index = json_object(), .strangers = json_object()};
    for (size_t i = 0; i < invocation->operand_count; i++)
        if (!gather_file(&gathering, invocation->operands[i], err))
            return NULL;
    note_strangers(&gathering);
    json_object_update_new(settings, JSON("{s:o, s:b, s:s}", "foreign", groups_to_json(&gathering), "only",
                                          true, "cause", "import"));
    AUTO(free) char *folder = path_folder(job_path);
    json_t *output = progress_submit(invocation, &(struct outgoing){job, folder, settings},
                                     json_get_bool(invocation->options, "detach"), err);
    if (output)
        json_object_set_new(output, "read",
                            JSON("{s:I, s:I}", "trials", (json_int_t)gathering.read, "left_out",
                                 (json_int_t)(gathering.outside + gathering.of_other_kernels)));
    return output;
}

void foreign_print(const json_t *output)
{
    const json_t *read = json_object_get(output, "read");
    say(stdout, "Read %s", show_count(json_get_int(read, "trials"), "trial"));
    if (json_get_int(read, "left_out"))
        say(stdout, ", and left out %s of other kernels or values", show_member(read, "left_out"));
    puts(". The best are checked and raced here, and they guide `hone tune`.\n");
    summary_print(output);
}
