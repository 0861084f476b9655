#include "daemon/tuning/result.h"

#include "common/check/compare.h"
#include "common/store/jobs.h"
#include "common/variant/launch.h"
#include "daemon/runtime/db.h"
#include "daemon/tuning/explore.h"
#include "daemon/tuning/machine_code.h"
#include "daemon/tuning/report.h"
#include "daemon/tuning/unsteady.h"

#include <assert.h>

#define LOAD_SECONDS 120.0

struct draft {
    struct result_row row;
    struct trial *trials[RESULT_MAX_VARIANTS];
    struct variant variants[RESULT_MAX_VARIANTS];
    struct build *builds[RESULT_MAX_VARIANTS];
    struct buf machine_code[RESULT_MAX_VARIANTS];
};

static void drafts_clear(struct draft (*drafts)[2])
{
    for (struct draft *draft = *drafts; draft < *drafts + 2; draft++) {
        result_row_clear(&draft->row);
        for (size_t i = 0; i < RESULT_MAX_VARIANTS; i++) {
            variant_clear(&draft->variants[i]);
            build_release(draft->builds[i]);
            buf_clear(&draft->machine_code[i]);
        }
    }
}

static bool add_variant(struct task *task, struct trial *trial, struct draft *draft, struct error *err)
{
    size_t rank = draft->row.variant_count;
    assert(rank < RESULT_MAX_VARIANTS && trial_is_sound(trial) && trial->rechecked);
    struct variant *variant = &draft->variants[rank];
    if (!builds_make_variant(&task->builds, task->knobs, trial->config, variant, err))
        return false;
    draft->row.variant_count++;
    draft->trials[rank] = trial;
    /* A PoCL binary taken after a launch also holds the code compiled for that work-group size. */
    draft->builds[rank] = (task->target->is_cpu ? build_renew : build_hold)(&task->builds, &variant->recipe);
    AUTO(free) char *jobs = job_build_options(task->job, &variant->scope);
    AUTO(free) char *options = variant_options(jobs, variant->overrides);
    const struct range *range = &variant->range;
    json_t *launch =
        JSON("{s:o, s:s, s:o, s:o, s:o}", "config", config_to_json(task->knobs, trial->config, true),
             "options", options, "global", sizes_to_json(range->global, range->dims), "local",
             sizes_to_json(range->local, range->dims), "offset", sizes_to_json(range->offset, range->dims));
    draft->row.variants[rank] = (struct variant_row){json_incref(variant->config),
                                                     json_incref(variant->assumptions),
                                                     launch,
                                                     TAKE(variant->source),
                                                     .load_ms = NAN,
                                                     .overrides = json_incref(variant->overrides),
                                                     .any_size = variant->any_size};
    return true;
}

/* Without one change the others may be slower than the baseline, but that is no gain of the result's. */
static json_t *list_changes(const struct knobs *knobs, const struct verdict *verdict, double speedup)
{
    const choice *config = verdict->best->config;
    json_t *changes = json_array();
    for (size_t i = 0; i < knobs->count; i++) {
        if (!config_changes(knobs, config, i))
            continue;
        AUTO_BUF text = {0};
        config_explain(knobs, config, i, &text);
        double gain = verdict->gains[i] > speedup ? speedup : verdict->gains[i];
        json_array_append_new(changes, JSON("{s:s, s:s, s:o}", "knob", knobs->list[i].name, "text",
                                            buf_text(&text), "gain", json_from_number(gain)));
    }
    return changes;
}

static enum step choose_binary(struct task *task, struct draft *draft, size_t rank, struct error *err)
{
    struct variant_row *variant = &draft->row.variants[rank];
    struct build *build = draft->builds[rank];
    struct buf *code = &draft->machine_code[rank];
    if (!build_wait(build, INFINITY, err))
        return STEP_FAILED;
    enum step step =
        machine_code_take(&task->trials, draft->trials[rank], &draft->variants[rank], build, code, err);
    variant->binary = code->size ? code : &build->reply.attached;
    return step;
}

/* A large kernel can be slow to load, which an application pays at its first start. The time is only
 * reported, so failing to take it is no failure. */
static double cold_load_ms(struct task *task, const struct variant_row *variant)
{
    if (clock_now() > budget_deadline(&task->budget))
        return NAN;
    AUTO(free) char *options = variant_options(task->job->options, variant->overrides);
    struct error ignored;
    AUTO_MESSAGE reply = {0};
    struct process *process = crew_start_runner(task->crew, task->runners.list->device, true, &ignored);
    bool ok = process && process_call(process, JSON("{s:s, s:s}", "method", "time_load", "options", options),
                                      variant->binary, LOAD_SECONDS, &reply, &ignored);
    if (process)
        crew_end_runner(task->crew, process);
    return ok ? json_get_number(reply.json, "load_ms") : NAN;
}

void result_judge(const struct knobs *knobs, struct trial *const *trials, struct result_row *row)
{
    bool keeps_bits = true, is_allowed = true;
    for (size_t i = 0; i < row->variant_count; i++) {
        row->variants[i].bits = trials[i]->bits;
        row->bits = bits_worst(row->bits, trials[i]->bits);
        keeps_bits &= bits_match(trials[i]->bits) && config_is_drop_in(knobs, trials[i]->config, true);
        is_allowed &= config_is_drop_in(knobs, trials[i]->config, false);
    }
    /* A tolerance of 0 lets a zero change its sign, and does not allow for a constant's rounding. */
    double tolerance = loosest_tolerance(knobs->kernel.job, knobs->kernel.facts);
    row->drop_in = keeps_bits || (is_allowed && tolerance > 0 && isfinite(tolerance));
    row->tolerance = row->drop_in && !keeps_bits ? tolerance : 0;
}

static json_t *list_ranged(const struct job *job)
{
    json_t *positions = json_array();
    for (size_t i = 0; i < job->arg_count && json_array_size(positions) < SIZE_CLASS_MAX_SCALARS; i++)
        if (job->args[i].ranged)
            json_array_append_new(positions, json_integer((json_int_t)i));
    return positions;
}

/* So far the row has the race's costs for its times. */
static void set_energy(const struct verdict *verdict, struct result_row *row)
{
    row->baseline_joules = 1e-3 * row->baseline_ms;
    row->best_joules = 1e-3 * row->best_ms;
    row->baseline_ms = samples_median(&verdict->baseline_times);
    row->baseline_spread = samples_spread(&verdict->baseline_times);
    row->best_ms = judge_time_beside(&verdict->best_times, &verdict->baseline_times);
    row->best_spread = samples_spread(&verdict->best_times);
}

static enum step make_draft(struct task *task, const struct verdict *verdict, struct draft *draft,
                            struct error *err)
{
    const struct selection *selection = &verdict->selection;
    double baseline_ms = samples_median(&verdict->baseline_samples);
    double best_ms = judge_time_beside(&selection->served, &verdict->baseline_samples);
    draft->row = (struct result_row){task_result_key(task, verdict->reads_parameters),
                                     task->job->shape.hex,
                                     task->kernel_id,
                                     task->trials.study_id,
                                     task->job_id,
                                     baseline_ms,
                                     samples_spread(&verdict->baseline_samples),
                                     best_ms,
                                     samples_spread(&selection->served),
                                     list_changes(task->knobs, verdict, baseline_ms / best_ms),
                                     .unfinished = explore_was_cut_short(&task->trials, task->stopped),
                                     .is_silent = task->kernel.facts && task->kernel.facts->is_silent,
                                     .ranged = list_ranged(task->job),
                                     .raced = selection_raced(selection)};
    if (runners_meter(&task->runners))
        set_energy(verdict, &draft->row);
    for (size_t i = 0; i < selection->count; i++)
        if (!add_variant(task, selection->trials[i], draft, err))
            return STEP_FAILED;
    for (size_t i = 0; i < draft->row.variant_count; i++) {
        enum step step = choose_binary(task, draft, i, err);
        if (step != STEP_DONE)
            return step;
    }
    result_judge(task->knobs, draft->trials, &draft->row);
    draft->row.left_out = unsteady_names(&task->runners);
    draft->row.variants->load_ms = cold_load_ms(task, draft->row.variants);
    return STEP_DONE;
}

static json_t *summarize(struct task *task, const struct result_row *row)
{
    json_t *summary = task_summary(task);
    json_object_update_new(summary,
                           JSON("{s:O, s:f, s:f, s:f, s:O, s:O, s:b}", "config",
                                json_object_get(row->variants->launch, "config"), "baseline_ms",
                                row->baseline_ms, "best_ms", row->best_ms, "speedup",
                                row->baseline_ms / row->best_ms, "changes", row->changes, "assumptions",
                                row->variants->assumptions, "reads_parameters", row->key.reads_parameters));
    if (row->key.objective == OBJECTIVE_ENERGY)
        json_object_update_new(summary, JSON("{s:f, s:f}", "baseline_joules", row->baseline_joules,
                                             "best_joules", row->best_joules));
    json_object_set_new(summary, "unfinished", json_boolean(row->unfinished));
    json_object_set_new(summary, "bits", json_from_text(bits_name(row->bits)));
    return summary;
}

static bool write_all(struct task *task, const struct draft drafts[2], const json_t *summary,
                      struct error *err)
{
    struct result_key second = task_result_key(task, true);
    struct store *store = db_writer();
    return store_put_result(store, &drafts[0].row, err) &&
           (drafts[1].row.variant_count ? store_put_result(store, &drafts[1].row, err)
                                        : store_drop_result(store, &second, err)) &&
           store_add_task(store, task->job_id, task->trials.study_id, summary, err);
}

enum step result_store(struct task *task, const struct verdict verdicts[2], json_t **summary,
                       struct error *err)
{
    SCOPED(drafts_clear) struct draft drafts[2] = {0};
    size_t count = verdicts[1].best ? 2 : 1;
    for (size_t i = 0; i < count; i++) {
        enum step step = make_draft(task, &verdicts[i], &drafts[i], err);
        if (step != STEP_DONE)
            return step;
    }
    AUTO_JSON *made = summarize(task, &drafts[count - 1].row);
    if (!DB_WRITE(write_all(task, drafts, made, err), err))
        return STEP_FAILED;
    *summary = TAKE(made);
    return STEP_DONE;
}
