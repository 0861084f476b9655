/* Only the outer two levels are walked here, and Jansson parses each row. Kernel Tuner appends a row at a
 * time and closes its cache only at the end, so an interrupted one stops after a comma, or anywhere in a row.
 */
#include "client/cli/fleet/foreign_file.h"

#include <math.h>
#include <strings.h>

struct cursor {
    const char *start, *at, *end;
};

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static void skip(struct cursor *cursor, const char *set)
{
    while (cursor->at < cursor->end && is_one_of(*cursor->at, set))
        cursor->at++;
}

#define SPACE " \t\r\n"

/* Takes that character if it is next. */
static bool take(struct cursor *cursor, char wanted)
{
    skip(cursor, SPACE);
    bool is_next = cursor->at < cursor->end && *cursor->at == wanted;
    cursor->at += is_next;
    return is_next;
}

static bool take_word(struct cursor *cursor, const char *word)
{
    bool is_next =
        (size_t)(cursor->end - cursor->at) >= strlen(word) && memcmp(cursor->at, word, strlen(word)) == 0;
    cursor->at += is_next ? strlen(word) : 0;
    return is_next;
}

static void copy_string(struct cursor *cursor, struct buf *out)
{
    const char *start = cursor->at++;
    for (bool escaped = false; cursor->at < cursor->end && (escaped || *cursor->at != '"'); cursor->at++)
        escaped = !escaped && *cursor->at == '\\';
    cursor->at += cursor->at < cursor->end;
    buf_add(out, start, cursor->at - start);
}

/* Copies the next value, with null for the numbers that Python writes and JSON lacks. */
static void copy_value(struct cursor *cursor, struct buf *out)
{
    skip(cursor, SPACE);
    for (size_t depth = 0; cursor->at < cursor->end && (depth || !is_one_of(*cursor->at, ",:]}"));) {
        char first = *cursor->at;
        if (first == '"') {
            copy_string(cursor, out);
        } else if (is_one_of(first, "NI-") && (take_word(cursor, "NaN") || take_word(cursor, "Infinity") ||
                                               take_word(cursor, "-Infinity"))) {
            buf_puts(out, "null");
        } else {
            depth += is_one_of(first, "[{");
            depth -= is_one_of(first, "]}");
            buf_add(out, cursor->at++, 1);
        }
    }
}

struct reading {
    struct cursor cursor;
    visit_foreign_row *visit;
    void *context;
    json_t *header; /* the members so far, other than the rows */
    struct error *err;
};

/* These fail with the cursor at the end if the file is cut short. */

static bool malformed(struct reading *reading, const char *why)
{
    size_t line = 1;
    for (const char *at = reading->cursor.start; at < reading->cursor.at; at++)
        line += *at == '\n';
    return FAIL(reading->err, ERR_USAGE, "not a cache file of Kernel Tuner's, nor T4: %s, by line %zu", why,
                line);
}

static json_t *read_value(struct reading *reading)
{
    AUTO_BUF text = {0};
    copy_value(&reading->cursor, &text);
    json_error_t slip;
    json_t *value = json_loadb(buf_text(&text), text.size, JSON_DECODE_ANY, &slip);
    if (!value)
        malformed(reading, slip.text);
    return value;
}

static json_t *read_key(struct reading *reading)
{
    AUTO_JSON *key = read_value(reading);
    return key && ((json_is_string(key) && take(&reading->cursor, ':')) ||
                   malformed(reading, "expected a key"))
               ? TAKE(key)
               : NULL;
}

static double time_of(const json_t *json)
{
    return json_number_value(json) > 0 ? json_number_value(json) : NAN;
}

/* A row holds the parameters beside what was measured. A failure is named by "__error__", and in older files
 * in the place of the time. Those that break a restriction say nothing of the device. */
static void take_cache_row(struct reading *reading, json_t *row)
{
    const json_t *names = json_object_get(reading->header, "tune_params_keys");
    const char *failure = json_get_text(row, json_object_get(row, "__error__") ? "__error__" : "time");
    AUTO_JSON *config = json_object();
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name && json_object_get(row, name))
            json_object_set(config, name, json_object_get(row, name));
    }
    if (!str_eq(failure, "InvalidConfig"))
        reading->visit(reading->context,
                       &(struct foreign_row){config, failure ? NAN : time_of(json_object_get(row, "time")),
                                             json_get_text(reading->header, "kernel_name")});
}

static double t4_time(const json_t *row)
{
    const json_t *measurements = json_object_get(row, "measurements");
    for (size_t i = 0; i < json_array_size(measurements); i++) {
        const char *name = json_get_text(json_array_get(measurements, i), "name");
        if (name && strcasecmp(name, "time") == 0)
            return time_of(json_object_get(json_array_get(measurements, i), "value"));
    }
    const json_t *runs = json_object_get(json_object_get(row, "times"), "runtimes");
    double sum = json_array_size(runs) ? 0 : NAN;
    for (size_t i = 0; i < json_array_size(runs); i++)
        sum += time_of(json_array_get(runs, i)) / (double)json_array_size(runs);
    return sum;
}

static void take_t4_row(struct reading *reading, json_t *row)
{
    const char *invalidity = json_get_text(row, "invalidity");
    const json_t *correctness = json_object_get(row, "correctness");
    bool is_wrong =
        json_is_false(correctness) || (json_is_number(correctness) && json_number_value(correctness) == 0);
    bool has_failed = is_wrong || (invalidity && !str_eq(invalidity, "correct"));
    if (!str_eq(invalidity, "constraints"))
        reading->visit(reading->context,
                       &(struct foreign_row){json_object_get(row, "configuration"),
                                             has_failed ? NAN : t4_time(row), json_get_text(row, "kernel"),
                                             json_object_get(row, "device"), json_object_get(row, "driver"),
                                             json_object_get(row, "problem")});
}

static bool read_rows(struct reading *reading, bool is_cache)
{
    while (!take(&reading->cursor, is_cache ? '}' : ']')) {
        AUTO_JSON *key = is_cache ? read_key(reading) : NULL;
        AUTO_JSON *row = key || !is_cache ? read_value(reading) : NULL;
        if (!row)
            return false;
        (is_cache ? take_cache_row : take_t4_row)(reading, row);
        take(&reading->cursor, ',');
    }
    return true;
}

enum rows { ROWS_NONE, ROWS_OF_CACHE, ROWS_OF_T4 };

/* Reads members until it is within the rows. */
static enum rows find_rows(struct reading *reading)
{
    struct cursor *cursor = &reading->cursor;
    take_word(cursor, "\xef\xbb\xbf");
    if (!take(cursor, '{')) {
        malformed(reading,
                  take_word(cursor, "\x1f\x8b") ? "it must be unpacked with gunzip" : "expected an object");
        return ROWS_NONE;
    }
    struct cursor cache = {0};
    while (!take(cursor, '}')) {
        AUTO_JSON *key = read_key(reading);
        const char *name = json_string_value(key);
        if (str_eq(name, "cache") && json_object_get(reading->header, "tune_params_keys") &&
            take(cursor, '{'))
            return ROWS_OF_CACHE;
        /* A file that was saved again with sorted keys has its rows before their header. */
        if (str_eq(name, "cache")) {
            cache = *cursor;
            AUTO_BUF skipped = {0};
            copy_value(cursor, &skipped);
            take(cursor, ',');
            continue;
        }
        if (str_eq(name, "results") && take(cursor, '['))
            return ROWS_OF_T4;
        if (!key || json_object_set_new(reading->header, name, read_value(reading)) < 0)
            return ROWS_NONE;
        take(cursor, ',');
    }
    if (cache.at && json_object_get(reading->header, "tune_params_keys") && take(&cache, '{')) {
        *cursor = cache;
        return ROWS_OF_CACHE;
    }
    malformed(reading, "it has no \"results\", and no \"cache\" with \"tune_params_keys\"");
    return ROWS_NONE;
}

static struct cursor cursor_of(struct mapping file)
{
    const char *text = file.size ? (const char *)file.data : "";
    return (struct cursor){text, text, text + file.size};
}

bool foreign_file_detect(struct mapping file)
{
    enum { HEAD_BYTES = 1 << 20 };
    struct error ignored;
    AUTO_JSON *header = json_object();
    file.size = MIN(file.size, HEAD_BYTES);
    return find_rows(&(struct reading){cursor_of(file), .header = header, .err = &ignored}) != ROWS_NONE;
}

bool foreign_file_read(struct mapping file, visit_foreign_row *visit, void *context, bool *is_cut_short,
                       struct error *err)
{
    AUTO_JSON *header = json_object();
    struct reading reading = {cursor_of(file), visit, context, header, err};
    enum rows rows = find_rows(&reading);
    if (rows == ROWS_NONE)
        return false;
    *is_cut_short = !read_rows(&reading, rows == ROWS_OF_CACHE);
    return !*is_cut_short || reading.cursor.at == reading.cursor.end;
}
