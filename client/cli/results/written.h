/* A source file as it is written on disk. hone keeps only clean text (see source_clean), and a patch must
 * have the file's own line ends and encoding. */
#pragma once

#include "common/base/file.h"
#include "common/job/job.h"

/* Starts as {0}, which stands for a file that is not at hand: lines then stay clean. */
struct written {
    struct mapping file;
    size_t *starts; /* of each line, and then the file's size */
    size_t line_count;
};

/* Seeks one of the job's files from the current folder and from the job's. False unless it is there
 * unchanged. */
bool written_find(const struct job *job, const char *name, struct written *out);
void written_clear(struct written *written);

/* Appends the line with that number, from 1, and with its end if it has one. `clean` is hone's text of it. */
void written_add_line(const struct written *written, long number, const char *clean, struct buf *out);
/* Appends a new line as it would be written beside that one. */
void written_add_new_line(const struct written *written, long beside, const char *clean, struct buf *out);
