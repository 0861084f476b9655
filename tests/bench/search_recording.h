/* A search space with a recorded time for every valid config, read from a CSV file: a column for each
 * parameter, `time_ms` (a number or "failed") and optionally `compile_ms`. */
#pragma once

#include "common/base/error.h"
#include "daemon/search/configs.h"

struct column {
    const char *name;
    const char **words; /* each value as first written */
    double *numbers;    /* NAN for one that is no number */
    size_t count;
};

struct recording {
    char *text; /* the file, which names and words point into */
    struct column *columns;
    size_t column_count;
    struct configs configs;
    double *ms; /* [config]; INFINITY for a failure */
    double best_ms;
    struct configs *prefixes; /* [column]: the rows up to that column; NULL unless the space needs them */
    struct space *space;      /* its baseline is the first row */
};

struct recording *recording_read(const char *path, struct error *err);
void recording_free(struct recording *recording);
DEFINE_AUTO(struct recording *, recording_free)

/* The config in `to` that has the same values, matching columns by name; one that `from` lacks stays at its
 * baseline. False if `to` lacks one of the values or shares no column. */
bool recording_translate(const struct recording *from, const choice *config, const struct recording *to,
                         choice *out);
