/* What a lookup asks for. */
#pragma once

#include "common/target/target.h"

/* Everything pointed to must outlive it, and any plan made for it. */
struct question {
    const struct job *job;
    const char *folder; /* the job's, as an absolute path */
    const json_t *problem;
    const struct target *target;
    bool nearest, reads_parameters;
    bool binaries_only; /* no sources come with the answer, so a variant whose binary fails cannot be built */
    bool guarded;       /* launches go through the guard, so a nearest match may assume something */
};

/* The Lookup method's parameters. Building them as values first would add a tenth to a lookup. */
void questions_write(const struct question *questions, size_t count, struct buf *out);
