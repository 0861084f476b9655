/* Building the subject's source with what has been guessed so far; private to subject.c and survey.c. */
#pragma once

#include "client/cli/init/subject.h"

struct compiler {
    const struct job *job;
    struct subject *subject;
    cl_context context;
    cl_device_id device;
    bool is_pocl;
    struct buf guesses; /* -D for the numbers that the source leaves open */
};

/* With `appendix` after the source. Without one, the program can tell its kernels' arguments. */
cl_program compiler_build(const struct compiler *compiler, const char *appendix, struct error *err);

/* Sets each argument's "element", and adds the live defaults of macros to the subject's parameters. */
void compiler_survey(const struct compiler *compiler);
