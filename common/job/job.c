/* From a document to a job: reads its parts in order, assembles its source, and hashes it. */
#include "common/job/identity.h"
#include "common/job/read/reader.h"

const char *const device_limit_names[LIMIT_COUNT] = {
    [LIMIT_MAX_WORK_GROUP_SIZE] = "max_work_group_size",
    [LIMIT_MAX_WORK_ITEM_SIZE_X] = "max_work_item_size_x",
    [LIMIT_MAX_WORK_ITEM_SIZE_Y] = "max_work_item_size_y",
    [LIMIT_MAX_WORK_ITEM_SIZE_Z] = "max_work_item_size_z",
    [LIMIT_LOCAL_MEM_SIZE] = "local_mem_size",
    [LIMIT_MAX_CONSTANT_BUFFER_SIZE] = "max_constant_buffer_size",
    [LIMIT_GLOBAL_MEM_SIZE] = "global_mem_size",
    [LIMIT_MAX_MEM_ALLOC_SIZE] = "max_mem_alloc_size",
    [LIMIT_COMPUTE_UNITS] = "compute_units",
};

static const char *const *const job_keys = WORDS(
    "source", "kernel", "options", "problem", "args", "parameters", "macros", "baseline", "any_baseline",
    "constraints", "global", "local", "offset", "visible", "unroll", "specialize", "restructure", "tolerance",
    "captured", "environment", "budget", "timeout", "samples", "ranged", "objective", "$schema");

struct paths {
    const char **names;
    size_t count;
};

static bool read_source_names(struct reader *reader, json_t *list, struct paths *out)
{
    size_t count = list_size(list);
    if (!count)
        return REFUSE(reader, "source", "missing; give the path of the kernel's file");
    const char **names = ARENA_ARRAY(&reader->scratch, const char *, count);
    for (size_t i = 0; i < count; i++)
        if (!read_path(reader, list_item(list, i), place_of_item(reader, "source", list, i), &names[i]))
            return false;
    reader->job->is_spirv = count == 1 && str_ends(names[0], ".spv");
    *out = (struct paths){names, count};
    return true;
}

static bool sizes_the_launch(const struct job *job, size_t parameter)
{
    for (size_t i = 0; i < job->arg_count; i++)
        if (arg_uses(&job->args[i], parameter, 1))
            return true;
    return range_uses(job, parameter, 1);
}

static bool refuse_constant(struct reader *reader, const char *place)
{
    const struct source *source = reader->job->source;
    AUTO_BUF known = {0};
    for (size_t i = 0; i < source->constant_count; i++) {
        const struct spirv_constant *constant = &source->constants[i];
        buf_printf(&known, "%s%u", i ? ", " : "", constant->id);
        if (constant->name)
            buf_printf(&known, " or %s", constant->name);
    }
    return REFUSE(reader, place, "the module has no such specialization constant (it has: %s)",
                  known.size ? known.data : "none");
}

static bool check_constants(struct reader *reader)
{
    const struct job *job = reader->job;
    for (size_t i = 0; i < job->parameter_count; i++) {
        const struct parameter *parameter = &job->parameters[i];
        const char *place = place_of_key(reader, "parameters", parameter->name);
        const struct spirv_constant *constant = source_constant(job->source, parameter->name);
        if (!constant) {
            if (sizes_the_launch(job, i))
                continue;
            return refuse_constant(reader, place);
        }
        for (size_t j = 0; j < i; j++)
            if (source_constant(job->source, job->parameters[j].name) == constant)
                return REFUSE(reader, place, "is the same constant as \"%s\"", job->parameters[j].name);
        bool is_float = constant->kind == SPIRV_FLOAT;
        for (size_t j = 0; j < parameter->count; j++) {
            struct value value = parameter->values[j];
            __int128 whole;
            if (value.kind == VALUE_TEXT || (!is_float && !value_whole(value, &whole)))
                return REFUSE(reader, place, "the constant takes %s, not %s",
                              is_float ? "numbers" : "whole numbers", value_show(value).text);
        }
    }
    return true;
}

static bool assemble(struct reader *reader, const struct paths *paths, struct source_files *files)
{
    struct job *job = reader->job;
    job->source = source_assemble(files, paths->names, paths->count, job->include_folders,
                                  job->include_folder_count, reader->err);
    if (!job->source)
        return FAIL_AT(reader->err, "source");
    job->files = json_incref(files->contents);
    job->key = identity_key(job);
    return !job->is_spirv || check_constants(reader);
}

static bool read_job(struct reader *reader, json_t *document, struct source_files *files)
{
    struct paths paths;
    return read_object(reader, document, "", job_keys) &&
           read_source_names(reader, json_object_get(document, "source"), &paths) &&
           read_text(reader, json_object_get(document, "kernel"), "kernel", &reader->job->kernel) &&
           read_options(reader, document) && read_parameters(reader, document) &&
           read_problems(reader, document) && read_args(reader, document) && read_launch(reader, document) &&
           read_tuning(reader, document) && read_samples(reader, document) &&
           read_baselines(reader, document) && read_macros(reader, document) &&
           (!files || assemble(reader, &paths, files));
}

struct job *job_from_json(const char *name, json_t *document, struct source_files *files, struct error *err)
{
    AUTO(job_free) struct job *job = NEW(struct job);
    job->name = arena_own(&job->arena, str_dup(name));
    job->document = json_incref(document);

    AUTO_JSON *defines = JSON("{}");
    struct reader reader = {.job = job, .defines = defines, .err = err};
    bool sound = read_job(&reader, document, files);
    arena_clear(&reader.scratch);
    if (!sound) {
        error_prefix(err, "%s", name);
        return NULL;
    }
    job->shape = identity_shape(job);
    return TAKE(job);
}

struct job *job_from_source(const char *name, json_t *document, struct source *source, struct error *err)
{
    struct job *job = job_from_json(name, document, NULL, err);
    if (job) {
        job->source = source_hold(source);
        job->key = identity_key(job);
    }
    return job;
}

void job_set_objective(struct job *job, enum objective objective)
{
    job->objective = objective;
    job->shape = identity_shape(job);
    /* hone 0.1 refuses the key, and can import a job without it. */
    if (objective == OBJECTIVE_TIME)
        json_object_del(job->document, "objective");
    else
        json_object_set_new(job->document, "objective", json_string(objective_names[objective]));
}

void job_free(struct job *job)
{
    if (!job)
        return;
    for (size_t i = 1; i < job->sample_count; i++) {
        job_free((struct job *)job->samples[i].job);
        json_decref(job->samples[i].problem);
    }
    source_free(job->source);
    json_decref(job->document);
    json_decref(job->files);
    json_decref(job->notes);
    json_decref(job->problems);
    arena_clear(&job->arena);
    free(job);
}

json_t *job_data_files(const struct job *job)
{
    json_t *names = JSON("{}");
    for (size_t sample = 0; sample < job->sample_count; sample++) {
        const struct arg *args = job->samples[sample].job->args;
        for (const struct arg *arg = args; arg < args + job->arg_count; arg++) {
            if (arg->fill.file)
                json_object_set_new(names, arg->fill.file, json_true());
            if (arg->expect.file)
                json_object_set_new(names, arg->expect.file, json_true());
        }
    }
    return names;
}

double job_mean_ms(const struct job *job, const double *sample_ms)
{
    double sum = 0, weights = 0;
    for (size_t i = 0; i < job->sample_count; i++) {
        sum += job->samples[i].weight * sample_ms[i];
        weights += job->samples[i].weight;
    }
    return sum / weights;
}
