/* Laying text out for a person. Whatever came from a user or a driver goes through here, so that it cannot
 * move the cursor or change the colours. */
#pragma once

#include "common/base/json.h"

#include <stdio.h>

/* As fprintf, with control characters other than newline and tab shown as escapes. */
void say(FILE *stream, const char *format, ...) PRINTF(2, 3);

/* Each returns text that lasts for the next few calls. This one takes text from the heap. */
const char *show_owned(char *text);
const char *show_ms(double ms);
const char *show_joules(double joules);
/* "1 trial", "2 trials". */
const char *show_count(int64_t count, const char *noun);
/* "m=8192 n=8192"; "-" for an empty object. */
const char *show_pairs(const json_t *object);
/* A string as it is, a missing value as "-", and anything else as JSON. */
const char *show_value(const json_t *value);
/* A member of an object, as show_value. */
const char *show_member(const json_t *object, const char *key);

/* Starts as {0}. The first row is the heading; a heading that starts with '>' aligns its column to
 * the right. */
struct table {
    char **cells;
    size_t count, columns;
};
/* `headings` are separated by tabs. */
void table_start(struct table *table, const char *headings);
void table_cell(struct table *table, const char *format, ...) PRINTF(2, 3);
/* Prints and clears it. */
void table_print(struct table *table, const char *indent);
