/* A task's trials, in memory. */
#include "daemon/tuning/trial.h"

enum { TRIALS_SURVEYED = 1000 };

struct trial *trial_add(struct task *task, const choice *config)
{
    struct trial *trial = NEW(struct trial);
    *trial = (struct trial){config_dup(task->knobs, config), OUTCOME_RUNNING, INFINITY, NAN, NAN};
    PUSH(task->trials, task->trial_count) = trial;
    return trial;
}

struct trial *trial_find(const struct task *task, const choice *config)
{
    for (size_t i = 0; i < task->trial_count; i++)
        if (config_equal(task->knobs, task->trials[i]->config, config))
            return task->trials[i];
    return NULL;
}

void trial_defer(struct task *task, const choice *config)
{
    PUSH(task->pending, task->pending_count) = config_dup(task->knobs, config);
}

void trial_free(struct trial *trial)
{
    free(trial->config);
    json_decref(trial->resources);
    free(trial);
}

const struct trial *trials_best(const struct task *task)
{
    const struct trial *best = NULL;
    for (size_t i = 0; i < task->trial_count; i++)
        if (task->trials[i]->ms < (best ? best->ms : INFINITY))
            best = task->trials[i];
    return best;
}

double trials_best_ms(const struct task *task)
{
    const struct trial *best = trials_best(task);
    return best ? best->ms : INFINITY;
}

static bool is_idle(const struct task *task, size_t knob)
{
    AUTO_JSON *codes = json_object(); /* by the rest of the config */
    size_t pairs = 0;
    for (size_t i = 0; i < MIN(task->trial_count, TRIALS_SURVEYED); i++) {
        const struct trial *trial = task->trials[i];
        if (!*trial->code.hex)
            continue;
        AUTO(free) choice *rest = config_dup(task->knobs, trial->config);
        rest[knob] = 0;
        struct hash key = hash_bytes(rest, task->knobs->count * sizeof *rest);
        const char *code = json_get_text(codes, key.hex);
        if (code && !str_eq(code, trial->code.hex))
            return false;
        pairs += code != NULL;
        json_object_set_new(codes, key.hex, json_string(trial->code.hex));
    }
    /* One pair says little of a knob with many values. */
    return pairs && pairs >= MIN(json_array_size(task->knobs->list[knob].values) - 1, 3);
}

void trials_note_idle_knobs(struct task *task)
{
    AUTO_BUF names = {0};
    for (size_t i = 0; i < task->knobs->count; i++) {
        if (is_idle(task, i))
            buf_printf(&names, "%s%s", names.size ? ", " : "", task->knobs->list[i].name);
        fiber_yield();
    }
    if (names.size)
        task_note(task, "these knobs changed nothing in the binary: %s", names.data);
}
