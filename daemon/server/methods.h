/* What each call does. schema/org.hone.varlink is the interface. */
#pragma once

#include "daemon/server/server.h"

/* The whole reply, be it an error. `name` may be NULL. */
json_t *methods_answer(const char *name, const struct call *call);

/* Each returns the reply's parameters. */
typedef json_t *method(const struct call *call, struct error *err);

method method_submit, method_upload, method_watch, method_cancel, method_jobs;
method method_stage, method_import_staged, method_import;
method method_continue, method_report;
method method_status, method_devices, method_pause, method_resume, method_stop;
method method_forget, method_publish, method_backup, method_collect;

/* Answers with one of common/store/queries.h. */
json_t *call_query(const struct call *call, const char *name, struct error *err);
/* Fails with ERR_USAGE unless the parameters have the form of json_unpack's `format`. */
bool call_read(const struct call *call, struct error *err, const char *format, ...);
