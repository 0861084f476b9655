/* The command line. Each command is a row of main.c's table: it gathers one JSON value, which --json prints
 * as it is and the command's `print` otherwise lays out for a person. */
#pragma once

#include "client/core/client.h"
#include "common/ocl/ocl.h"

#include <stdio.h>

struct invocation {
    struct client client;
    json_t *options; /* name to true, a string, a number, or a list of strings for one that repeats */
    char **operands;
    size_t operand_count;
    bool json;
    bool outdated;    /* the command failed as a result that it had listed went, and may be run again */
    bool has_printed; /* its output was too long to gather, and it has printed that itself */
    int exit_status;  /* for a command that has output and still did not succeed */
};

struct option {
    const char *name, *operand, *help;
    enum { OPTION_TEXT, OPTION_FLAG, OPTION_LIST, OPTION_SECONDS, OPTION_WHOLE, OPTION_COUNT } kind;
};

struct command {
    const char *name, *summary;
    const char *operands; /* as --help shows them; NULL if it takes none */
    size_t least_operands, most_operands;
    bool wraps_program;               /* all from its first operand on are operands */
    const char *shared_options;       /* names from options.c, separated by spaces; may be NULL */
    const struct option *own_options; /* ends in {0}; may be NULL */
    json_t *(*run)(struct invocation *invocation, struct error *err);
    void (*print)(const json_t *output); /* may be NULL */
};

/* Defined in the file that does the work. */
extern const struct command init_command, run_command, capture_command, compare_command, trials_command,
    report_command, export_command, import_command, tune_command, check_command, watch_command,
    lookup_command, list_command, show_command, devices_command, jobs_command, status_command, cancel_command,
    forget_command, publish_command, pause_command, resume_command, backup_command, gc_command, stop_command;

/* Fills `options` and `operands`, or prints the command's help and exits. */
bool options_parse(const struct command *command, char **words, struct invocation *out, struct error *err);

#define CLI_ANSWER_SECONDS 90.0

/* Takes `parameters`, and returns the reply's. With `start`, this user's own daemon is started if it
 * is down. */
json_t *cli_call(struct invocation *invocation, const char *method, json_t *parameters, bool start,
                 struct error *err);
/* An operand that must be a job's or a result's number. */
bool cli_id(const char *word, json_int_t *out, struct error *err);
/* The job's problems with each --problem put in, without repeats. */
json_t *cli_problems(const struct invocation *invocation, const struct job *job, struct error *err);
/* The settings to submit the job with, from those problems and the options on the device and the search. */
json_t *cli_settings(const struct invocation *invocation, const struct job *job, struct error *err);
/* job_open, which also puts --objective in and prints the job's notes. */
struct job *cli_open_job(const struct invocation *invocation, const char *path, struct error *err);
/* What a word names: {"id"} for a number, {"key"} for a job file, else {"kernel"}. */
json_t *cli_selection(const char *word, struct error *err);

/* Follows a job to its end, showing progress on a terminal, and returns {"job", "results"}. A job that failed
 * is an error, or with some results an exit status. With `cancel`, Ctrl-C cancels the job. */
json_t *progress_follow(struct invocation *invocation, int64_t id, bool cancel, struct error *err);
/* Submits a job and follows it like that, unless told to detach. */
json_t *progress_submit(struct invocation *invocation, const struct outgoing *outgoing, bool detach,
                        struct error *err);
/* From now on, Ctrl-C or SIGTERM waits for progress_follow to act on it. */
void progress_catch_interrupts(void);
/* Prints what those two return. */
void summary_print(const json_t *output);
