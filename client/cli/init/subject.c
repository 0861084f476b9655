/* The driver says whether the source builds and which macros it lacks; the reader says the rest. */
#include "client/cli/init/subject.h"

#include "client/cli/init/macros.h"
#include "client/cli/reading.h"
#include "client/cli/terminal.h"
#include "common/base/file.h"

#include <fcntl.h>
#include <unistd.h>

enum { MOST_BUILDS = 12 };

DEFINE_AUTO(cl_context, clReleaseContext)

struct compiler {
    struct subject *subject;
    cl_context context;
};

static void add_numbers(const json_t *numbers, struct buf *options)
{
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)numbers, name, value)
        buf_printf(options, " -D%s=%lld", name, (long long)json_integer_value(value));
}

/* With `appendix` after the source. Without one, the program can tell its kernels' arguments. */
static cl_program build(const struct compiler *compiler, const char *appendix, struct error *err)
{
    const struct subject *subject = compiler->subject;
    const struct source *source = subject->job->source;
    AUTO_BUF options = {0};
    buf_printf(&options, "%s%s%s", subject->job->options, buf_text(&subject->options),
               *appendix ? "" : " -cl-kernel-arg-info");
    add_numbers(subject->parameters, &options);
    job_add_include_options(subject->job, ".", subject->on_pocl, &options);
    AUTO(free) char *text = str_format("%s\n%s", source->text ? source->text : "", appendix);
    /* PoCL counts a failed build's errors on standard error, and failures are expected here. */
    AUTO_FD kept = dup(STDERR_FILENO);
    AUTO_FD nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDERR_FILENO);
    cl_program program = ocl_build(
        compiler->context, subject->device,
        &(struct ocl_source){text, source->module, source->module_size, .options = options.data}, err);
    dup2(kept, STDERR_FILENO);
    return program;
}

static cl_program build_with_guesses(const struct compiler *compiler, struct error *err)
{
    struct subject *subject = compiler->subject;
    const char *text = subject->job->source->text;
    for (int builds = 1;; builds++) {
        cl_program program = build(compiler, "", err);
        if (program)
            return program;
        if (builds == MOST_BUILDS || !text ||
            !macros_guess(text, err->message, subject->parameters, &subject->options))
            break;
    }
    error_set(err, ERR_BAD_JOB, "%s does not build; if it needs -D or -I, give them with --options:\n%s",
              subject->job->name, err->message);
    return NULL;
}

static json_t *list_kernels(cl_program program)
{
    AUTO(free) char *names = ocl_kernel_names(program);
    json_t *list = json_array();
    for (char *rest = names, *name; (name = strsep(&rest, ";"));)
        if (*name)
            json_array_append_new(list, json_from_text(name));
    return list;
}

/* The one that is called like the file, or else the first. */
static char *choose_kernel(const struct subject *subject)
{
    AUTO_BUF all = {0};
    const char *file = basename(subject->job->name), *chosen = "";
    for (size_t i = 0; i < json_array_size(subject->kernels); i++) {
        const char *name = json_string_value(json_array_get(subject->kernels, i));
        if (!i || (str_starts(file, name) && file[strlen(name)] == '.'))
            chosen = name;
        buf_printf(&all, "%s%s", i ? ", " : "", name);
    }
    if (json_array_size(subject->kernels) > 1)
        say(stderr, "hone: note: this draft is for %s; --kernel chooses among %s\n", chosen, buf_text(&all));
    return str_dup(chosen);
}

static struct facts *read_facts(const struct subject *subject, const json_t *numbers, struct error *err)
{
    AUTO_BUF options = {0};
    macros_copy_options(subject->job->options, numbers, &options);
    buf_puts(&options, buf_text(&subject->options));
    add_numbers(numbers, &options);
    return reading_facts(subject->job->source, subject->kernel, buf_text(&options), subject->device, true,
                         err);
}

struct facts *subject_facts_doubled(const struct subject *subject, const char *parameter)
{
    int64_t value = json_get_int(subject->parameters, parameter);
    if (!subject->facts || value < 1 || value > INT32_MAX)
        return NULL;
    AUTO_JSON *numbers = json_copy(subject->parameters);
    json_object_set_new(numbers, parameter, json_integer(2 * value));
    struct error ignored;
    return read_facts(subject, numbers, &ignored);
}

static void learn_facts(struct subject *subject)
{
    struct error err;
    AUTO(facts_free) struct facts *facts = read_facts(subject, subject->parameters, &err);
    if (facts && facts->arg_count == json_array_size(subject->args))
        subject->facts = TAKE(facts);
    else
        say(stderr, "hone: note: the kernel could not be read, so the draft's sizes go by names alone: %s\n",
            facts ? "Clang and the driver see different arguments" : err.message);
}

/* The kernel and those that it calls. NULL if that is not known. */
static const json_t *functions_of(const struct subject *subject)
{
    return subject->facts ? json_object_get(json_object_get(subject->facts->json, "launch"), "functions")
                          : NULL;
}

static json_t *unused_guesses(const struct subject *subject)
{
    const char *text = subject->job->source->text, *name;
    AUTO_BUF options = {0};
    add_numbers(subject->guesses, &options);
    AUTO_JSON *own = macros_defaults(text, buf_text(&options), functions_of(subject));
    json_t *others = macros_defaults(text, buf_text(&options), NULL), *value;
    json_object_foreach (own, name, value)
        json_object_del(others, name);
    return others;
}

/* A default in a dead branch is not the author's value. Each live one switches on an empty kernel. */
static void add_live_defaults(const struct compiler *compiler)
{
    struct subject *subject = compiler->subject;
    AUTO_JSON *defaults =
        macros_defaults(subject->job->source->text, subject->job->options, functions_of(subject));
    AUTO_BUF questions = {0};
    const char *name;
    json_t *value;
    json_object_foreach (defaults, name, value)
        buf_printf(
            &questions,
            "#if defined %s\n#if %s == %lld\n__kernel void hone_has_%s(int hone_unused) {}\n#endif\n#endif\n",
            name, name, (long long)json_integer_value(value), name);
    struct error ignored;
    AUTO(clReleaseProgram) cl_program answers =
        questions.size ? build(compiler, questions.data, &ignored) : NULL;
    json_object_foreach (defaults, name, value) {
        AUTO(free) char *answer = str_format("hone_has_%s", name);
        AUTO(clReleaseKernel) cl_kernel kernel = answers ? clCreateKernel(answers, answer, NULL) : NULL;
        if (kernel)
            json_object_set(subject->parameters, name, value);
    }
}

static void set_element(json_t *arg, json_t *type, size_t size)
{
    json_object_set_new(arg, "element", type);
    json_object_set_new(arg, "size", json_integer((json_int_t)size));
}

/* A union or a packed struct becomes so many bytes. */
static void take_element(json_t *arg, const struct arg_facts *facts)
{
    if (facts->is_unsupported || facts->kind == ARG_IMAGE || facts->kind == ARG_SAMPLER)
        return;
    if (facts->type && !json_is_null(facts->type))
        set_element(arg, json_incref(facts->type), facts->size);
    else if (!facts->size)
        set_element(arg, json_string("float"), sizeof(float));
    else if (facts->size == 1 || facts->size > JOB_MAX_VALUE_BYTES)
        set_element(arg, json_string("uchar"), 1);
    else
        set_element(
            arg, JSON("[{s:s, s:s, s:I}]", "name", "data", "type", "uchar", "count", (json_int_t)facts->size),
            facts->size);
}

/* The driver gives only a type's name. */
static void guess_element(json_t *arg)
{
    const char *declared = json_get_text(arg, "type");
    if (str_eq(declared, "sampler_t") || (str_starts(declared, "image") && str_ends(declared, "_t")))
        return;
    AUTO_ARENA arena = {0};
    char *name = arena_own(&arena, mem_dup(declared, strcspn(declared, "*([")));
    while (str_ends(name, " "))
        name[strlen(name) - 1] = '\0';
    /* The name of a pointer to arrays keeps its element's qualifiers. */
    if (strchr(declared, '[') && strrchr(name, ' '))
        name = strrchr(name, ' ') + 1;
    struct type type;
    bool is_known = type_from_name(&arena, name, &type);
    if (!is_known && *name && !str_eq(name, "void") && !str_eq(name, "bool"))
        say(stderr, "hone: note: the driver does not tell what `%s` is: correct the \"type\" of %s\n", name,
            json_get_text(arg, "name"));
    const char *guess = str_eq(name, "bool") ? "uchar" : "float";
    json_object_set_new(arg, "element", json_string(is_known ? name : guess));
}

static bool refuse_unsupported(const struct subject *subject, struct error *err)
{
    for (size_t i = 0; i < json_array_size(subject->args); i++) {
        const json_t *arg = json_array_get(subject->args, i);
        const char *type = json_get_text(arg, "type");
        if (!json_object_get(arg, "element") && !str_eq(type, "sampler_t") && !image_shape_declared(type))
            return FAIL(err, ERR_BAD_JOB, "%s takes `%s %s`, which no job can describe", subject->kernel,
                        type, json_get_text(arg, "name"));
    }
    return true;
}

static bool inspect(const struct compiler *compiler, const char *name, struct error *err)
{
    struct subject *subject = compiler->subject;
    const struct job *job = subject->job;
    AUTO(clReleaseProgram) cl_program program = build_with_guesses(compiler, err);
    if (!program)
        return false;
    subject->kernels = list_kernels(program);
    subject->kernel = name ? str_dup(name) : choose_kernel(subject);
    if (!*subject->kernel)
        return FAIL(err, ERR_BAD_JOB,
                    "%s holds no kernel; if a macro must switch it on, give that with --options", job->name);
    AUTO(clReleaseKernel) cl_kernel kernel = ocl_kernel(program, subject->kernel, err);
    if (!kernel || !(subject->args = ocl_kernel_args(kernel, err)))
        return FAIL_AT(err, "%s", job->name);
    struct range range = {0};
    ocl_require_local(kernel, subject->device, &range);
    memcpy(subject->required, range.local, sizeof range.local);

    AUTO_BUF guesses = {0};
    add_numbers(subject->parameters, &guesses);
    if (!subject->guesses && (subject->options.size || guesses.size))
        say(stderr, "hone: note: the source leaves macros open, and the draft guesses%s%s\n",
            buf_text(&subject->options), buf_text(&guesses));
    if (!subject->guesses)
        subject->guesses = json_copy(subject->parameters);
    if (job->source->text) {
        learn_facts(subject);
        add_live_defaults(compiler);
        if (json_array_size(subject->kernels) > 1)
            subject->unused = unused_guesses(subject);
    }
    for (size_t i = 0; i < json_array_size(subject->args); i++) {
        if (subject->facts)
            take_element(json_array_get(subject->args, i), &subject->facts->args[i]);
        else
            guess_element(json_array_get(subject->args, i));
    }
    return refuse_unsupported(subject, err);
}

static bool inspect_on_device(struct subject *subject, const char *kernel, struct error *err)
{
    cl_int status;
    AUTO(clReleaseContext) cl_context context =
        clCreateContext(NULL, 1, &subject->device, NULL, NULL, &status);
    return ocl_check(status, ERR_DEVICE, "clCreateContext", err) &&
           inspect(&(struct compiler){subject, context}, kernel, err);
}

bool subject_inspect(const struct job *job, const char *kernel, cl_device_id device,
                     const struct target *target, struct subject *out, struct error *err)
{
    *out = (struct subject){job, device, target->is_gpu, target_is_pocl(target), .parameters = json_object()};
    return inspect_on_device(out, kernel, err);
}

bool subject_inspect_sibling(const struct subject *first, const char *kernel, struct subject *out,
                             struct error *err)
{
    *out = (struct subject){first->job,
                            first->device,
                            first->on_gpu,
                            first->on_pocl,
                            .guesses = json_incref(first->guesses),
                            .parameters = json_copy(first->guesses)};
    buf_puts(&out->options, buf_text(&first->options));
    return inspect_on_device(out, kernel, err);
}

void subject_clear(struct subject *subject)
{
    json_decref(subject->kernels);
    json_decref(subject->guesses);
    json_decref(subject->unused);
    free(subject->kernel);
    json_decref(subject->args);
    facts_free(subject->facts);
    json_decref(subject->parameters);
    buf_clear(&subject->options);
}
