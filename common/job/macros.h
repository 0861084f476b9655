/* What a job gives the compiler as macros: its parameters, and the macros derived from them. Pure. */
#pragma once

#include "common/job/launch.h"

enum { JOB_MAX_DEFINED = JOB_MAX_PARAMETERS + JOB_MAX_MACROS };

/* Fails for a value that cannot follow -DNAME=. */
bool macro_check_text(const char *text, struct error *err);
bool macro_check_value(struct value value, struct error *err);
/* Fails, naming the derived macro, if it has no such value. */
bool scope_check_macro(const struct scope *scope, const struct job *job, size_t macro, struct error *err);
bool scope_check_macros(const struct scope *scope, const struct job *job, struct error *err);

/* The names of all that job_build_options defines beyond `options`. Returns how many. */
size_t job_list_macros(const struct job *job, const char *names[JOB_MAX_DEFINED]);
/* False only if the parameter's value cannot change the program. Reads the whole source. */
bool job_compiles_parameter(const struct job *job, size_t parameter);
/* Whether what was built for one problem is right for the other, as far as derived macros go. */
bool job_builds_alike(const struct job *job, const json_t *problem, const json_t *other);
