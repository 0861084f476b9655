/* Any text is refused as a job, or gives one that can be evaluated and filled. No file is read: the job has
 * no source, and its data files hold whatever follows the input's first NUL. */
#include "common/job/document.h"
#include "common/job/fill/fill.h"
#include "common/job/t1/t1.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MAX_FILL_BYTES = JOB_MAX_VALUE_BYTES };

static void use_args(const struct job *job, const struct scope *scope, const struct mapping *file)
{
    struct error err;
    for (size_t i = 0, size; i < job->arg_count; i++) {
        const struct arg *arg = &job->args[i];
        if (!arg_size(job, i, scope, &size, &err) || size > MAX_FILL_BYTES)
            continue;
        AUTO(free) void *out = mem_array(size, 1);
        if (arg->kind == ARG_VALUE)
            arg_value(job, i, scope, out, &err);
        else if (arg_has_contents(arg))
            fill_write(job, i, &arg->fill, scope, &(struct fill_input){.file = file}, out, size, &err);
    }
}

static void use(const struct job *job, const struct mapping *file)
{
    static const uint64_t limits[LIMIT_COUNT] = {256, 256, 256, 64, 32768, 65536, 1 << 30, 1 << 28, 8};
    static struct scope scope;
    struct error err;
    struct range range;
    job_validate(job, &err);
    job_fingerprint(job, NULL);
    bool own_problem_fits = scope_init(&scope, job, json_array_get(job->problems, 0), limits, &err);
    assert(own_problem_fits);
    if (range_eval(job, &scope, &range, &err))
        range_check(&range, limits, &err);
    free(job_build_options(job, &scope));
    use_args(job, &scope, file);
}

/* Whichever file it names for its kernel is there. */
static json_t *translate(json_t *t1, struct error *err)
{
    AUTO_JSON *contents = json_object(), *notes = json_array();
    const char *name = json_get_text(json_object_get(t1, "KernelSpecification"), "KernelFile");
    if (name)
        json_object_set_new(contents, name, json_string("kernel void k(global float *y) {}\n"));
    return t1_translate(t1, &(struct source_files){contents}, notes, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = {0};
    size_t length = strnlen((const char *)data, size), skip = MIN(length + 1, size);
    AUTO_JSON *written = document_parse("job.json", (const char *)data, length, &err);
    AUTO_JSON *document = t1_detect(written) ? translate(written, &err) : json_incref(written);
    AUTO(job_free) struct job *job = document ? job_from_json("job.json", document, NULL, &err) : NULL;
    if (job)
        use(job, &(struct mapping){data + skip, size - skip});
    else
        assert(err.code == ERR_BAD_JOB);
    return 0;
}
