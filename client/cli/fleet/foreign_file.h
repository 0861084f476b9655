/* Reads Kernel Tuner's cache files and T4 files a row at a time, since they can be hundreds of megabytes. */
#pragma once

#include "common/base/file.h"
#include "common/base/json.h"

/* Lasts for the call that it is passed to. */
struct foreign_row {
    json_t *config;
    double time;                             /* in the file's own unit; NAN for a config that failed */
    const char *kernel;                      /* NULL if the file does not say */
    const json_t *device, *driver, *problem; /* likewise; only hone's own T4 files have them */
};

typedef void visit_foreign_row(void *context, const struct foreign_row *row);

/* Whether it starts like one of the two. */
bool foreign_file_detect(struct mapping file);
/* A file that ends early gives its whole rows, and sets `*is_cut_short`. Failures are ERR_USAGE. */
bool foreign_file_read(struct mapping file, visit_foreign_row *visit, void *context, bool *is_cut_short,
                       struct error *err);
