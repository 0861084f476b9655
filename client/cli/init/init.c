/* `hone init`: drafts a job for each kernel of a file, and saves them. */
#include "client/cli/cli.h"
#include "client/cli/init/draft.h"
#include "client/cli/terminal.h"
#include "common/base/file.h"
#include "common/job/document.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The way from a folder to `path`, which is from the current one. The caller frees. */
static char *path_from(const char *folder, const char *path)
{
    AUTO(free) char *start = realpath(folder, NULL), *end = realpath(path, NULL);
    if (!start || !end)
        return str_dup(path);
    AUTO(free) char *from = str_format("%s/", str_eq(start, "/") ? "" : start), *to = str_format("%s/", end);
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        shared = from[i] == '/' ? i + 1 : shared;
    AUTO_BUF way = {0};
    for (const char *at = from + shared; (at = strchr(at, '/')); at++)
        buf_puts(&way, "../");
    buf_puts(&way, to + shared);
    return way.size ? mem_dup(way.data, way.size - 1) : str_dup(".");
}

/* The keys before "problem", with paths as a job in `folder` must give them. */
static json_t *draft_head(const struct invocation *invocation, const struct job *job,
                          const struct subject *subject, const char *folder)
{
    AUTO_JSON *sources = json_array();
    for (size_t i = 0; i < invocation->operand_count; i++) {
        AUTO(free) char *path = path_from(folder, invocation->operands[i]);
        json_array_append_new(sources, json_from_text(path));
    }
    AUTO_BUF options = {0};
    buf_printf(&options, "%s%s", job->options, buf_text(&subject->options));
    for (size_t i = 0; i < job->include_folder_count; i++) {
        AUTO(free) char *path = path_from(folder, job->include_folders[i]);
        buf_printf(&options, strpbrk(path, " '") ? " -I \"%s\"" : " -I %s", path);
    }
    return JSON("{s:O, s:s, s:o*}", "source",
                json_array_size(sources) > 1 ? sources : json_array_get(sources, 0), "kernel",
                subject->kernel, "options",
                options.size ? json_from_text(options.data + (*options.data == ' ')) : NULL);
}

static bool save(const json_t *document, const char *path, bool asked, struct error *err)
{
    AUTO(free) char *text = document_lay_out(document);
    AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0 && fd_write(fd, text, strlen(text))) {
        say(stderr, "hone: wrote %s; its sizes and values are guesses: set your own, then `hone check %s`\n",
            path, path);
        return true;
    }
    if (asked)
        return FAIL_ERRNO(err, path);
    say(stderr, "hone: note: the draft is not saved (%s: %m); --output names another file\n", path);
    return true;
}

/* A job with only a source and options, both as seen from the current folder. */
static struct job *open_source(const struct invocation *invocation, struct error *err)
{
    json_t *sources = json_array();
    for (size_t i = 0; i < invocation->operand_count; i++)
        json_array_append_new(sources, json_from_text(invocation->operands[i]));
    const char *options = json_get_text(invocation->options, "options");
    AUTO_JSON *contents = json_object();
    AUTO_JSON *document = JSON("{s:o, s:s, s:o, s:[], s:i}", "source", sources, "kernel", "k", "options",
                               json_from_text(options ? options : ""), "args", "global", 1);
    const char *name = invocation->operands[invocation->operand_count - 1];
    for (size_t i = 0; i < invocation->operand_count; i++) {
        if (access(invocation->operands[i], R_OK) < 0) {
            error_set(err, ERR_USAGE, "%s: %s", invocation->operands[i], strerror(errno));
            return NULL;
        }
    }
    return job_from_json(name, document, &(struct source_files){contents, "."}, err);
}

static bool inspect(const struct invocation *invocation, const struct job *job, struct subject *out,
                    struct error *err)
{
    struct target target;
    cl_device_id device;
    if (!ocl_choose_device(json_get_text(invocation->options, "device"), &device, &target, err))
        return false;
    if (job->is_spirv && !target.takes_spirv)
        return FAIL(err, ERR_FAILED, "%s: %s does not take SPIR-V: choose another device", job->name,
                    target.name);
    return subject_inspect(job, json_get_text(invocation->options, "kernel"), device, &target, out, err);
}

/* SOURCE.json, unless that is another kernel's job; then SOURCE.KERNEL.json. The caller frees. */
static char *path_beside(const char *source, const char *kernel, bool is_first)
{
    const char *dot = strrchr(basename(source), '.');
    int stem = (int)(dot ? (size_t)(dot - source) : strlen(source));
    AUTO(free) char *plain = str_format("%.*s.json", stem, source);
    AUTO_JSON *there = json_load_file(plain, 0, NULL);
    const char *its_kernel = json_get_text(there, "kernel");
    if (its_kernel ? str_eq(its_kernel, kernel) : is_first)
        return TAKE(plain);
    return str_format("%.*s.%s.json", stem, source, kernel);
}

static json_t *draft(const struct invocation *invocation, const struct subject *subject, const char *path)
{
    AUTO(free) char *folder = path_folder(path);
    json_t *document = draft_head(invocation, subject->job, subject, folder);
    draft_write(subject, document);
    return document;
}

/* A kernel that cannot be drafted does not cost the others theirs. */
static void draft_sibling(const struct invocation *invocation, const struct subject *first,
                          const char *kernel)
{
    AUTO(free) char *path = path_beside(first->job->name, kernel, false);
    SCOPED(subject_clear) struct subject subject = {0};
    struct error err;
    if (str_eq(kernel, first->kernel) || access(path, F_OK) == 0)
        return;
    AUTO_JSON *document =
        subject_inspect_sibling(first, kernel, &subject, &err) ? draft(invocation, &subject, path) : NULL;
    if (!document || !save(document, path, true, &err))
        say(stderr, "hone: note: no draft for %s: %s\n", kernel, err.message);
}

static json_t *run_init(struct invocation *invocation, struct error *err)
{
    AUTO(job_free) struct job *job = open_source(invocation, err);
    SCOPED(subject_clear) struct subject subject = {0};
    if (!job || !inspect(invocation, job, &subject, err))
        return NULL;

    struct stat status;
    const char *asked = json_get_text(invocation->options, "output");
    bool redirected = !asked && fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode);
    AUTO(free) char *path = redirected ? realpath("/dev/stdout", NULL) : NULL;
    if (!path)
        path = asked ? str_dup(asked) : path_beside(job->name, subject.kernel, true);
    AUTO_JSON *document = draft(invocation, &subject, path);
    if (!redirected && !save(document, path, asked, err))
        return NULL;
    bool drafts_all = !asked && !redirected && !json_get_text(invocation->options, "kernel");
    for (size_t i = 0; drafts_all && i < json_array_size(subject.kernels); i++)
        draft_sibling(invocation, &subject, json_string_value(json_array_get(subject.kernels, i)));
    return TAKE(document);
}

static void print_draft(const json_t *document)
{
    AUTO(free) char *text = document_lay_out(document);
    say(stdout, "%s", text);
}

static const struct option init_options[] = {
    {"kernel", "NAME", "draft only this one of the file's kernels"},
    {"options", "TEXT", "build options, such as \"-DREAL=float -I include\""},
    {"output", "FILE", "where to save the job, in place of beside the source"},
    {0},
};

const struct command init_command = {
    .name = "init",
    .summary = "Draft a job for each kernel of a source",
    .operands = "SOURCE...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .shared_options = "device",
    .own_options = init_options,
    .run = run_init,
    .print = print_draft,
};
