#include "client/cli/results/variants.h"

#include "client/cli/phrases.h"
#include "common/variant/size_class.h"

enum { RANGES_SHOWN = 12 };

void variants_name_ranges(json_t *result, const struct job *job)
{
    const json_t *ranged = json_object_get(result, "ranged"), *raced = json_object_get(result, "raced");
    AUTO_ARENA arena = {0};
    const char *names[SIZE_CLASS_MAX_SCALARS];
    for (size_t i = 0; i < COUNT(names); i++) {
        size_t arg = json_integer_value(json_array_get(ranged, i));
        bool is_named = job && arg < job->arg_count;
        names[i] = is_named ? job->args[arg].name : arena_own(&arena, str_format("arg%zu", arg));
    }
    for (size_t i = 0; i < json_array_size(raced); i++) {
        json_t *row = json_array_get(raced, i);
        struct size_class size_class;
        AUTO_BUF text = {0};
        if (size_class_from_json(json_object_get(row, "class"), &size_class))
            size_class_describe(&size_class, names, &text);
        json_object_set_new(row, "range", json_from_text(buf_text(&text)));
    }
}

/* The knobs that it has at another value than the last variant. */
static const char *show_changes(const json_t *variant, const json_t *last)
{
    AUTO_JSON *changes = json_object();
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(variant, "config"), name, value)
        if (!json_equal(value, json_object_get(json_object_get(last, "config"), name)))
            json_object_set(changes, name, value);
    return show_pairs(changes);
}

static void add_line(struct table *table, const char **label, const char *text)
{
    table_cell(table, "   %-9s %s", *label, text);
    *label = "";
}

static void add_assumptions(struct table *table, const json_t *variant)
{
    const json_t *assumptions = json_object_get(variant, "assumptions");
    const json_t *overrides = json_object_get(variant, "overrides");
    const char *label = "assumes";
    for (size_t i = 0; i < json_array_size(assumptions); i++)
        add_line(table, &label, show_assumption(json_array_get(assumptions, i)));
    if (json_is_array(json_object_get(overrides, "local")) && !json_object_get(overrides, "global"))
        add_line(
            table, &label,
            show_owned(str_format("the global size is a multiple of %s", show_member(overrides, "local"))));
    if (*label)
        add_line(table, &label, "nothing");
}

static void add_ranges(struct table *table, const json_t *raced, size_t rank)
{
    const char *label = "ranges";
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(raced); i++) {
        const json_t *row = json_array_get(raced, i);
        if (json_get_int(row, "rank") != (int64_t)rank || count++ >= RANGES_SHOWN)
            continue;
        double speedup = json_get_number(row, "speedup");
        add_line(table, &label,
                 show_owned(str_format("%s: %.2fx%s%s", show_member(row, "range"), speedup,
                                       json_get_bool(row, "watched") ? " in a program" : "",
                                       speedup < 1 ? ", so not served there" : "")));
    }
    if (count > RANGES_SHOWN)
        add_line(table, &label,
                 show_owned(str_format("and %zu more, which --json lists", count - RANGES_SHOWN)));
}

void variants_print(const json_t *result)
{
    const json_t *variants = json_object_get(result, "variants");
    size_t count = json_array_size(variants);
    if (count < 2)
        return;
    puts("\nVariants, of which a launch gets the quickest whose assumptions hold:");
    struct table table = {.columns = 1};
    for (size_t rank = 0; rank + 1 < count; rank++) {
        const json_t *variant = json_array_get(variants, rank);
        table_cell(&table, "%zu. For %s: %s", rank + 1,
                   json_get_bool(variant, "any_size") ? "any size" : "this problem",
                   show_changes(variant, json_array_get(variants, count - 1)));
        add_assumptions(&table, variant);
        add_ranges(&table, json_object_get(result, "raced"), rank);
        if (json_get_text(variant, "withdrawn"))
            add_line(&table, &(const char *){"withdrawn"}, show_member(variant, "withdrawn"));
    }
    table_cell(&table, "%zu. The kernel as it is written.", count);
    table_print(&table, "  ");
}
