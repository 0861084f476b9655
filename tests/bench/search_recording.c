#include "tests/bench/search_recording.h"

#include "common/base/file.h"

#include <math.h>

enum { MAX_FILE_BYTES = 1 << 30, MAX_FIELDS = SPACE_MAX_KNOBS };

struct line {
    char *fields[MAX_FIELDS];
    size_t count;
};

/* Cuts a line into fields in place, without their quotes and surrounding blanks. */
static bool split(char *text, struct line *line, struct error *err)
{
    line->count = 0;
    for (bool more = true; more; text++) {
        if (line->count == MAX_FIELDS)
            return FAIL(err, ERR_USAGE, "more than %d columns", MAX_FIELDS);
        text += strspn(text, " \t");
        char *start = text, *end = text;
        bool quoted = false;
        for (; *text && (quoted || *text != ','); text++) {
            if (*text == '"' && !(quoted && text[1] == '"'))
                quoted = !quoted;
            else
                *end++ = *(text += *text == '"');
        }
        if (quoted)
            return FAIL(err, ERR_USAGE, "a quote is not closed");
        more = *text;
        while (end > start && strchr(" \t\r", end[-1]))
            end--;
        *end = '\0';
        line->fields[line->count++] = start;
    }
    return true;
}

static double number_of(const char *word)
{
    char *end;
    double number = strtod(word, &end);
    return end == word || *end ? NAN : number;
}

/* The column's count if it lacks the value. */
static size_t find_value(const struct column *column, const char *word)
{
    double number = number_of(word);
    size_t at = 0;
    while (at < column->count &&
           (isnan(number) ? !str_eq(column->words[at], word) : column->numbers[at] != number))
        at++;
    return at;
}

static bool is_parameter(const char *name)
{
    return !str_eq(name, "time_ms") && !str_eq(name, "compile_ms");
}

static bool read_header(struct recording *recording, const struct line *header, struct error *err)
{
    bool has_time = false;
    for (size_t i = 0; i < header->count; i++) {
        const char *name = header->fields[i];
        for (size_t j = 0; j < i; j++)
            if (str_eq(header->fields[j], name))
                return FAIL(err, ERR_USAGE, "two columns are named \"%s\"", name);
        has_time |= str_eq(name, "time_ms");
        if (is_parameter(name))
            PUSH(recording->columns, recording->column_count) = (struct column){name};
    }
    recording->configs.width = recording->column_count;
    return has_time ||
           FAIL(err, ERR_USAGE, "no column is named time_ms; the first line must name the columns");
}

static bool read_value(struct column *column, const char *word, choice *out, struct error *err)
{
    size_t at = find_value(column, word), count = column->count;
    if (at == SPACE_MAX_VALUES)
        return FAIL(err, ERR_USAGE, "%s has more than %d values", column->name, SPACE_MAX_VALUES);
    if (at == count) {
        PUSH(column->words, count) = word;
        PUSH(column->numbers, column->count) = number_of(word);
    }
    *out = at;
    return true;
}

static bool read_time(const char *word, double *out, struct error *err)
{
    double ms = str_eq(word, "failed") ? INFINITY : number_of(word);
    if (!(ms > 0))
        return FAIL(err, ERR_USAGE, "time_ms is \"%s\"; expected a positive number or \"failed\"", word);
    *out = ms;
    return true;
}

static bool read_row(struct recording *recording, const struct line *header, const struct line *row,
                     struct error *err)
{
    if (row->count != header->count)
        return FAIL(err, ERR_USAGE, "%zu fields, but the first line has %zu", row->count, header->count);
    choice config[SPACE_MAX_KNOBS] = {0};
    double ms = INFINITY;
    for (size_t i = 0, knob = 0; i < row->count; i++) {
        if (str_eq(header->fields[i], "time_ms") && !read_time(row->fields[i], &ms, err))
            return false;
        if (!is_parameter(header->fields[i]))
            continue;
        if (!read_value(&recording->columns[knob], row->fields[i], &config[knob], err))
            return false;
        knob++;
    }
    size_t count = recording->configs.count;
    if (configs_add(&recording->configs, config) < count)
        return FAIL(err, ERR_USAGE, "an earlier row has the same parameters");
    PUSH(recording->ms, count) = ms;
    recording->best_ms = MIN(recording->best_ms, ms);
    return true;
}

static bool read_lines(struct recording *recording, const char *path, struct error *err)
{
    char *rest = recording->text + (str_starts(recording->text, "\xef\xbb\xbf") ? 3 : 0);
    struct line header = {0}, row = {0};
    for (size_t number = 1; rest; number++) {
        char *text = strsep(&rest, "\n");
        if (!text[strspn(text, " \t\r")])
            continue;
        bool ok = header.count ? split(text, &row, err) && read_row(recording, &header, &row, err)
                               : split(text, &header, err) && read_header(recording, &header, err);
        if (!ok)
            return FAIL_AT(err, "%s:%zu", path, number);
    }
    return isfinite(recording->best_ms) || FAIL(err, ERR_USAGE, "%s: no row has a time", path);
}

static bool is_recorded(const void *context, const choice *config)
{
    return configs_find(context, config) != CONFIGS_NONE;
}

static struct space *space_of(struct recording *recording)
{
    AUTO(free) struct axis *axes = NEW_ARRAY(struct axis, recording->column_count);
    AUTO(free) size_t *knobs = NEW_ARRAY(size_t, recording->column_count);
    for (size_t i = 0; i < recording->column_count; i++) {
        axes[i] = (struct axis){recording->columns[i].count, recording->columns[i].numbers};
        knobs[i] = i;
    }
    struct rule rule = {knobs, recording->column_count, is_recorded, &recording->configs};
    AUTO(space_free) struct space *space = space_new(axes, recording->column_count, &rule, 1);
    if (space_listed(space))
        return TAKE(space);

    /* The rows are too few among too many combinations for one rule: look up each prefix, which prunes. */
    AUTO(free) struct rule *rules = NEW_ARRAY(struct rule, recording->column_count);
    recording->prefixes = NEW_ARRAY(struct configs, recording->column_count);
    for (size_t i = 0; i < recording->column_count; i++) {
        recording->prefixes[i].width = i + 1;
        for (size_t row = 0; row < recording->configs.count; row++)
            configs_add(&recording->prefixes[i], configs_at(&recording->configs, row));
        rules[i] = (struct rule){knobs, i + 1, is_recorded, &recording->prefixes[i]};
    }
    return space_new(axes, recording->column_count, rules, recording->column_count);
}

static bool is_text(const struct buf *file, const char *path, struct error *err)
{
    if (str_starts(buf_text(file), "\x1f\x8b"))
        return FAIL(err, ERR_USAGE, "%s: compressed; unpack it with gunzip first", path);
    return strlen(buf_text(file)) == file->size || FAIL(err, ERR_USAGE, "%s: not a UTF-8 text file", path);
}

struct recording *recording_read(const char *path, struct error *err)
{
    AUTO_BUF file = {0};
    if (!file_read(path, MAX_FILE_BYTES, &file, err) || !is_text(&file, path, err))
        return NULL;
    AUTO(recording_free) struct recording *recording = NEW(struct recording);
    recording->text = buf_take(&file);
    recording->best_ms = INFINITY;
    if (!read_lines(recording, path, err))
        return NULL;
    recording->space = space_of(recording);
    return TAKE(recording);
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    space_free(recording->space);
    for (size_t i = 0; i < recording->column_count; i++) {
        free(recording->columns[i].words);
        free(recording->columns[i].numbers);
        if (recording->prefixes)
            configs_clear(&recording->prefixes[i]);
    }
    free(recording->prefixes);
    free(recording->columns);
    configs_clear(&recording->configs);
    free(recording->ms);
    free(recording->text);
    free(recording);
}

bool recording_translate(const struct recording *from, const choice *config, const struct recording *to,
                         choice *out)
{
    bool shared = false;
    for (size_t i = 0; i < to->column_count; i++) {
        out[i] = 0;
        for (size_t j = 0; j < from->column_count; j++) {
            if (!str_eq(from->columns[j].name, to->columns[i].name))
                continue;
            out[i] = find_value(&to->columns[i], from->columns[j].words[config[j]]);
            if (out[i] == to->columns[i].count)
                return false;
            shared = true;
        }
    }
    return shared;
}
