#include "client/cli/results/diff.h"

#include "client/cli/results/written.h"

#include <ctype.h>

enum { CONTEXT = 3 };

struct span {
    const char *text;
    int length;
};

struct line {
    struct span text, file;
    long number;
    bool changed;
};

struct lines {
    struct line *list;
    long count;
};

static bool span_equal(struct span a, struct span b)
{
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

/* Moves `place` to where a #line directive says that the next line is. */
static bool follow_directive(struct span line, struct line *place)
{
    if (!str_starts(line.text, "#line ") || !isdigit((unsigned char)line.text[strlen("#line ")]))
        return false;
    char *rest;
    place->number = strtol(line.text + strlen("#line "), &rest, 10);
    int left = line.length - (int)(rest - line.text);
    if (left >= 3 && rest[1] == '"')
        place->file = (struct span){rest + 2, left - 3};
    return true;
}

static struct lines split(const char *text)
{
    struct lines lines = {0};
    for (struct line next = {.file = {"", 0}, .number = 1}; *text;) {
        next.text = (struct span){text, (int)strcspn(text, "\n")};
        text += next.text.length + (text[next.text.length] != '\0');
        if (follow_directive(next.text, &next))
            continue;
        PUSH(lines.list, lines.count) = next;
        next.number++;
    }
    return lines;
}

/* Whether the best path to diagonal k in d steps ends by adding a line. `row` is for d - 1 steps. */
static bool adds(const long *row, long d, long k)
{
    return k == -d || (k != d && row[k - 1] < row[k + 1]);
}

/* Myers's algorithm. The furthest x on diagonal k after d steps is at reach[d * d + d + k]. */
static void mark_changes(struct lines *older, struct lines *newer)
{
    AUTO(free) long *reach = NULL;
    size_t filled = 0;
    long d = 0, k = 0;
    for (;; k = k < d ? k + 1 : -++d) {
        long x = 0;
        if (d && (k + d) % 2 == 0) {
            const long *row = reach + d * d - d;
            x = adds(row, d, k) ? row[k + 1] : row[k - 1] + 1;
        }
        while ((k + d) % 2 == 0 && x < older->count && x >= k && x - k < newer->count &&
               span_equal(older->list[x].text, newer->list[x - k].text))
            x++;
        PUSH(reach, filled) = x;
        if ((k + d) % 2 == 0 && x == older->count && x - k == newer->count)
            break;
    }
    for (; d > 0; d--) {
        const long *row = reach + d * d - d;
        bool added = adds(row, d, k);
        k += added ? 1 : -1;
        (added ? &newer->list[row[k] - k] : &older->list[row[k]])->changed = true;
    }
}

/* A line of the diff, and the original line that it is or follows. */
struct row {
    char sign;
    struct span text;
    const struct line *place;
    bool is_ahead; /* it goes before that line instead */
};

/* A line that is added before the original's line x. At the edge of an include, it stays in its own file. */
static struct row added_row(const struct lines *older, long x, const struct line *added)
{
    bool is_ahead = !x || (x < older->count && span_equal(added->file, older->list[x].file) &&
                           !span_equal(added->file, older->list[x - 1].file));
    return (struct row){'+', added->text, &older->list[x - !is_ahead], is_ahead};
}

static size_t merge(const struct lines *older, const struct lines *newer, struct row **out)
{
    size_t count = 0;
    for (long x = 0, y = 0; older->count && (x < older->count || y < newer->count);) {
        struct row row;
        if (x < older->count && older->list[x].changed) {
            row = (struct row){'-', older->list[x].text, &older->list[x]};
            x++;
        } else if (y < newer->count && newer->list[y].changed) {
            row = added_row(older, x, &newer->list[y++]);
        } else {
            row = (struct row){' ', older->list[x].text, &older->list[x]};
            x++, y++;
        }
        PUSH(*out, count) = row;
    }
    return count;
}

/* Whether a row goes on from the one before, in the same file. */
static bool continues(const struct row *row)
{
    const struct line *here = row->place, *before = row[-1].place;
    return here == before || (span_equal(here->file, before->file) && here->number == before->number + 1);
}

/* `shift` is how many lines the file has gained so far. */
static void write_hunk(const struct row *first, const struct row *end, const struct written *file,
                       long *shift, struct buf *out)
{
    long old_count = 0, new_count = 0, start = first->place->number;
    for (const struct row *row = first; row < end; row++) {
        start = old_count || row->sign == '+' ? start : row->place->number;
        old_count += row->sign != '+';
        new_count += row->sign != '-';
    }
    buf_printf(out, "@@ -%ld,%ld +%ld,%ld @@\n", start, old_count, start + *shift, new_count);
    *shift += new_count - old_count;
    for (const struct row *row = first; row < end; row++) {
        AUTO(free) char *text = mem_dup(row->text.text, row->text.length);
        buf_add(out, &row->sign, 1);
        if (row->sign == '+')
            written_add_new_line(file, row->place->number, text, out);
        else
            written_add_line(file, row->place->number, text, out);
        if (out->data[out->size - 1] != '\n')
            buf_puts(out, "\n\\ No newline at end of file\n");
    }
}

/* The name is as a #line directive quotes it. Without a tab, patch takes a name to end at its first space. */
static void write_names(const char *name, struct buf *out)
{
    const char *quote = strchr(name, '\\') ? "\"" : "", *tab = strchr(name, ' ') ? "\t" : "";
    buf_printf(out, "--- %s%s%s%s\n+++ %s%s%s%s\n", quote, name, quote, tab, quote, name, quote, tab);
}

/* The rows are of one file. */
static void write_hunks(const struct row *rows, size_t count, const struct written *file, struct buf *out)
{
    long shift = 0;
    for (size_t at = 0; at < count; at++) {
        if (rows[at].sign == ' ')
            continue;
        size_t change = at, first = at, end = at + 1;
        while (first && at - first < CONTEXT && continues(&rows[first]))
            first--;
        for (; end < count && end - at <= 2 * CONTEXT + 1 && continues(&rows[end]); end++)
            at = rows[end].sign == ' ' ? at : end;
        /* patch takes uneven context to mean a file's start or end, which a gap in the rows is not. */
        size_t before = change - first, after = MIN(end - at - 1, CONTEXT);
        if (before < after && (first || rows->place->number > 1))
            after = before;
        if (after < before && at + after + 1 < count)
            before = after;
        write_hunk(rows + change - before, rows + at + after + 1, file, &shift, out);
    }
}

/* Sets the changes among the file's own lines, which differ from the assembled source's at each #include and
 * #pragma once. Gives no rows if they do not fit there. */
static size_t set_in_file(const struct row *rows, size_t count, const struct lines *own, struct row **out)
{
    size_t made = 0;
    long next = 0;
    for (size_t i = 0; i <= count; i++) {
        if (i < count && rows[i].sign == ' ')
            continue;
        long kept = own->count;
        if (i < count)
            kept = MIN(kept, rows[i].place->number - (rows[i].sign == '-' || rows[i].is_ahead));
        for (; next < kept; next++)
            PUSH(*out, made) = (struct row){' ', own->list[next].text, &own->list[next]};
        if (i == count)
            break;
        struct row row = rows[i];
        if (next != kept ||
            (row.sign == '-' && (next == own->count || !span_equal(row.text, own->list[next++].text))))
            return 0;
        row.place = &own->list[MAX(next - 1, 0)];
        PUSH(*out, made) = row;
    }
    return made;
}

/* Says whether the file was found on disk. */
static bool write_file(const struct job *job, const char *name, const struct row *all, size_t all_count,
                       bool from_disk, struct buf *out)
{
    AUTO(free) struct row *rows = NULL, *in_file = NULL;
    size_t count = 0;
    for (size_t i = 0; i < all_count; i++)
        if (span_equal(all[i].place->file, (struct span){name, (int)strlen(name)}))
            PUSH(rows, count) = all[i];
    /* After a #line directive of the author's own, the rows' numbers are not the file's. */
    const char *text = json_get_text(job->files, name);
    struct lines own = split(text && !strstr(text, "#line ") ? text : "");
    size_t in_file_count = own.count ? set_in_file(rows, count, &own, &in_file) : 0;

    SCOPED(written_clear) struct written written = {0};
    bool is_found = from_disk && written_find(job, name, &written);
    write_names(name, out);
    if (in_file_count)
        write_hunks(in_file, in_file_count, &written, out);
    else
        write_hunks(rows, count, &written, out);
    free(own.list);
    return is_found;
}

struct diff diff_sources(const struct job *job, const char *variant, bool from_disk)
{
    struct lines older = split(job->source->text), newer = split(variant);
    mark_changes(&older, &newer);
    AUTO(free) struct row *rows = NULL;
    size_t count = merge(&older, &newer, &rows);
    AUTO_BUF out = {0};
    AUTO_JSON *done = json_object();
    bool is_from_disk = from_disk;
    for (size_t at = 0; at < count; at++) {
        if (rows[at].sign == ' ')
            continue;
        AUTO(free) char *name = mem_dup(rows[at].place->file.text, rows[at].place->file.length);
        if (!json_object_get(done, name))
            is_from_disk &= write_file(job, name, rows, count, from_disk, &out);
        json_object_set_new_nocheck(done, name, json_true());
    }
    free(older.list);
    free(newer.list);
    return (struct diff){buf_take(&out), is_from_disk};
}
