#include "client/cli/run/remember.h"

#include "client/layer/memo.h"

enum { MOST_RETRIES = 2, MOST_REASON_BYTES = 400 };

void remember_class(struct kernel_state *state, const char *list, const struct ledger_class *class)
{
    if (!memo_count(state->memo, list, class->code))
        memo_add(state->memo, list, class->code);
}

bool class_is_open(const struct kernel_state *state, const struct ledger_class *class)
{
    return class->wanted && !memo_count(state->memo, "tuned", class->code) &&
           !memo_count(state->memo, "failed", class->code);
}

/* A scalar that differs at the last job's very sizes is not steady. Otherwise a seed from the clock would be
 * compiled in again and again, and never served. */
static json_t *compare_with_last_job(const struct pick *pick)
{
    const json_t *last = json_object_get(pick->state->memo, "steady"), *old = json_object_get(last, "values");
    uint32_t sizes = pick->samples.list[0].capture.sizes;
    bool is_same_size = json_get_int(last, "sizes") == sizes;
    json_int_t varying = is_same_size ? json_get_int(last, "varying") : 0;
    json_t *values = json_array();
    for (size_t i = 0; i < SIZE_ARGS; i++) {
        uint16_t value =
            pick->kind == PICK_REFIT ? pick->size.first[i] : (uint16_t)pick->state->kernel->first[i];
        json_array_append_new(values, json_integer(value));
        if (is_same_size && json_integer_value(json_array_get(old, i)) != value)
            varying |= 1LL << i;
    }
    return JSON("{s:I, s:o, s:I}", "sizes", (json_int_t)sizes, "values", values, "varying", varying);
}

void remember_history(const struct agenda *agenda, const struct pick *pick,
                      struct arg_history out[JOB_MAX_ARGS])
{
    const struct ledger_kernel *kernel = pick->state->kernel;
    uint64_t launches = kernel_launches(agenda->run->ledger, kernel);
    AUTO_JSON *steady = compare_with_last_job(pick);
    for (size_t i = 0; i < JOB_MAX_ARGS; i++) {
        bool varies = kernel->traits[i] & TRAIT_VARIES;
        if (pick->kind == PICK_REFIT && i < SIZE_ARGS)
            varies = pick->size.varying >> i & 1;
        out[i] = (struct arg_history){.is_one_value = !varies,
                                      .varies = varies ||
                                                (i < SIZE_ARGS && json_get_int(steady, "varying") >> i & 1),
                                      .is_flag = varies && kernel_arg_is_flag(kernel, i, launches),
                                      .overlaps = kernel->traits[i] & TRAIT_OVERLAPS};
    }
}

static bool has_cut_sample(const struct samples *samples)
{
    for (size_t i = 0; i < samples->count; i++)
        if (samples->list[i].capture.is_cut)
            return true;
    return false;
}

static void remember_resuming(const struct agenda *agenda, const struct pick *pick)
{
    json_t *memo = pick->state->memo;
    const json_t *last = json_object_get(memo, "resumed");
    json_int_t count = json_get_int(last, "limits") == agenda->limits ? json_get_int(last, "count") : 0;
    json_object_set_new(memo, "resumed",
                        JSON("{s:I, s:I, s:f}", "limits", (json_int_t)agenda->limits, "count", count + 1,
                             "speedup", pick->speedup));
}

void remember_job(const struct agenda *agenda, const struct pick *pick, int64_t id)
{
    struct kernel_state *state = pick->state;
    struct ledger *ledger = agenda->run->ledger;
    json_t *job = JSON("{s:I}", "id", (json_int_t)id);
    json_object_set_new(state->memo, "job", job);
    if (pick->kind == PICK_RESUME) {
        remember_resuming(agenda, pick);
        return;
    }
    json_object_set_new(state->memo, "steady", compare_with_last_job(pick));
    if (pick->kind == PICK_REFIT) {
        json_object_set_new(job, "sizes", json_integer(pick->size.code));
        memo_add(state->memo, "refitted", pick->size.code);
        return;
    }
    json_object_del(state->memo, "resumed");
    json_object_update_new(job, JSON("{s:I, s:b, s:[]}", "launches", (json_int_t)state->kernel->wanted,
                                     "is_cut", has_cut_sample(&pick->samples), "classes"));
    FOR_EACH_CLASS (class, ledger, state->kernel) {
        if (class_is_open(state, class) && samples_cover(ledger, &pick->samples, class)) {
            memo_add(job, "classes", class->code);
            memo_add(state->memo, "tuned", class->code);
        }
    }
}

/* Takes a search's classes out of "tuned" again, and puts them in `list` unless that is NULL. */
static void move_classes(json_t *memo, const json_t *job, const char *list)
{
    json_t *tuned = json_object_get(memo, "tuned");
    for (size_t i = json_array_size(tuned); i--;) {
        uint32_t code = (uint32_t)json_integer_value(json_array_get(tuned, i));
        if (!memo_count(job, "classes", code))
            continue;
        json_array_remove(tuned, i);
        if (list)
            memo_add(memo, list, code);
    }
}

/* Has the next run capture whole buffers, and later launches if there are any. */
static bool plan_retry(json_t *memo, const json_t *job, const struct error *failure)
{
    json_int_t retries = json_get_int(memo, "retries"), launches = json_get_int(job, "launches");
    json_int_t skip = json_get_int(memo, "skip");
    bool has_later = failure->code == ERR_PROVES_NOTHING && launches - skip > 1;
    if (retries >= MOST_RETRIES || (!has_later && !json_get_bool(job, "is_cut")))
        return false;
    json_object_update_new(
        memo, JSON("{s:I, s:I}", "retries", retries + 1, "skip", has_later ? (launches + skip) / 2 : skip));
    return true;
}

static void end_search(const struct kernel_state *state, const json_t *job, const struct error *failure)
{
    json_t *memo = state->memo;
    if (failure && (failure->code == ERR_CANCELLED || plan_retry(memo, job, failure))) {
        move_classes(memo, job, NULL);
        return;
    }
    json_object_del(memo, "skip");
    if (!failure)
        return;
    move_classes(memo, job, "failed");
    AUTO(free) char *line =
        mem_dup(failure->message, MIN(strcspn(failure->message, "\n"), MOST_REASON_BYTES));
    json_object_set_new(memo, "reason", json_from_text(line));
}

void remember_end(struct kernel_state *state, const struct error *failure)
{
    AUTO_JSON *job = json_incref(json_object_get(state->memo, "job"));
    uint32_t sizes = (uint32_t)json_get_int(job, "sizes");
    json_object_del(state->memo, "job");
    if (json_object_get(job, "classes"))
        end_search(state, job, failure);
    else if (sizes && failure && failure->code == ERR_PROVES_NOTHING)
        memo_add(state->memo, "recurring", sizes); /* which has its first launch captured next time */
    else if (sizes && failure && failure->code != ERR_CANCELLED)
        memo_add(state->memo, "refitted", sizes);
}

void remember_refusal(const struct agenda *agenda, const struct pick *pick, const struct error *failure)
{
    remember_job(agenda, pick, 0);
    remember_end(pick->state, failure);
}
