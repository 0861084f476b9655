/* `samples` and `ranged`. A sample is a patch on the job's document, and is read as a job of its own. */
#include "common/job/read/reader.h"

#define MAX_WEIGHT 1e12

static void list_arg_names(const struct job *job, const char *names[JOB_MAX_ARGS + 1])
{
    for (size_t i = 0; i < job->arg_count; i++)
        names[i] = job->args[i].name;
    names[job->arg_count] = NULL;
}

/* A null takes the key out. */
static void patch_key(json_t *object, const char *key, json_t *value)
{
    if (json_is_null(value))
        json_object_del(object, key);
    else if (value)
        json_object_set(object, key, value);
}

static bool patch_args(struct reader *reader, json_t *patches, const char *place, json_t *document)
{
    const struct job *job = reader->job;
    const char *names[JOB_MAX_ARGS + 1], *name, *key;
    list_arg_names(job, names);
    if (!read_object(reader, patches, place, NULL))
        return false;
    json_t *args = mem_must(json_copy(json_object_get(document, "args"))), *patch, *value;
    json_object_set_new(document, "args", args);
    json_object_foreach (patches, name, patch) {
        size_t index;
        const char *arg_place = place_of_key(reader, place, name);
        if (!reader_find(reader, name, place, "argument", names, job->arg_count, &index) ||
            !read_object(reader, patch, arg_place, NULL))
            return false;
        if (json_object_get(patch, "name"))
            return REFUSE(reader, arg_place, "a sample cannot rename an argument");
        json_t *arg = mem_must(json_copy(json_array_get(args, index)));
        json_array_set_new(args, index, arg);
        json_object_foreach (patch, key, value)
            patch_key(arg, key, value);
    }
    return true;
}

static bool read_problem_patch(struct reader *reader, json_t *json, const char *place, json_t *out)
{
    const char *name;
    json_t *number;
    if (!read_object(reader, json, place,
                     reader->job->problem_names ? reader->job->problem_names : WORDS(NULL)))
        return false;
    json_object_foreach (json, name, number) {
        json_t *value = read_problem_value(reader, number, place_of_key(reader, place, name));
        if (!value)
            return false;
        json_object_set_new(out, name, value);
    }
    return true;
}

static bool read_weight(struct reader *reader, const json_t *json, const char *place, double *out)
{
    struct value value;
    if (json && !read_number(reader, json, place, &value))
        return false;
    double weight = json ? value_number(value) : 1;
    if (weight <= 0 || weight > MAX_WEIGHT)
        return REFUSE(reader, place, "must be above 0 and at most %g, not %g", MAX_WEIGHT, weight);
    *out = weight;
    return true;
}

/* One kernel has to take the arguments of both. */
static bool check_args_agree(struct reader *reader, const struct job *sample, const char *place)
{
    for (size_t i = 0; i < sample->arg_count; i++) {
        const struct arg *own = &reader->job->args[i], *other = &sample->args[i];
        const char *arg_place = place_of_key(reader, place, own->name);
        if (own->kind != other->kind || own->image.shape != other->image.shape)
            return REFUSE(reader, arg_place, "must stay the kind of argument that it is in the job");
        if (own->kind == ARG_VALUE &&
            (own->type.size != other->type.size || !str_eq(own->type.name, other->type.name)))
            return REFUSE(reader, arg_place, "must keep its type, %s", own->type.name);
    }
    return true;
}

static bool read_sample(struct reader *reader, json_t *json, const char *place, struct job_sample *sample)
{
    if (!read_object(reader, json, place, WORDS("weight", "problem", "global", "local", "offset", "args")) ||
        !read_weight(reader, json_object_get(json, "weight"), place_of_key(reader, place, "weight"),
                     &sample->weight))
        return false;
    AUTO_JSON *document = mem_must(json_copy(reader->job->document));
    json_object_del(document, "samples");
    for (const char *const *key = WORDS("global", "local", "offset"); *key; key++)
        patch_key(document, *key, json_object_get(json, *key));

    json_t *args = json_object_get(json, "args"), *problem = json_object_get(json, "problem");
    const char *args_place = place_of_key(reader, place, "args");
    sample->problem = JSON("{}");
    if ((args && !patch_args(reader, args, args_place, document)) ||
        (problem &&
         !read_problem_patch(reader, problem, place_of_key(reader, place, "problem"), sample->problem)))
        return false;
    struct job *job = job_from_json(place, document, NULL, reader->err);
    if (!job)
        return false;
    job->name = arena_own(&job->arena, str_format("%s: %s", reader->job->name, place));
    sample->job = job;
    return check_args_agree(reader, job, args_place);
}

static bool read_ranged(struct reader *reader, json_t *list)
{
    const char *names[JOB_MAX_ARGS + 1];
    list_arg_names(reader->job, names);
    for (size_t i = 0, index; i < list_size(list); i++) {
        const char *place = place_of_item(reader, "ranged", list, i);
        if (!read_word(reader, list_item(list, i), place, "argument", names, &index))
            return false;
        if (!arg_is_integer(&reader->args[index]))
            return REFUSE(reader, place, "\"%s\" is not an integer scalar", names[index]);
        reader->args[index].ranged = true;
    }
    return true;
}

bool read_samples(struct reader *reader, json_t *document)
{
    struct job *job = reader->job;
    json_t *list = json_object_get(document, "samples");
    job->samples[job->sample_count++] = (struct job_sample){job, 1};
    if (list_size(list) >= JOB_MAX_SAMPLES)
        return REFUSE(reader, "samples", "more than %d of them", JOB_MAX_SAMPLES - 1);
    if (!read_ranged(reader, json_object_get(document, "ranged")))
        return false;
    for (size_t i = 0; i < list_size(list); i++)
        if (!read_sample(reader, list_item(list, i), place_of_item(reader, "samples", list, i),
                         &job->samples[job->sample_count++]))
            return false;
    return true;
}
