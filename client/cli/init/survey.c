/* Asks the compiler what a kernel's typedefs and macros stand for. */
#include "client/cli/init/compiler.h"
#include "client/cli/terminal.h"

enum { MAX_NESTING = 8 };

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
    buf_printf(&survey->questions,
               "#if %s\n__kernel __attribute__((reqd_work_group_size(1 + %s, 1 + %s, 1))) "
               "void %s(int hone_unused) {}\n#endif\n",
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

void compiler_survey(const struct compiler *compiler)
{
    AUTO_JSON *defaults = code_defaults(&compiler->subject->code);
    struct survey survey = {compiler};
    struct error err = {ERR_NONE};
    /* A field under a false #if does not build. */
    for (int with_fields = 1; with_fields >= 0 && !survey.answers; with_fields--) {
        survey.with_fields = with_fields;
        survey_all(&survey, defaults);
        if (survey.asked && compiler->job->source->text)
            survey.answers = compiler_build(compiler, survey.questions.data, &err);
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
