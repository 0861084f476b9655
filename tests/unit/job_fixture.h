/* Jobs for tests, written in JSON with single quotes. A backquote stands for a single quote. */
#pragma once

#include "common/job/document.h"
#include "common/job/launch.h"
#include "tests/unit/unit.h"

#define AUTO_JOB AUTO(job_free) struct job

static const uint64_t limits[LIMIT_COUNT] = {256, 256, 128, 64, 32768, 65536, 1 << 30, 1 << 28, 8};
static struct error err;

static inline char *requote(const char *text)
{
    char *copy = str_dup(text);
    for (char *at = copy; *at; at++)
        *at = *at == '\'' ? '"' : *at == '`' ? '\'' : *at;
    return copy;
}

static inline json_t *object_of(const char *members)
{
    AUTO(free) char *braced = str_format("{%s}", members), *text = requote(braced);
    json_t *object = document_parse("test", text, strlen(text), &err);
    if (!object)
        fail_msg("%s", err.message);
    return object;
}

/* The least job, with `members` added or replaced; NULL, and `err` set, if it is bad. */
static inline struct job *try_job_with(const char *files, const char *members)
{
    AUTO_JSON *document = object_of("'source': 'k.cl', 'kernel': 'k', 'args': [], 'global': [64]");
    AUTO_JSON *changes = object_of(members), *contents = object_of(files);
    json_object_update(document, changes);
    AUTO_JOB *job = job_from_json("job.json", document, &(struct source_files){contents, NULL}, &err);
    return job && job_validate(job, &err) ? TAKE(job) : NULL;
}

static inline struct job *try_job(const char *members)
{
    return try_job_with("'k.cl': '__kernel void k() {}'", members);
}

static inline struct job *must(struct job *job)
{
    if (!job) {
        fail_msg("%s", err.message);
        abort();
    }
    return job;
}

static inline struct job *make_job(const char *members)
{
    return must(try_job(members));
}

/* A job with one argument. */
static inline struct job *try_arg(const char *members)
{
    AUTO(free) char *job = str_format("'problem': {'n': 4}, 'args': [{'name': 'x', %s}]", members);
    return try_job(job);
}

/* Each case is what to pass to `attempt`, and a part of the message. */
static inline void assert_refused(struct job *(*attempt)(const char *), const char *const cases[][2],
                                  size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_JOB *job = attempt(cases[i][0]);
        if (job)
            fail_msg("accepted: %s", cases[i][0]);
        AUTO(free) char *part = requote(cases[i][1]);
        assert_int_equal(err.code, ERR_BAD_JOB);
        assert_contains(err.message, part);
    }
}

/* The first problem at the baseline; lasts until the next call. */
static inline struct scope *baseline_of(const struct job *job)
{
    static struct scope scope;
    assert_true(scope_init(&scope, job, json_array_get(job->problems, 0), limits, &err));
    return &scope;
}

/* A parameter's values with the baseline starred, as "1 *2 4"; lasts until the next call. */
static inline const char *values_of(const struct parameter *parameter)
{
    static struct error list;
    list.message[0] = '\0';
    for (size_t i = 0; i < parameter->count; i++)
        error_set(&list, ERR_NONE, "%s%s%s%s", list.message, i ? " " : "",
                  i == parameter->baseline ? "*" : "", value_show(parameter->values[i]).text);
    return list.message;
}
