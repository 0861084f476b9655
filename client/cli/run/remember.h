/* Changes to a kernel's memo as its jobs are queued and end. */
#pragma once

#include "client/cli/run/agenda.h"

/* Adds the class to one of the memo's lists, unless it is there. */
void remember_class(struct kernel_state *state, const char *list, const struct ledger_class *class);
/* Whether it has launches that call for a search, and has neither had one nor failed. */
bool class_is_open(const struct kernel_state *state, const struct ledger_class *class);

/* Fills in what each argument did, in this run and since the last job. */
void remember_history(const struct agenda *agenda, const struct pick *pick,
                      struct arg_history out[JOB_MAX_ARGS]);

/* Once the pick's job is queued. */
void remember_job(const struct agenda *agenda, const struct pick *pick, int64_t id);
/* Once the memo's job has ended, in this run or since the last. `failure` is NULL if it went well. */
void remember_end(struct kernel_state *state, const struct error *failure);
/* For a pick of which no job could be made. */
void remember_refusal(const struct agenda *agenda, const struct pick *pick, const struct error *failure);
