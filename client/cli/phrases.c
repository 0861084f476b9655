#include "client/cli/phrases.h"

#include "common/job/bits.h"
#include "common/job/objective.h"

const char *show_place(const json_t *object)
{
    const json_t *problem = json_object_get(object, "problem");
    bool sized = json_object_size(problem);
    return show_owned(str_format("%s%s%s on %s, driver %s", show_member(object, "kernel"), sized ? " " : "",
                                 sized ? show_pairs(problem) : "", show_member(object, "device"),
                                 show_member(object, "driver")));
}

bool result_is_for_energy(const json_t *result)
{
    return str_eq(json_get_text(result, "objective"), objective_names[OBJECTIVE_ENERGY]);
}

const char *show_marks(const json_t *result)
{
    AUTO_BUF marks = {0};
    if (json_get_bool(result, "published"))
        buf_puts(&marks, ", published");
    else if (json_get_bool(result, "imported"))
        buf_puts(&marks, ", imported");
    if (json_get_bool(result, "reads_parameters"))
        buf_puts(&marks, ", reads parameters");
    if (result_is_for_energy(result))
        buf_puts(&marks, ", for energy");
    return marks.size ? show_owned(str_format(" (%s)", marks.data + strlen(", "))) : "";
}

const char *show_energy(const json_t *result)
{
    double baseline = json_get_number(result, "baseline_joules"),
           best = json_get_number(result, "best_joules");
    return show_owned(str_format("%s a launch, where the baseline takes %s (%.2fx)", show_joules(best),
                                 show_joules(baseline), baseline / best));
}

static const struct {
    const char *word, *phrase;
} bits_texts[] = {
    [BITS_UNKNOWN] = {"unknown", "unknown: it was tuned before hone recorded that"},
    [BITS_IDENTICAL] = {"identical", "identical to the baseline's"},
    [BITS_SPREAD] = {"in spread", "match as closely as the baseline's own reruns do"},
    [BITS_TOLERANCE] = {"differ", "differ from the baseline's, within the job's tolerance"},
};

const char *show_bits(const json_t *result)
{
    return bits_texts[bits_from_name(json_get_text(result, "bits"))].word;
}

const char *show_bits_in_full(const json_t *result)
{
    return bits_texts[bits_from_name(json_get_text(result, "bits"))].phrase;
}

static const char *show_original_launch(const json_t *assumption)
{
    AUTO_BUF text = {0};
    buf_printf(&text, "the original is launched with global %s", show_member(assumption, "global"));
    if (json_is_array(json_object_get(assumption, "offset")))
        buf_printf(&text, ", offset %s", show_member(assumption, "offset"));
    if (json_is_array(json_object_get(assumption, "local")))
        buf_printf(&text, ", local %s", show_member(assumption, "local"));
    const json_t *blocks = json_object_get(assumption, "local_bytes");
    if (json_object_size(blocks))
        buf_printf(&text, ", __local bytes %s", show_pairs(blocks));
    return show_owned(buf_take(&text));
}

static const char *show_names(const json_t *names)
{
    AUTO_BUF text = {0};
    for (size_t i = 0; i < json_array_size(names); i++)
        buf_printf(&text, "%s%s", i ? ", " : "", show_value(json_array_get(names, i)));
    return show_owned(buf_take(&text));
}

const char *show_assumption(const json_t *assumption)
{
    if (str_eq(json_get_text(assumption, "kind"), "launch"))
        return show_original_launch(assumption);
    if (json_object_get(assumption, "test"))
        return show_member(assumption, "test");
    if (str_eq(json_get_text(assumption, "kind"), "aligned"))
        return show_owned(str_format("the address of %s is a multiple of %s",
                                     show_names(json_object_get(assumption, "args")),
                                     show_member(assumption, "bytes")));
    if (json_object_get(assumption, "value"))
        return show_owned(
            str_format("%s is %s", show_member(assumption, "arg"), show_member(assumption, "value")));
    if (json_object_get(assumption, "bytes"))
        return show_owned(str_format("%s has the bytes %s", show_member(assumption, "arg"),
                                     show_member(assumption, "bytes")));
    return show_owned(
        str_format("no other buffer overlaps %s", show_names(json_object_get(assumption, "args"))));
}

const char *show_launch(const json_t *object)
{
    bool chosen = json_is_array(json_object_get(object, "local"));
    return show_owned(str_format("global %s, local %s", show_member(object, "global"),
                                 chosen ? show_member(object, "local") : "left to the driver"));
}

const char *show_outcomes(const json_t *counts)
{
    AUTO_BUF text = {0};
    const char *outcome;
    json_t *count;
    json_object_foreach ((json_t *)counts, outcome, count)
        if (json_integer_value(count))
            buf_printf(&text, "%s%s %s", text.size ? ", " : "", show_value(count), outcome);
    return show_owned(buf_take(&text));
}

int64_t outcomes_total(const json_t *counts)
{
    int64_t total = 0;
    const char *outcome;
    json_t *count;
    json_object_foreach ((json_t *)counts, outcome, count)
        total += json_integer_value(count);
    return total;
}
