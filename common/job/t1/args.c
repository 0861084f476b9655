/* A T1 file's arguments, and the outputs that it expects of them. */
#include "common/job/t1/parts.h"

#include <math.h>

/* Floating types and their vectors have OpenCL's names already. */
static const struct {
    const char *t1, *opencl;
} type_names[] = {
    {"bool", "uchar"}, {"int8", "char"},   {"uint8", "uchar"}, {"int16", "short"},  {"uint16", "ushort"},
    {"int32", "int"},  {"uint32", "uint"}, {"int64", "long"},  {"uint64", "ulong"},
};

static bool translate_type(struct reader *reader, json_t *given, const char *place, json_t *arg)
{
    const char *name;
    if (!read_text(reader, t1_get(given, "Type"), place_of_key(reader, place, "Type"), &name))
        return false;
    if (str_eq(name, "custom")) {
        int64_t size;
        if (!read_count(reader, t1_get(given, "TypeSize"), place_of_key(reader, place, "TypeSize"),
                        JOB_MAX_VALUE_BYTES, &size))
            return false;
        json_object_set_new(arg, "type",
                            JSON("[{sssssI}]", "name", "data", "type", "uchar", "count", (json_int_t)size));
        return true;
    }
    for (size_t i = 0; i < COUNT(type_names); i++)
        if (str_eq(name, type_names[i].t1))
            name = type_names[i].opencl;
    json_object_set_new(arg, "type", json_from_text(name));
    return true;
}

/* Sets `key` of `to` from the expression under `t1_key`, which must be there. */
static bool copy_expression(struct translation *t1, json_t *given, const char *place, const char *t1_key,
                            json_t *to, const char *key)
{
    json_t *expression = t1_expression(t1, t1_get(given, t1_key), place_of_key(t1->reader, place, t1_key));
    return json_object_set_new(to, key, expression) == 0;
}

enum fill_type { CONSTANT, RANDOM, GENERATOR, RAW, SCRIPT, HDF };

static bool read_fill_type(struct reader *reader, const json_t *given, const char *place, size_t *out)
{
    const json_t *type = t1_get(given, "FillType");
    place = place_of_key(reader, place, "FillType");
    *out = t1_get(given, "FillValue") ? CONSTANT : RANDOM;
    if (!type && t1_get(given, "DataSource"))
        return REFUSE(reader, place, "missing; say whether DataSource is a Generator or BinaryRaw");
    if (type && !read_word(reader, type, place, "fill type",
                           WORDS("Constant", "Random", "Generator", "BinaryRaw", "Script", "BinaryHDF"), out))
        return false;
    return (*out != SCRIPT && *out != HDF) ||
           REFUSE(reader, place, "hone cannot read %s; save the data as raw bytes and use BinaryRaw",
                  json_string_value(type));
}

/* As in KTT, FillValue is the far end of a range that starts at 0. */
static bool translate_random(struct translation *t1, json_t *given, const char *place, json_t *arg)
{
    json_t *bound = t1_get(given, "FillValue");
    if (!bound || (json_is_number(bound) && json_number_value(bound) == 0))
        return true;
    bool is_negative = json_number_value(bound) < 0;
    json_t *fill = JSON("{s:i}", is_negative ? "max" : "min", 0);
    json_object_set_new(arg, "fill", fill);
    return copy_expression(t1, given, place, "FillValue", fill, is_negative ? "min" : "max");
}

/* `key` is "fill" or "expect". */
static bool translate_fill(struct translation *t1, json_t *given, const char *place, json_t *arg,
                           const char *key)
{
    struct reader *reader = t1->reader;
    size_t type;
    if (!read_fill_type(reader, given, place, &type))
        return false;
    if (type == CONSTANT)
        return copy_expression(t1, given, place, "FillValue", arg, key);
    if (type == RANDOM)
        return str_eq(key, "fill") ? translate_random(t1, given, place, arg)
                                   : REFUSE(reader, place_of_key(reader, place, "FillType"),
                                            "an expected output must be Constant, Generator or BinaryRaw");
    json_t *fill = JSON("{}");
    json_object_set_new(arg, key, fill);
    if (type == GENERATOR)
        return copy_expression(t1, given, place, "DataSource", fill, "expr");
    const char *path;
    if (!read_path(reader, t1_get(given, "DataSource"), place_of_key(reader, place, "DataSource"), &path))
        return false;
    json_object_set_new(fill, "file", json_from_text(path));
    return true;
}

static bool translate_scalar(struct translation *t1, json_t *given, const char *place, json_t *arg)
{
    const char *type = json_get_text(given, "FillType");
    if (type && !str_eq(type, "Constant"))
        t1_note(t1, place_of_key(t1->reader, place, "FillType"), "ignored; a Scalar is its FillValue");
    return copy_expression(t1, given, place, "FillValue", arg, "value");
}

static bool translate_arg(struct translation *t1, json_t *given, const char *place, json_t *arg)
{
    enum { SCALAR, VECTOR, LOCAL, SYMBOL };
    struct reader *reader = t1->reader;
    const char *memory_place = place_of_key(reader, place, "MemoryType");
    size_t memory;
    if (!read_object(reader, given, place, NULL) || !translate_type(reader, given, place, arg) ||
        !read_word(reader, t1_get(given, "MemoryType"), memory_place, "memory type",
                   WORDS("Scalar", "Vector", "Local", "Symbol"), &memory))
        return false;
    /* The kernel itself says how it uses a buffer, and in which address space. */
    t1_note_other_keys(t1, given, place,
                       WORDS("Name", "Type", "TypeSize", "MemoryType", "Size", "FillType", "FillValue",
                             "DataSource", "RandomSeed", "AccessType", "Output", "MemType"));
    if (json_string_length(t1_get(given, "Name")))
        json_object_set(arg, "name", t1_get(given, "Name"));
    if (memory == SYMBOL)
        return REFUSE(reader, memory_place, "OpenCL has no symbols; pass the data as a Vector");
    if (memory == SCALAR)
        return translate_scalar(t1, given, place, arg);
    return copy_expression(t1, given, place, "Size", arg, memory == LOCAL ? "local" : "count") &&
           (memory == LOCAL || translate_fill(t1, given, place, arg, "fill"));
}

/* hone has one tolerance for all outputs, so the strictest threshold of each kind holds. */
static bool translate_threshold(struct translation *t1, const json_t *given, const char *place,
                                json_t *tolerance)
{
    enum { SUMMED, ABSOLUTE, RELATIVE };
    struct reader *reader = t1->reader;
    const json_t *method = t1_get(given, "ValidationMethod"),
                 *threshold = t1_get(given, "ValidationThreshold");
    const char *method_place = place_of_key(reader, place, "ValidationMethod");
    size_t kind = ABSOLUTE;
    struct value value;
    if (method &&
        !read_word(reader, method, method_place, "method",
                   WORDS("AbsoluteDifference", "SideBySideComparison", "SideBySideRelativeComparison"),
                   &kind))
        return false;
    if (!threshold)
        return true;
    if (!read_number(reader, threshold, place_of_key(reader, place, "ValidationThreshold"), &value))
        return false;
    if (kind == SUMMED)
        t1_note(t1, method_place, "the threshold holds for each element, and not for their sum");
    const char *key = kind == RELATIVE ? "relative" : "absolute";
    double earlier = json_object_get(tolerance, key) ? json_get_number(tolerance, key) : INFINITY;
    json_object_set_new(tolerance, key, json_from_number(fmin(earlier, value_number(value))));
    return true;
}

static bool translate_reference(struct translation *t1, json_t *given, const char *place, json_t *tolerance)
{
    json_t *args = json_object_get(t1->document, "args");
    const char *names[JOB_MAX_ARGS + 1] = {0};
    for (size_t i = 0; i < json_array_size(args); i++) {
        const char *name = json_get_text(json_array_get(args, i), "name");
        names[i] = name ? name : "(unnamed)";
    }
    t1_note_other_keys(t1, given, place,
                       WORDS("Name", "TargetName", "FillType", "FillValue", "DataSource", "RandomSeed",
                             "ValidationMethod", "ValidationThreshold"));
    size_t target;
    return read_word(t1->reader, t1_get(given, "TargetName"), place_of_key(t1->reader, place, "TargetName"),
                     "argument", names, &target) &&
           translate_threshold(t1, given, place, tolerance) &&
           translate_fill(t1, given, place, json_array_get(args, target), "expect");
}

static bool translate_references(struct translation *t1, json_t *list)
{
    const char *place = T1_KERNEL ".ReferenceArguments";
    AUTO_JSON *tolerance = JSON("{}");
    for (size_t i = 0; i < list_size(list); i++)
        if (!translate_reference(t1, list_item(list, i), place_of_item(t1->reader, place, list, i),
                                 tolerance))
            return false;
    if (!json_object_size(tolerance))
        return true;
    if (json_object_size(tolerance) > 1)
        t1_note(t1, place, "each output is allowed the absolute and the relative threshold together");
    /* A threshold is the whole tolerance, and hone's defaults would be added to it. */
    json_object_update_missing_new(tolerance, JSON("{s:i, s:i}", "relative", 0, "absolute", 0));
    json_object_set(t1->document, "tolerance", tolerance);
    return true;
}

bool t1_args(struct translation *t1, json_t *kernel)
{
    json_t *list = t1_get(kernel, "Arguments"), *args = JSON("[]");
    const char *place = T1_KERNEL ".Arguments";
    json_object_set_new(t1->document, "args", args);
    if (list_size(list) > JOB_MAX_ARGS)
        return REFUSE(t1->reader, place, "more than %d of them", JOB_MAX_ARGS);
    for (size_t i = 0; i < list_size(list); i++) {
        json_t *arg = JSON("{}");
        json_array_append_new(args, arg);
        if (!translate_arg(t1, list_item(list, i), place_of_item(t1->reader, place, list, i), arg))
            return false;
    }
    return translate_references(t1, t1_get(kernel, "ReferenceArguments"));
}
