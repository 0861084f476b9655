/* Asks the compiler about a kernel: which macros it lacks, its signature, and what its typedefs stand for. */
#include "client/cli/init.h"
#include "client/cli/terminal.h"
#include "common/base/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

enum { MOST_BUILDS = 12, MAX_NESTING = 8 };

DEFINE_AUTO(cl_context, clReleaseContext)

struct compiler {
    const struct job *job;
    struct subject *subject;
    cl_context context;
    cl_device_id device;
    struct buf guesses; /* -D for the numbers that the source leaves open */
};

static cl_program build(const struct compiler *compiler, const char *appendix, struct error *err)
{
    const struct job *job = compiler->job;
    const struct source *source = job->source;
    AUTO_BUF options = {0};
    buf_printf(&options, "%s%s%s%s", job->options, buf_text(&compiler->subject->options),
               buf_text(&compiler->guesses), *appendix ? "" : " -cl-kernel-arg-info");
    AUTO(free) char *folder = path_folder(job->name);
    for (size_t i = 0; source->headers && i <= job->include_folder_count; i++)
        buf_printf(&options, " -I %s", i ? job->include_folders[i - 1] : folder);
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
        cl_program program = build(compiler, "", err);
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

/* Compile-time numbers come back as the required work-group sizes of empty kernels, so nothing is run. The
 * same walk is made twice: first to write the questions, then to read the answers. */
struct survey {
    const struct compiler *compiler;
    struct buf questions;
    cl_program answers;
    size_t asked;
    bool with_fields;
};

/* Both are 0 until there are answers, and where the condition is false. */
static void ask(struct survey *survey, const char *condition, const char *first, const char *second,
                size_t out[2])
{
    AUTO(free) char *name = str_format("hone_answer_%zu", survey->asked++);
    buf_printf(
        &survey->questions,
        "#if %s\n__kernel __attribute__((reqd_work_group_size(1 + %s, 1 + %s, 1))) void %s(int hone_unused) "
        "{}\n#endif\n",
        condition, first, second, name);
    AUTO(clReleaseKernel) cl_kernel kernel =
        survey->answers ? clCreateKernel(survey->answers, name, NULL) : NULL;
    struct range range = {0};
    if (kernel)
        ocl_require_local(kernel, survey->compiler->device, &range);
    for (size_t i = 0; i < 2; i++)
        out[i] = range.local[i] ? range.local[i] - 1 : 0;
}

static const char *const widths[] = {"", "2", "3", "4", "8", "16"};

/* HONE_KIND(x) is 0, or from 1 the place of x's type among each scalar in each width. */
static void define_kind(struct buf *out)
{
    for (int bits = 16; bits <= 64; bits *= 4)
        buf_printf(out, "#ifdef cl_khr_fp%d\n#pragma OPENCL EXTENSION cl_khr_fp%d : enable\n#endif\n", bits,
                   bits);
    for (enum scalar scalar = 0; scalar < SCALAR_KINDS; scalar++) {
        buf_printf(out, "#if %s\n#define HONE_KIND%d(x) 0",
                   scalar == SCALAR_HALF     ? "defined cl_khr_fp16"
                   : scalar == SCALAR_DOUBLE ? "defined cl_khr_fp64"
                                             : "1",
                   scalar);
        for (size_t i = 0; i < COUNT(widths); i++)
            buf_printf(out, " + %zu * __builtin_types_compatible_p(__typeof__(x), %s%s)",
                       1 + scalar * COUNT(widths) + i, scalar_name(scalar), widths[i]);
        buf_printf(out, "\n#else\n#define HONE_KIND%d(x) 0\n#endif\n", scalar);
    }
    buf_puts(out, "#define HONE_KIND(x) 0");
    for (enum scalar scalar = 0; scalar < SCALAR_KINDS; scalar++)
        buf_printf(out, " + HONE_KIND%d(x)", scalar);
    buf_puts(out, "\n");
}

static json_t *survey_type(struct survey *survey, const char *object, const char *name, int depth,
                           size_t *size);

static json_t *survey_field(struct survey *survey, const char *object, const json_t *field, int depth)
{
    AUTO_BUF element = {0};
    buf_printf(&element, "%s.%s", object, json_get_text(field, "name"));
    AUTO(free) char *whole = str_format("sizeof(%s)", element.data);
    for (int64_t i = 0; i < json_get_int(field, "rank"); i++)
        buf_puts(&element, "[0]");
    size_t answer[2], size;
    ask(survey, "1", whole, "0", answer);
    json_t *type = survey_type(survey, element.data, json_get_text(field, "type"), depth + 1, &size);
    return JSON("{s:O, s:o, s:o*}", "name", json_object_get(field, "name"), "type", type, "count",
                size && answer[0] > size ? json_integer((json_int_t)(answer[0] / size)) : NULL);
}

/* The size that a job would give this type. */
static size_t natural_size(json_t *type)
{
    AUTO_JSON *document = JSON("{s:s, s:s, s:i, s:[{s:O, s:i}]}", "source", "k.cl", "kernel", "k", "global",
                               1, "args", "type", type, "count", 1);
    struct error ignored;
    AUTO(job_free) struct job *job = job_from_json("", document, NULL, &ignored);
    return job ? job->args->type.size : 0;
}

/* The type of the expression `object`. A union or a packed struct becomes so many bytes. */
static json_t *survey_type(struct survey *survey, const char *object, const char *name, int depth,
                           size_t *size)
{
    AUTO(free) char *size_of = str_format("sizeof(%s)", object),
                    *kind_of = str_format("HONE_KIND(%s)", object);
    size_t answer[2];
    ask(survey, "1", size_of, kind_of, answer);
    *size = answer[0];
    AUTO_JSON *fields = survey->with_fields && depth < MAX_NESTING
                            ? code_fields(&survey->compiler->subject->code, name)
                            : NULL;
    AUTO_JSON *type = json_array();
    for (size_t i = 0; i < json_array_size(fields); i++)
        json_array_append_new(type, survey_field(survey, object, json_array_get(fields, i), depth));
    size_t kind = answer[1] - 1;
    if (kind < SCALAR_KINDS * COUNT(widths))
        return json_sprintf("%s%s", scalar_name(kind / COUNT(widths)), widths[kind % COUNT(widths)]);
    if (*size && natural_size(type) == *size)
        return TAKE(type);
    return JSON("[{s:s, s:s, s:I}]", "name", "data", "type", "uchar", "count", (json_int_t)MAX(*size, 1));
}

static void survey_arg(struct survey *survey, json_t *arg)
{
    const char *declared = json_get_text(arg, "type");
    AUTO_ARENA arena = {0};
    char *name = arena_own(&arena, mem_dup(declared, strcspn(declared, "*([")));
    /* The name of a pointer to arrays keeps its element's qualifiers. */
    while (str_ends(name, " "))
        name[strlen(name) - 1] = '\0';
    if (strchr(declared, '[') && strrchr(name, ' '))
        name = strrchr(name, ' ') + 1;
    struct type type;
    size_t size;
    if (!*name || str_eq(name, "void"))
        json_object_set_new(arg, "element", json_string("float"));
    else if (str_eq(name, "bool"))
        json_object_set_new(arg, "element", json_string("uchar"));
    else if (type_from_name(&arena, name, &type))
        json_object_set_new(arg, "element", json_string(name));
    else if (strchr(declared, '*') || (str_eq(json_get_text(arg, "space"), "private") &&
                                       !str_eq(name, "sampler_t") && !str_starts(name, "image")))
        json_object_set_new(
            arg, "element",
            survey_type(survey, arena_own(&arena, str_format("(*(%s *)0)", name)), name, 0, &size));
}

/* A default in a dead branch is not the author's value. */
static void survey_all(struct survey *survey, json_t *defaults)
{
    struct subject *subject = survey->compiler->subject;
    survey->asked = 0;
    buf_clear(&survey->questions);
    define_kind(&survey->questions);
    for (size_t i = 0; i < json_array_size(subject->args); i++)
        survey_arg(survey, json_array_get(subject->args, i));
    const char *name;
    json_t *value;
    json_object_foreach (defaults, name, value) {
        AUTO(free) char *condition = str_format("defined %s", name);
        AUTO(free) char *holds = str_format("((%s) == %lld)", name, (long long)json_integer_value(value));
        size_t answer[2];
        ask(survey, condition, holds, "0", answer);
        if (answer[0])
            json_object_set(subject->parameters, name, value);
    }
}

static void resolve(const struct compiler *compiler)
{
    AUTO_JSON *defaults = code_defaults(&compiler->subject->code);
    struct survey survey = {compiler};
    struct error err = {ERR_NONE};
    /* A field under a false #if does not build. */
    for (int with_fields = 1; with_fields >= 0 && !survey.answers; with_fields--) {
        survey.with_fields = with_fields;
        survey_all(&survey, defaults);
        if (survey.asked && compiler->job->source->text)
            survey.answers = build(compiler, survey.questions.data, &err);
    }
    AUTO(clReleaseProgram) cl_program answers = survey.answers;
    if (answers)
        survey_all(&survey, defaults);
    else if (survey.asked)
        say(stderr,
            "hone: note: the compiler did not tell what the kernel's own types are: correct each "
            "\"type\"\n%s\n",
            err.message);
    buf_clear(&survey.questions);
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
    resolve(compiler);
    if (subject->options.size || compiler->guesses.size)
        say(stderr, "hone: note: the source leaves macros open, and the draft guesses%s%s\n",
            buf_text(&subject->options), buf_text(&compiler->guesses));
    return refuse_unsupported(subject, err);
}

bool subject_inspect(const struct job *job, const char *kernel, cl_device_id device, struct subject *out,
                     struct error *err)
{
    cl_int status;
    AUTO(clReleaseContext) cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    if (!ocl_check(status, ERR_DEVICE, "clCreateContext", err))
        return false;
    out->parameters = json_object();
    read_code(job, &out->code);
    struct compiler compiler = {job, out, context, device};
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
