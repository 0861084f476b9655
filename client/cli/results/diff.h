#pragma once

#include "common/job/job.h"

struct diff {
    char *text;        /* the caller frees */
    bool is_from_disk; /* every file was found, so any control character in it is the user's own */
};

/* A unified diff from a job's assembled source to a variant of it. It follows the #line directives and leaves
 * them out, so that its hunks are against the user's own files. With `from_disk`, it has the line ends and
 * the encoding of those that are at hand, and so may not be UTF-8. */
struct diff diff_sources(const struct job *job, const char *variant, bool from_disk);
