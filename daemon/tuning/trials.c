#include "daemon/tuning/trials.h"

#include "daemon/tuning/notes.h"

enum { TRIALS_SURVEYED = 1000 };

struct trial *trials_add(struct trials *trials, const choice *config)
{
    struct trial *trial = NEW(struct trial);
    *trial = (struct trial){config_dup(trials->knobs, config), OUTCOME_RUNNING, INFINITY, NAN, NAN};
    PUSH(trials->list, trials->count) = trial;
    return trial;
}

struct trial *trials_find(const struct trials *trials, const choice *config)
{
    for (size_t i = 0; i < trials->count; i++)
        if (config_equal(trials->knobs, trials->list[i]->config, config))
            return trials->list[i];
    return NULL;
}

void trials_defer(struct trials *trials, const choice *config)
{
    PUSH(trials->pending, trials->pending_count) = config_dup(trials->knobs, config);
}

void trials_clear(struct trials *trials)
{
    for (size_t i = 0; i < trials->count; i++) {
        free(trials->list[i]->config);
        json_decref(trials->list[i]->resources);
        free(trials->list[i]);
    }
    for (size_t i = 0; i < trials->pending_count; i++)
        free(trials->pending[i]);
    free(trials->list);
    free(trials->pending);
    search_free(trials->search);
    *trials = (struct trials){0};
}

const struct trial *trials_best(const struct trials *trials)
{
    const struct trial *best = NULL;
    for (size_t i = 0; i < trials->count; i++)
        if (trial_cost(trials->list[i]) < (best ? trial_cost(best) : INFINITY))
            best = trials->list[i];
    return best;
}

double trials_best_ms(const struct trials *trials)
{
    const struct trial *best = trials_best(trials);
    return best ? best->ms : INFINITY;
}

static bool is_idle(const struct trials *trials, size_t knob)
{
    AUTO_JSON *codes = json_object(); /* by the rest of the config */
    size_t pairs = 0;
    for (size_t i = 0; i < MIN(trials->count, TRIALS_SURVEYED); i++) {
        const struct trial *trial = trials->list[i];
        if (!*trial->code.hex)
            continue;
        AUTO(free) choice *rest = config_dup(trials->knobs, trial->config);
        rest[knob] = 0;
        struct hash key = hash_bytes(rest, trials->knobs->count * sizeof *rest);
        const char *code = json_get_text(codes, key.hex);
        if (code && !str_eq(code, trial->code.hex))
            return false;
        pairs += code != NULL;
        json_object_set_new(codes, key.hex, json_string(trial->code.hex));
    }
    /* One pair says little of a knob with many values. */
    return pairs && pairs >= MIN(json_array_size(trials->knobs->list[knob].values) - 1, 3);
}

void trials_note_idle_knobs(struct trials *trials)
{
    AUTO_BUF names = {0};
    for (size_t i = 0; i < trials->knobs->count; i++) {
        if (is_idle(trials, i))
            buf_printf(&names, "%s%s", names.size ? ", " : "", trials->knobs->list[i].name);
        fiber_yield();
    }
    if (names.size)
        notes_add(trials->notes, "these knobs changed nothing in the binary: %s", names.data);
}
