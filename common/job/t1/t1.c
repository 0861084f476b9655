/* Translates a T1 file. Every key is followed, refused or noted, except those that only steer another tuner's
 * search and logs. */
#include "common/job/t1/t1.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/job/t1/parts.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

enum { MOST_NOTES = 32 };

bool t1_detect(const json_t *document)
{
    return json_object_get(document, T1_KERNEL) || json_object_get(document, T1_SPACE);
}

json_t *t1_get(const json_t *object, const char *key)
{
    json_t *member = json_object_get(object, key);
    return json_is_null(member) ? NULL : member;
}

void t1_note(struct translation *t1, const char *place, const char *format, ...)
{
    char text[512];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    AUTO(free) char *note = str_format("%.200s: %s", place, text);
    if (json_array_size(t1->notes) < MOST_NOTES)
        json_array_append_new(t1->notes, json_from_text(note));
}

void t1_note_other_keys(struct translation *t1, json_t *object, const char *place, const char *const *known)
{
    size_t count = 0;
    while (known[count])
        count++;
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        const char *nearest = text_nearest(key, known, count);
        if (json_is_null(value) || str_eq(nearest, key))
            continue;
        if (nearest)
            t1_note(t1, place_of_key(t1->reader, place, key), "unknown, and ignored; did you mean \"%s\"?",
                    nearest);
        else
            t1_note(t1, place_of_key(t1->reader, place, key), "unknown, and ignored");
    }
}

static bool exists(const char *folder, const char *name)
{
    AUTO(free) char *path = path_join(folder, name);
    return access(path, F_OK) == 0;
}

static bool translate_program(struct translation *t1, json_t *kernel, const char *folder)
{
    struct reader *reader = t1->reader;
    const char *language, *name, *file;
    if (!read_object(reader, kernel, T1_KERNEL, NULL) ||
        !read_text(reader, t1_get(kernel, "Language"), T1_KERNEL ".Language", &language))
        return false;
    if (strcasecmp(language, "OpenCL") != 0)
        return REFUSE(reader, T1_KERNEL ".Language",
                      "this T1 file is for %s, and hone tunes only OpenCL kernels", language);
    if (!read_text(reader, t1_get(kernel, "KernelName"), T1_KERNEL ".KernelName", &name) ||
        !read_path(reader, t1_get(kernel, "KernelFile"), T1_KERNEL ".KernelFile", &file))
        return false;
    /* Kernel Tuner also looks one folder up, and files written for it rely on that. */
    AUTO(free) char *above = path_join("..", file);
    bool is_above = folder && !exists(folder, file) && exists(folder, above);
    json_object_set_new(t1->document, "source", json_from_text(is_above ? above : file));
    json_object_set_new(t1->document, "kernel", json_from_text(name));
    json_t *options = t1_get(kernel, "CompilerOptions");
    if (options)
        json_object_set(t1->document, "options", options);
    return true;
}

static void note_what_is_ignored(struct translation *t1, json_t *file)
{
    json_t *kernel = t1_get(file, T1_KERNEL);
    t1_note_other_keys(t1, file, "", WORDS(T1_KERNEL, T1_SPACE, "Budget", "Search", "General", "$schema"));
    t1_note_other_keys(t1, kernel, T1_KERNEL,
                       WORDS("Language", "KernelName", "KernelFile", "CompilerOptions", "ProblemSize",
                             "GridDivX", "GridDivY", "GridDivZ", "GlobalSize", "GlobalSizeType", "LocalSize",
                             "Arguments", "ReferenceArguments", "Device", "SharedMemory", "SimulationInput",
                             "Profiling"));
    if (t1_get(kernel, "Device"))
        t1_note(t1, T1_KERNEL ".Device", "ignored; --device chooses the device");
    if (json_get_number(kernel, "SharedMemory") != 0)
        t1_note(t1, T1_KERNEL ".SharedMemory", "ignored; in OpenCL that is an argument of MemoryType Local");
    if (json_string_length(t1_get(kernel, "SimulationInput")))
        t1_note(t1, T1_KERNEL ".SimulationInput",
                "ignored, since hone measures; `hone import --job` takes that file");
}

/* A fraction counts against all combinations of values, valid or not. The tightest of a kind holds. */
static bool translate_budget(struct translation *t1, json_t *list)
{
    enum { DURATION, CONFIGS, FRACTION };
    struct reader *reader = t1->reader;
    double combinations = 1;
    const char *name;
    json_t *values, *budget = JSON("{}");
    json_object_foreach (json_object_get(t1->document, "parameters"), name, values)
        combinations *= (double)json_array_size(values);
    json_object_set_new(t1->document, "budget", budget);
    for (size_t i = 0, type; i < list_size(list); i++) {
        const char *place = place_of_item(reader, "Budget", list, i);
        struct value value;
        if (!read_word(reader, t1_get(list_item(list, i), "Type"), place_of_key(reader, place, "Type"),
                       "budget", WORDS("TuningDuration", "ConfigurationCount", "ConfigurationFraction"),
                       &type) ||
            !read_number(reader, t1_get(list_item(list, i), "BudgetValue"),
                         place_of_key(reader, place, "BudgetValue"), &value))
            return false;
        const char *key = type == DURATION ? "seconds" : "trials";
        double amount = value_number(value) * (type == FRACTION ? combinations : 1);
        double earlier = json_object_get(budget, key) ? json_get_number(budget, key) : 0x1p53;
        json_object_set_new(budget, key,
                            json_from_number(fmin(earlier, type == DURATION ? amount : ceil(amount))));
    }
    return true;
}

/* What needs the job as it is so far. If that cannot be read, the caller will find out why. */
static void complete(struct translation *t1, const json_t *kernel, struct source_files *files)
{
    struct error ignored;
    AUTO_JSON *draft = mem_must(json_copy(t1->document));
    AUTO(job_free) struct job *job = job_from_json("", draft, files, &ignored);
    if (!job)
        return;
    t1_settle_baseline(t1, job);
    t1_macros(t1, job);
    t1_compare_launch(t1, kernel, job);
}

json_t *t1_translate(json_t *file, struct source_files *files, json_t *notes, struct error *err)
{
    /* The readers keep their strings in a job; this one lasts only as long as the translation. */
    AUTO(job_free) struct job *keeper = NEW(struct job);
    struct reader reader = {.job = keeper, .err = err};
    AUTO_JSON *document = JSON("{}"), *problem_sizes = JSON("[]");
    struct translation t1 = {&reader, document, notes, problem_sizes};
    json_t *kernel = t1_get(file, T1_KERNEL), *space = t1_get(file, T1_SPACE);
    bool sound = translate_program(&t1, kernel, files->folder) && t1_problem(&t1, kernel, space) &&
                 t1_space(&t1, space) && t1_args(&t1, kernel) && t1_launch(&t1, kernel) &&
                 translate_budget(&t1, t1_get(file, "Budget"));
    if (sound) {
        note_what_is_ignored(&t1, file);
        complete(&t1, kernel, files);
    }
    arena_clear(&reader.scratch);
    return sound ? TAKE(document) : NULL;
}
