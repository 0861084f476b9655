/* The kinds whose knobs make a plan between them (common/facts/restructuring.h):
 *
 *   restructure:version     false, or RESTRUCTURING_VERSION, so that no trial of another version is reused
 *   restructure:any_size    for every launch, and not only the job's
 *   group[0] to group[2]    spread:loops    swap:dimension    split:parts
 *   jam[0] to jam[2]        jam:adjacent    stage:turns       stage:fetchers    multiply:plain
 *
 * plans.c ties them together, and restructured.c makes their variant. */
#include "daemon/knobs/kind.h"
#include "daemon/knobs/plans.h"

enum { MOST_ADJACENT = 4, LEAST_TURNS = 8, MOST_TURNS = 256, MOST_FETCHERS = 32, MOST_PARTS = 256 };

/* Takes the knob, and adds it if it has a choice. */
static void add(struct knobs *knobs, struct knob knob)
{
    if (json_array_size(knob.values) < 2) {
        knob_clear(&knob);
        return;
    }
    knobs->plans->knobs[knob.index] = knobs->count;
    PUSH(knobs->list, knobs->count) = knob;
}

/* The values `baseline`, and then `first` and its doubles. */
static void add_doubling(struct knobs *knobs, const struct knob_kind *kind, size_t field, char *name,
                         int baseline, size_t first, size_t most)
{
    struct knob knob = knob_new(knobs, kind, field, name);
    knob_add_number(&knob, baseline, NULL);
    for (size_t number = first; number <= most; number *= 2)
        knob_add_number(&knob, (int)number, NULL);
    add(knobs, knob);
}

static void add_switch(struct knobs *knobs, const struct knob_kind *kind, size_t field, const char *name)
{
    struct knob knob = knob_new(knobs, kind, field, str_dup(name));
    for (int on = 0; on < 2; on++) {
        knob_add_number(&knob, on, NULL);
        json_array_set_new(knob.values, on, json_boolean(on));
    }
    add(knobs, knob);
}

/* Tells the first of the knobs that go together how many they are. */
static void close_parts(struct knobs *knobs, size_t first)
{
    if (first < knobs->count)
        knobs->list[first].part_count = knobs->count - first;
}

static bool is_offered(const struct knobs *knobs, enum transform transform)
{
    return knobs->plans && offers_have(&knobs->plans->offers, transform);
}

/* The value of a field among the knobs that go together, or `otherwise`. */
static int number_of(const struct knob *knob, const choice *values, size_t field, int otherwise)
{
    for (size_t i = 0; i < knob->part_count; i++)
        if (knob[i].index == field)
            return knob[i].numbers[values[i]];
    return otherwise;
}

static bool find_restructure(struct knobs *knobs, struct error *err)
{
    (void)err;
    struct plans *plans = knobs->plans = plans_new(knobs);
    if (!plans)
        return true;
    size_t first = knobs->count;
    struct knob knob =
        knob_new(knobs, &restructure_kind, FIELD_VERSION, str_format("%sversion", restructure_kind.prefix));
    knob_add_number(&knob, 0, NULL);
    json_array_set_new(knob.values, 0, json_false());
    knob_add_number(&knob, RESTRUCTURING_VERSION, NULL);
    add(knobs, knob);
    add_switch(knobs, &restructure_kind, FIELD_ANY_SIZE, ANY_SIZE_KNOB);
    for (size_t dim = 0; dim < 3 && !plans->offers.by_groups; dim++)
        add_doubling(knobs, &restructure_kind, FIELD_GROUP + dim, str_format("group[%zu]", dim), 1, 2,
                     MIN(plans_widest(plans, dim), plans->most_items));
    close_parts(knobs, first);
    return true;
}

static char *why_not_restructure(const struct grounds *grounds, const struct knob *knob)
{
    (void)knob;
    return grounds->facts ? NULL : str_dup("the kernel is not restructured, since it could not be read");
}

static void explain_restructure(const struct knob *knob, const choice *values, struct buf *out)
{
    bool any_size = number_of(knob, values, FIELD_ANY_SIZE, false);
    buf_printf(out, "restructured for %s", any_size ? "any size" : "this launch");
    size_t last = knob[knob->part_count - 1].index, dims = last >= FIELD_GROUP ? last - FIELD_GROUP + 1 : 0;
    for (size_t dim = 0; dim < dims; dim++)
        buf_printf(out, "%s%d", dim ? " x " : ", in groups of ",
                   number_of(knob, values, FIELD_GROUP + dim, 1));
}

const struct knob_kind restructure_kind = {
    .name = "restructure",
    .prefix = "restructure:",
    .job_key = "restructure",
    .assumes = true,
    .together = true,
    .restructures = true,
    .optional = true,
    .find = find_restructure,
    .why_not = why_not_restructure,
    .explain = explain_restructure,
};

static bool find_multiply(struct knobs *knobs, struct error *err)
{
    (void)err;
    if (is_offered(knobs, TRANSFORM_MULTIPLY))
        add_switch(knobs, &multiply_kind, FIELD_MULTIPLY, "multiply:plain");
    return true;
}

static void explain_multiply(const struct knob *knob, const choice *values, struct buf *out)
{
    (void)knob, (void)values;
    buf_puts(out, "multiply: mul24 and mad24 are plain arithmetic where their operands are sure to fit");
}

const struct knob_kind multiply_kind = {
    .name = "multiply",
    .prefix = "multiply:",
    .must_pay = true,
    .restructures = true,
    .find = find_multiply,
    .explain = explain_multiply,
};

static bool find_spread(struct knobs *knobs, struct error *err)
{
    (void)err;
    if (is_offered(knobs, TRANSFORM_SPREAD))
        add_doubling(knobs, &spread_kind, FIELD_SPREAD, str_dup("spread:loops"), 0, 1,
                     knobs->plans->offers.level_count - 1);
    return true;
}

static void explain_spread(const struct knob *knob, const choice *values, struct buf *out)
{
    buf_printf(out, "spread: the turns of %s go to work-items of their own",
               knob->numbers[*values] == 1 ? "a loop" : "two nested loops");
}

const struct knob_kind spread_kind = {
    .name = "spread",
    .prefix = "spread:",
    .restructures = true,
    .optional = true,
    .find = find_spread,
    .explain = explain_spread,
};

static bool find_swap(struct knobs *knobs, struct error *err)
{
    (void)err;
    if (!is_offered(knobs, TRANSFORM_SWAP))
        return true;
    struct knob knob = knob_new(knobs, &swap_kind, FIELD_SWAP, str_dup("swap:dimension"));
    for (int dim = 0; dim < 3; dim++)
        if (!dim || plans_widest(knobs->plans, dim) > 1)
            knob_add_number(&knob, dim, NULL);
    add(knobs, knob);
    return true;
}

static void explain_swap(const struct knob *knob, const choice *values, struct buf *out)
{
    buf_printf(out, "swap: neighbouring work-items lie along dimension %d", knob->numbers[*values]);
}

const struct knob_kind swap_kind = {
    .name = "swap",
    .prefix = "swap:",
    .restructures = true,
    .find = find_swap,
    .explain = explain_swap,
};

static bool find_jam(struct knobs *knobs, struct error *err)
{
    (void)err;
    if (!is_offered(knobs, TRANSFORM_JAM))
        return true;
    size_t first = knobs->count;
    for (size_t dim = 0; dim < 3; dim++)
        add_doubling(knobs, &jam_kind, FIELD_JAM + dim, str_format("jam[%zu]", dim), 1, 2,
                     MIN(plans_widest(knobs->plans, dim), PLAN_MOST_JAM));
    if (knobs->count > first && !knobs->plans->offers.by_groups)
        add_doubling(knobs, &jam_kind, FIELD_ADJACENT, str_dup("jam:adjacent"), 1, 2, MOST_ADJACENT);
    close_parts(knobs, first);
    return true;
}

static void explain_jam(const struct knob *knob, const choice *values, struct buf *out)
{
    /* Only whole groups are jammed without a choice of neighbours. */
    int adjacent = number_of(knob, values, FIELD_ADJACENT, 0);
    buf_printf(out, "jam: each %s does the work of ", adjacent ? "work-item" : "work-group");
    const char *joint = "";
    for (size_t dim = 0; dim < 3; dim++) {
        int factor = number_of(knob, values, FIELD_JAM + dim, 1);
        if (factor == 1)
            continue;
        buf_printf(out, "%s%d along dimension %zu", joint, factor, dim);
        joint = " times ";
    }
    if (adjacent > 1)
        buf_printf(out, ", in runs of %d neighbours", adjacent);
}

const struct knob_kind jam_kind = {
    .name = "jam",
    .prefix = "jam",
    .together = true,
    .restructures = true,
    .find = find_jam,
    .explain = explain_jam,
};

static bool find_stage(struct knobs *knobs, struct error *err)
{
    (void)err;
    if (!is_offered(knobs, TRANSFORM_STAGE))
        return true;
    size_t first = knobs->count;
    add_doubling(knobs, &stage_kind, FIELD_STAGE, str_dup("stage:turns"), 0, LEAST_TURNS, MOST_TURNS);
    if (plans_want_fetchers(knobs))
        add_doubling(knobs, &stage_kind, FIELD_FETCHERS, str_dup("stage:fetchers"), 1, 2, MOST_FETCHERS);
    close_parts(knobs, first);
    return true;
}

static void explain_stage(const struct knob *knob, const choice *values, struct buf *out)
{
    buf_printf(out, "stage: loops run in strips of %d turns, which the group first fetches into __local",
               knob->numbers[*values]);
    int fetchers = number_of(knob, values, FIELD_FETCHERS, 1);
    if (fetchers > 1)
        buf_printf(out, " with %d times as many work-items", fetchers);
}

const struct knob_kind stage_kind = {
    .name = "stage",
    .prefix = "stage:",
    .together = true,
    .restructures = true,
    .optional = true,
    .find = find_stage,
    .explain = explain_stage,
};

static bool find_split(struct knobs *knobs, struct error *err)
{
    (void)err;
    if (is_offered(knobs, TRANSFORM_SPLIT))
        add_doubling(knobs, &split_kind, FIELD_SPLIT, str_dup("split:parts"), 1, 2,
                     MIN(MOST_PARTS, knobs->plans->most_items));
    return true;
}

/* An exact job is offered only the splits that keep the bits. */
static char *why_not_split(const struct grounds *grounds, const struct knob *knob)
{
    (void)knob;
    if (!grounds->exact || grounds->job->exact)
        return NULL;
    return str_dup("a split may change the order of a floating sum, which needs a tolerance");
}

static void explain_split(const struct knob *knob, const choice *values, struct buf *out)
{
    buf_printf(out, "split: %d work-items share each sum", knob->numbers[*values]);
}

const struct knob_kind split_kind = {
    .name = "split",
    .prefix = "split:",
    .restructures = true,
    .optional = true,
    .find = find_split,
    .why_not = why_not_split,
    .explain = explain_split,
};
