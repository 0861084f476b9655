/* From a file or a text to a job that has been checked at its baseline. */
#include "common/base/file.h"
#include "common/job/document.h"
#include "common/job/job.h"
#include "common/job/t1/t1.h"
#include "common/source/environment.h"
#include "common/source/flags.h"

#include <unistd.h>

/* A driver takes them after the program's own, and relative to the working folder. */
static void add_include_folders(json_t *document, const json_t *environment)
{
    AUTO(free) char *flags = environment_flags(environment, NULL), *here = getcwd(NULL, 0);
    AUTO_JSON *folders = json_array(), *options = json_array();
    AUTO_BUF rest = {0};
    flags_split_folders(flags, folders, &rest);
    if (!json_array_size(folders))
        return;
    json_t *own = json_object_get(document, "options");
    if (json_is_array(own))
        json_array_extend(options, own);
    else if (own)
        json_array_append(options, own);
    for (size_t i = 0; i < json_array_size(folders); i++) {
        AUTO(free) char *path = path_join(here ? here : "/", json_string_value(json_array_get(folders, i)));
        AUTO(free) char *option = flags_for_folder(path);
        json_array_append_new(options, json_from_text(option));
    }
    json_object_set(document, "options", options);
}

/* A captured job has the environment of the program that it came from, even if that was empty. */
static void take_environment(json_t *document)
{
    if (json_object_get(document, "environment") || json_get_bool(document, "captured"))
        return;
    AUTO_JSON *environment = environment_read();
    if (!json_object_size(environment))
        return;
    json_object_set(document, "environment", environment);
    add_include_folders(document, environment);
}

static struct job *load(const char *name, json_t *document, struct source_files *files, struct error *err)
{
    take_environment(document);
    AUTO(job_free) struct job *job = job_from_json(name, document, files, err);
    return job && job_validate(job, err) ? TAKE(job) : NULL;
}

static struct job *load_t1(const char *name, json_t *t1, struct source_files *files, struct error *err)
{
    AUTO_JSON *notes = JSON("[]"), *document = t1_translate(t1, files, notes, err);
    if (!document) {
        error_prefix(err, "%s", name);
        return NULL;
    }
    struct job *job = load(name, document, files, err);
    if (job)
        job->notes = TAKE(notes);
    else
        error_set(err, ERR_BAD_JOB, "%s (in the job translated from T1)", err->message);
    return job;
}

struct job *job_parse(const char *name, const char *text, size_t size, const char *folder, struct error *err)
{
    if (size > JOB_MAX_BYTES) {
        error_set(err, ERR_BAD_JOB, "%s: larger than the limit of %d bytes", name, JOB_MAX_BYTES);
        return NULL;
    }
    AUTO_JSON *document = document_parse(name, text, size, err);
    if (!document)
        return NULL;
    AUTO_JSON *contents = JSON("{}");
    struct source_files files = {contents, folder};
    return t1_detect(document) ? load_t1(name, document, &files, err) : load(name, document, &files, err);
}

struct job *job_open(const char *path, struct error *err)
{
    AUTO_BUF text = {0};
    if (!file_read(path, JOB_MAX_BYTES, &text, err)) {
        err->code = ERR_BAD_JOB;
        return NULL;
    }
    AUTO(free) char *folder = path_folder(path);
    return job_parse(path, buf_text(&text), text.size, folder, err);
}
