/* Asks the compiler about a kernel: which macros it lacks, and its signature. */
#include "client/cli/init/compiler.h"
#include "client/cli/init/names.h"
#include "client/cli/terminal.h"
#include "common/base/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

enum { MOST_BUILDS = 12 };

DEFINE_AUTO(cl_context, clReleaseContext)

cl_program compiler_build(const struct compiler *compiler, const char *appendix, struct error *err)
{
    const struct job *job = compiler->job;
    const struct source *source = job->source;
    AUTO_BUF options = {0};
    buf_printf(&options, "%s%s%s%s", job->options, buf_text(&compiler->subject->options),
               buf_text(&compiler->guesses), *appendix ? "" : " -cl-kernel-arg-info");
    job_add_include_options(job, ".", compiler->is_pocl, &options);
    AUTO(free) char *text = str_format("%s\n%s", source->text ? source->text : "", appendix);
    /* PoCL counts a failed build's errors on standard error, and failures are expected here. */
    AUTO_FD kept = dup(STDERR_FILENO);
    AUTO_FD nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDERR_FILENO);
    cl_program program = ocl_build(
        compiler->context, compiler->device,
        &(struct ocl_source){text, source->module, source->module_size, .options = options.data}, err);
    dup2(kept, STDERR_FILENO);
    return program;
}

static bool is_used_as_type(const struct code *code, const char *name)
{
    for (size_t at = 0; at < code->directives; at++)
        if (str_eq(code->words[at], name) &&
            (expr_name_length(code_word(code, at + 1)) || code_says(code, at - 1, "__global") ||
             code_says(code, at - 1, "global") || code_says(code, at - 1, "const")))
            return true;
    return false;
}

/* Any other unknown name is more likely a slip. */
static bool is_macro_name(const char *name)
{
    bool capitals = *name;
    for (const char *at = name; *at; at++)
        capitals &= !islower((unsigned char)*at);
    return (capitals && !str_starts(name, "CL")) || strstr(name, "_size") || strstr(name, "unroll");
}

/* Gives a value to each macro that the log says is unknown. False if there is none. */
static bool guess_macros(struct compiler *compiler, const char *log)
{
    struct subject *subject = compiler->subject;
    size_t before = subject->options.size + compiler->guesses.size;
    for (const char *at = log; (at = strstr(at, " '")); at++) {
        AUTO(free) char *lead = mem_dup(log, at - log), *name = mem_dup(at + 2, expr_name_length(at + 2));
        AUTO(free) char *define = str_format(" -D%s=", name);
        if ((!str_ends(lead, "undeclared identifier") && !str_ends(lead, "unknown type name")) ||
            !is_macro_name(name) || strstr(buf_text(&subject->options), define) ||
            strstr(buf_text(&compiler->guesses), define))
            continue;
        if (str_ends(lead, "type name") || is_used_as_type(&subject->code, name)) {
            buf_printf(&subject->options, "%sfloat", define);
        } else {
            int value = macro_guess(name);
            buf_printf(&compiler->guesses, "%s%d", define, value);
            json_object_set_new(subject->parameters, name, json_integer(value));
        }
    }
    return subject->options.size + compiler->guesses.size > before;
}

static cl_program build_with_guesses(struct compiler *compiler, struct error *err)
{
    for (int builds = 1;; builds++) {
        cl_program program = compiler_build(compiler, "", err);
        if (program)
            return program;
        if (builds == MOST_BUILDS || !guess_macros(compiler, err->message))
            break;
    }
    error_set(err, ERR_BAD_JOB, "%s does not build; if it needs -D or -I, give them with --options:\n%s",
              compiler->job->name, err->message);
    return NULL;
}

/* The one that is called like the file, or else the first. */
static char *choose_kernel(const struct job *job, cl_program program)
{
    AUTO(free) char *names = ocl_kernel_names(program);
    AUTO_BUF all = {0};
    const char *file = basename(job->name), *chosen = NULL;
    char *rest = names;
    for (const char *name; (name = strsep(&rest, ";"));) {
        if (!chosen || (str_starts(file, name) && file[strlen(name)] == '.'))
            chosen = name;
        buf_printf(&all, "%s%s", all.size ? ", " : "", name);
    }
    if (!str_eq(buf_text(&all), chosen))
        say(stderr, "hone: note: this draft is for %s; --kernel chooses among %s\n", chosen, buf_text(&all));
    return str_dup(chosen ? chosen : "");
}

/* The options' macros are read as if they were the source's own defaults. */
static void read_code(const struct job *job, struct code *out)
{
    AUTO_BUF text = {0};
    for (const char *at = job->options; (at = strstr(at, "-D"));) {
        at += 2 + strspn(at + 2, " ");
        int length = (int)expr_name_length(at);
        if (at[length] == '=')
            buf_printf(&text, "#ifndef %.*s\n#define %.*s %.*s\n#endif\n", length, at, length, at,
                       (int)strcspn(at + length + 1, " "), at + length + 1);
    }
    buf_puts(&text, job->source->text ? job->source->text : "");
    code_read(out, buf_text(&text));
}

static bool refuse_unsupported(const struct subject *subject, struct error *err)
{
    for (size_t i = 0; i < json_array_size(subject->args); i++) {
        const json_t *arg = json_array_get(subject->args, i);
        const char *type = json_get_text(arg, "type");
        if (!json_object_get(arg, "element") && !str_eq(type, "sampler_t") && !str_eq(type, "image2d_t") &&
            !str_eq(type, "image3d_t"))
            return FAIL(err, ERR_BAD_JOB, "%s takes `%s %s`, and a job can describe only 2D and 3D images",
                        subject->kernel, type, json_get_text(arg, "name"));
    }
    return true;
}

static bool inspect(struct compiler *compiler, const char *name, struct error *err)
{
    struct subject *subject = compiler->subject;
    AUTO(clReleaseProgram) cl_program program = build_with_guesses(compiler, err);
    if (!program)
        return false;
    subject->kernel = name ? str_dup(name) : choose_kernel(compiler->job, program);
    if (!*subject->kernel)
        return FAIL(err, ERR_BAD_JOB,
                    "%s holds no kernel; if a macro must switch it on, give that with --options",
                    compiler->job->name);
    AUTO(clReleaseKernel) cl_kernel kernel = ocl_kernel(program, subject->kernel, err);
    if (!kernel || !(subject->args = ocl_kernel_args(kernel, err)))
        return FAIL_AT(err, "%s", compiler->job->name);
    struct range range = {0};
    ocl_require_local(kernel, compiler->device, &range);
    memcpy(subject->required, range.local, sizeof range.local);
    code_focus(&subject->code, subject->kernel);
    compiler_survey(compiler);
    if (subject->options.size || compiler->guesses.size)
        say(stderr, "hone: note: the source leaves macros open, and the draft guesses%s%s\n",
            buf_text(&subject->options), buf_text(&compiler->guesses));
    return refuse_unsupported(subject, err);
}

bool subject_inspect(const struct job *job, const char *kernel, cl_device_id device,
                     const struct target *target, struct subject *out, struct error *err)
{
    cl_int status;
    AUTO(clReleaseContext) cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    if (!ocl_check(status, ERR_DEVICE, "clCreateContext", err))
        return false;
    out->parameters = json_object();
    read_code(job, &out->code);
    struct compiler compiler = {job, out, context, device, target_is_pocl(target)};
    bool ok = inspect(&compiler, kernel, err);
    buf_clear(&compiler.guesses);
    return ok;
}

void subject_clear(struct subject *subject)
{
    code_clear(&subject->code);
    free(subject->kernel);
    json_decref(subject->args);
    json_decref(subject->parameters);
    buf_clear(&subject->options);
}
