/* From a file or a text to a job that has been checked at its baseline. */
#include "common/base/file.h"
#include "common/job/document.h"
#include "common/job/job.h"
#include "common/job/t1.h"

static struct job *load(const char *name, json_t *document, const char *folder, struct error *err)
{
    AUTO_JSON *contents = JSON("{}");
    struct source_files files = {contents, folder};
    AUTO(job_free) struct job *job = job_from_json(name, document, &files, err);
    return job && job_validate(job, err) ? TAKE(job) : NULL;
}

static struct job *load_t1(const char *name, json_t *t1, const char *folder, struct error *err)
{
    AUTO_JSON *document = t1_translate(t1, folder, err);
    if (!document) {
        error_prefix(err, "%s", name);
        return NULL;
    }
    struct job *job = load(name, document, folder, err);
    if (!job)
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
    return t1_detect(document) ? load_t1(name, document, folder, err) : load(name, document, folder, err);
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
