/* What `hone run` and `hone capture` share: running a program under the layer. */
#pragma once

#include "client/cli/cli.h"
#include "client/layer/ledger.h"

/* What both commands' tables of options hold. */
#define RUN_OPTIONS                                                                                   \
    {"tolerance", "RELATIVE",                                                                         \
     "accept variants whose numbers differ by so much, such as 1e-4 (the same bits)"},                \
        {"only", "KERNELS", "just these kernels: names or patterns, with commas", OPTION_LIST},       \
        {"skip", "KERNELS", "leave these kernels as they are", OPTION_LIST},                          \
        {"summary", "FILE", "write the table of kernels as JSON"},                                    \
        {"quiet", NULL, "print no table and no progress", OPTION_FLAG},                               \
    {                                                                                                 \
        "max-capture", "MIB", "the most that one captured launch's buffers hold (1024)", OPTION_COUNT \
    }

struct run {
    char *folder;          /* private, and removed with all in it by run_clear */
    struct ledger *ledger; /* NULL if the folder could not be made */
    int lock;
    double tolerance; /* 0: the same bits */
    bool is_quiet;

    bool was_killed;
    double wall_ms;
};
void run_clear(struct run *run);
#define AUTO_RUN SCOPED(run_clear) struct run

/* Fails for a --tolerance, --only or --skip that is none. */
bool run_take_options(struct run *run, const struct invocation *invocation, struct error *err);
/* What the layer is to do besides counting. */
enum { RUN_SERVE = 1, RUN_WATCH = 2, RUN_CAPTURE = 4, RUN_TIME_ALL = 8 };
/* Makes the run's folder inside `parent`, and removes those that killed runs left there. */
bool run_prepare(struct run *run, const struct invocation *invocation, const char *parent, unsigned mode,
                 struct error *err);
/* So that a driver or a daemon which this process starts has no part in a run. Other layers stay. */
void run_leave_layer(void);
/* Runs the operands to their end, and has this process end as they did. Fails only if they were not tried. */
bool run_program(struct run *run, struct invocation *invocation, struct error *err);
/* The same, while answering the layer's questions, and timing the program. */
bool run_attend(struct run *run, struct invocation *invocation, struct error *err);

/* `hone run --compare`, whose runs have their folders in `parent`. */
json_t *run_compare(struct invocation *invocation, const char *parent, struct error *err);
