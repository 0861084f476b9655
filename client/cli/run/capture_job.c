/* From a kernel's captured launches to one job. Only once the program has ended is it known which scalars
 * were steady: those go into the problem with the first sample's sizes. The other samples are patches on it.
 */
#include "client/cli/run/capture_job.h"

#include "client/cli/run/capture_args.h"
#include "client/cli/run/capture_facts.h"
#include "client/cli/run/touched.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/job/document.h"
#include "common/variant/size_class.h"

#include <math.h>
#include <unistd.h>

/* A target has one result for each problem, and one tuned with a tolerance must not replace the exact one. */
#define TOLERANCE_NAME "run_tolerance"
/* Leaves room for that, and for the sizes. */
enum { MOST_NAMES = JOB_MAX_PROBLEM_NAMES - 10, MOST_LOCAL = 1024 };

static const char *const range_keys[] = {"global", "local", "offset"};
static const char *const file_keys[] = {"fill", "expect"};

struct draft {
    json_t *job, *problem;
    const char *prefix; /* of the names that come from the kernel */
};

/* Moves a number into the problem, and leaves its name in its place. */
static json_t *name_number(struct draft *draft, const char *name, json_t *number)
{
    if (json_object_get(draft->problem, name))
        return json_incref(number);
    json_object_set(draft->problem, name, number);
    return json_string(name);
}

static void name_sizes(struct draft *draft, json_t *sizes, const char *stem)
{
    for (size_t i = 0; i < json_array_size(sizes); i++) {
        AUTO(free) char *name = str_format("%s_%c", stem, "xyz"[i % 3]);
        json_array_set_new(sizes, i, name_number(draft, name, json_array_get(sizes, i)));
    }
}

/* NULL unless the value is one number that JSON holds exactly. */
static json_t *plain_number(const json_t *arg)
{
    const char *hex = json_get_text(json_object_get(arg, "value"), "bytes");
    AUTO_BUF bytes = {0};
    enum scalar scalar;
    if (!hex || type_lanes_named(json_get_text(arg, "type"), &scalar) != 1 || !text_from_hex(hex, &bytes) ||
        bytes.size != scalar_size(scalar))
        return NULL;
    struct value value = scalar_load(scalar, bytes.data);
    double number = value_number(value);
    return fabs(number) < 0x1p53 && (number != 0 || !signbit(number)) ? value_to_json(value) : NULL;
}

static void settle_arg(struct draft *draft, json_t *arg, const struct arg_history *history,
                       json_t *specialize)
{
    AUTO(free) char *name = str_format("%s%s", draft->prefix, json_get_text(arg, "name"));
    json_t *value = json_object_get(arg, "value");
    bool is_steady = value && !history->varies;
    bool has_room = json_object_size(draft->problem) + 3 <= MOST_NAMES;
    if (is_steady && has_room && json_is_number(value))
        json_object_set_new(arg, "value", name_number(draft, name, value));
    if (has_room)
        name_sizes(draft, json_object_get(arg, "image"), name);
    bool is_buffer = json_object_get(arg, "count") || json_object_get(arg, "null");
    if (is_steady || (is_buffer && !history->overlaps))
        json_array_append(specialize, json_object_get(arg, "name"));
}

static json_int_t size_in(const json_t *launch, const char *key, size_t dim)
{
    return json_integer_value(json_array_get(json_object_get(launch, key), dim));
}

static bool divides_all(json_int_t size, const json_t *launches, size_t dim)
{
    for (size_t i = 0; i < json_array_size(launches); i++)
        if (!size || size_in(json_array_get(launches, i), "global", dim) % size)
            return false;
    return true;
}

/* The program's own size is the baseline, if it has just one. The others are the powers of two that divide
 * every launch. */
static void open_local_size(json_t *job, const json_t *launches)
{
    const json_t *local = json_object_get(json_array_get(launches, 0), "local");
    for (size_t i = 1; i < json_array_size(launches); i++)
        if (!json_equal(local, json_object_get(json_array_get(launches, i), "local")))
            return;
    AUTO_JSON *parameters = json_object(), *names = json_array();
    for (size_t dim = 0; dim < json_array_size(local); dim++) {
        json_int_t own = json_integer_value(json_array_get(local, dim));
        if (!divides_all(own, launches, dim))
            return;
        json_t *values = JSON("[I]", own);
        /* A lone dimension under 8 wide leaves most of any device idle. */
        for (json_int_t size = json_array_size(local) == 1 ? 8 : 1;
             size <= MOST_LOCAL && divides_all(size, launches, dim); size *= 2)
            if (size != own)
                json_array_append_new(values, json_integer(size));
        AUTO(free) char *name = str_format(LOCAL_PARAMETER "%c", "XYZ"[dim % 3]);
        json_object_set_new(parameters, name, values);
        json_array_append_new(names, json_string(name));
    }
    json_object_set(job, "parameters", parameters);
    json_object_set(job, "local", names);
}

/* The keys in which `to` differs, with null for those that it lacks. */
static json_t *differences(json_t *from, json_t *to)
{
    json_t *patch = json_object(), *value;
    const char *key;
    json_object_foreach (to, key, value)
        if (!json_equal(value, json_object_get(from, key)))
            json_object_set(patch, key, value);
    json_object_foreach (from, key, value)
        if (!json_object_get(to, key))
            json_object_set_new(patch, key, json_null());
    return patch;
}

static json_t *make_sample(const json_t *first, const json_t *launch)
{
    json_t *sample = JSON("{s:O}", "weight", json_object_get(launch, "weight")), *args = json_object(), *arg;
    for (size_t i = 0; i < COUNT(range_keys); i++) {
        json_t *sizes = json_object_get(launch, range_keys[i]);
        if (!json_equal(sizes, json_object_get(first, range_keys[i])))
            json_object_set(sample, range_keys[i], sizes);
    }
    size_t index;
    json_array_foreach (json_object_get(launch, "args"), index, arg) {
        AUTO_JSON *patch = differences(json_array_get(json_object_get(first, "args"), index), arg);
        if (json_object_size(patch))
            json_object_set(args, json_get_text(arg, "name"), patch);
    }
    json_object_set_new(sample, "args", args);
    return sample;
}

static bool is_integer(const json_t *arg)
{
    enum scalar scalar;
    return json_is_integer(json_object_get(arg, "value")) &&
           type_lanes_named(json_get_text(arg, "type"), &scalar) && !scalar_is_float(scalar);
}

/* Only so many scalars count in a size class, and flags decide most. A large number is likely a seed. */
static json_t *list_ranged(const json_t *args, const struct arg_history *history)
{
    json_t *names = json_array();
    for (int flags = 1; flags >= 0; flags--) {
        for (size_t i = 0; i < json_array_size(args) && json_array_size(names) < SIZE_CLASS_MAX_SCALARS;
             i++) {
            const json_t *arg = json_array_get(args, i);
            if (is_integer(arg) && llabs(json_get_int(arg, "value")) < HUGE_SCALAR &&
                (flags ? history[i].is_flag : history[i].is_one_value))
                json_array_append(names, json_object_get(arg, "name"));
        }
    }
    return names;
}

/* `launches` have their arguments as a job has them, and each its "weight". */
static json_t *make_document(const struct job_order *order, const json_t *launches, bool sees_group,
                             const char *prefix)
{
    const json_t *first = json_array_get(launches, 0);
    struct draft draft = {mem_must(json_deep_copy(first)), json_object(), prefix};
    json_t *job = draft.job, *args = json_object_get(job, "args"), *specialize = json_array();
    json_object_del(job, "weight");
    json_object_set_new(job, "source", json_string(SOURCE_FILE));
    json_object_set_new(job, "problem", draft.problem);
    json_object_set_new(job, "specialize", specialize);
    json_object_set_new(job, "captured", json_true());
    double tolerance = order->run->tolerance;
    if (tolerance) {
        json_object_set_new(job, "tolerance", JSON("{s:f}", "relative", tolerance));
        json_object_set_new(draft.problem, TOLERANCE_NAME, json_real(tolerance));
    } else {
        json_object_set_new(job, "tolerance", json_string("exact"));
    }
    for (size_t i = 0; i < COUNT(range_keys); i++) {
        json_t *sizes = json_object_get(job, range_keys[i]);
        name_sizes(&draft, sizes, range_keys[i]);
        if (json_is_null(sizes))
            json_object_del(job, range_keys[i]);
    }
    if (!sees_group && json_object_get(job, "local"))
        open_local_size(job, launches);
    AUTO_JSON *ranged = list_ranged(args, order->history), *samples = json_array();
    for (size_t i = 0; i < json_array_size(args); i++)
        settle_arg(&draft, json_array_get(args, i), &order->history[i], specialize);
    if (!json_array_size(specialize))
        json_object_set_new(job, "specialize", json_false());
    for (size_t i = 1; i < json_array_size(launches); i++)
        json_array_append_new(samples, make_sample(first, json_array_get(launches, i)));
    if (json_array_size(ranged))
        json_object_set(job, "ranged", ranged);
    if (json_array_size(samples))
        json_object_set(job, "samples", samples);
    return job;
}

static bool write_job(const struct job_order *order, const json_t *launches, bool sees_group,
                      struct error *err)
{
    /* An argument may have a name that means something in an expression, such as `compute_units`. */
    static const char *const prefixes[] = {"", "arg_"};
    AUTO(free) char *path = path_join(order->folder, JOB_FILE);
    for (size_t i = 0; i < COUNT(prefixes); i++) {
        AUTO_JSON *document = make_document(order, launches, sees_group, prefixes[i]);
        AUTO(free) char *text = document_lay_out(document);
        AUTO(job_free) struct job *job = job_parse("its job", text, strlen(text), order->folder, err);
        if (job)
            return file_write(path, text, strlen(text), err);
    }
    return false;
}

/* The capture keeps its files, so that another job can be made of it. */
static bool link_files(const json_t *args, const char *from, const char *to, struct error *err)
{
    for (size_t i = 0; i < json_array_size(args); i++) {
        for (size_t k = 0; k < COUNT(file_keys); k++) {
            const char *name = json_get_text(json_array_get(args, i), file_keys[k]);
            AUTO(free) char *old = name ? path_join(from, name) : NULL,
                            *new = name ? path_join(to, name) : NULL;
            if (name && link(old, new) < 0 && rename(old, new) < 0)
                return FAIL_ERRNO(err, new);
        }
    }
    return true;
}

static void finish_arg(json_t *arg, const char *subfolder)
{
    json_t *number = plain_number(arg);
    if (number)
        json_object_set_new(arg, "value", number);
    for (size_t k = 0; subfolder && k < COUNT(file_keys); k++) {
        json_t *fill = json_object_get(arg, file_keys[k]);
        AUTO(free) char *path = fill ? path_join(subfolder, json_get_text(fill, "file")) : NULL;
        if (fill)
            json_object_set_new(fill, "file", json_string(path));
    }
}

/* The sample's launch, with its arguments as a job has them and its data in the job's folder. */
static json_t *take_sample(const struct job_order *order, size_t index, const struct facts *facts,
                           struct error *err)
{
    const struct sample *sample = &order->samples->list[index];
    AUTO(free) char *from = ledger_capture_folder(order->run->folder, sample->capture.serial);
    AUTO(free) char *subfolder = index ? str_format("sample-%zu", index) : NULL;
    AUTO(free) char *to = index ? path_join(order->folder, subfolder) : str_dup(order->folder);
    AUTO_JSON *launch = capture_read_launch(from, err);
    if (!launch || !folder_make(to, err))
        return NULL;
    touched_drop_others(facts, launch);
    /* A search can turn to other launches, but a refit has only this one. */
    bool is_refit = sample->capture.role == ROLE_REFIT;
    if (sample->capture.is_idle && !touched_clear_outputs(facts, is_refit, launch) &&
        order->samples->are_all_idle) {
        error_set(err, ERR_PROVES_NOTHING,
                  "the launches that were tried changed no buffer, so nothing could be checked");
        return NULL;
    }
    const json_t *seen = json_object_get(launch, "args");
    json_t *args = link_files(seen, from, to, err) ? capture_args(seen, facts, to, err) : NULL;
    if (!args)
        return NULL;
    for (size_t i = 0; i < json_array_size(args); i++)
        finish_arg(json_array_get(args, i), subfolder);
    if (sample->capture.is_idle)
        touched_fill_outputs(facts, args);
    json_object_update_new(launch, JSON("{s:o, s:f}", "args", args, "weight", sample->weight));
    return TAKE(launch);
}

static bool make_job(const void *argument, struct error *err)
{
    const struct job_order *order = argument;
    AUTO(free) char *from = ledger_capture_folder(order->run->folder, order->samples->list[0].capture.serial);
    AUTO(free) char *source = path_join(order->folder, SOURCE_FILE);
    AUTO_JSON *first = capture_read_launch(from, err), *launches = json_array();
    AUTO_BUF text = {0};
    AUTO(facts_free) struct facts *facts =
        first ? capture_facts(order->run, order->kernel, first, err) : NULL;
    if (!facts)
        return false;
    if (facts->shares_state)
        return FAIL(err, ERR_FAILED, "a variant would not share its program's global variables: %s",
                    facts->shares_state);
    for (size_t i = 0; i < order->samples->count; i++) {
        json_t *launch = take_sample(order, i, facts, err);
        if (!launch)
            return i && FAIL_AT(err, "samples[%zu]", i - 1);
        json_array_append_new(launches, launch);
    }
    return capture_read_source(order->run, first, &text, err) &&
           file_write(source, buf_text(&text), text.size, err) &&
           write_job(order, launches, facts->sees_group, err);
}

bool capture_make_job(const struct job_order *order, struct error *err)
{
    folder_remove(order->folder);
    return capture_in_child(make_job, order, err);
}
