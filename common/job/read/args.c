/* `args`: tells each argument's kind, and reads the parts that the kind has. */
#include "common/job/read/reader.h"

/* The key that makes an argument of each kind, and all that may stand beside it. */
static const struct {
    const char *key, *noun;
    const char *const *keys;
} kinds[] = {
    [ARG_VALUE] = {"value", "a value", WORDS("name", "type", "value")},
    [ARG_BUFFER] = {"count", "a buffer", WORDS("name", "type", "count", "fill", "expect", "check")},
    [ARG_LOCAL] = {"local", "a __local block", WORDS("name", "type", "local")},
    [ARG_IMAGE] = {"image", "an image",
                   WORDS("name", "type", "image", "array", "buffer", "normalized", "channels", "fill",
                         "expect", "check")},
    [ARG_SAMPLER] = {"sampler", "a sampler", WORDS("name", "sampler")},
};

static bool read_null(struct reader *reader, json_t *object, const char *place, struct arg *arg)
{
    if (!json_is_true(json_object_get(object, "null")))
        return REFUSE(reader, place_of_key(reader, place, "null"),
                      "can only be true; leave it out otherwise");
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        if (!str_eq(key, "name") && !str_eq(key, "type") && !str_eq(key, "null"))
            return REFUSE(reader, place, "\"%s\" does not apply to a NULL buffer", key);
    }
    arg->kind = ARG_BUFFER;
    arg->is_null = true;
    return true;
}

static bool read_kind(struct reader *reader, json_t *object, const char *place, struct arg *arg)
{
    if (!read_object(reader, object, place,
                     WORDS("name", "type", "value", "count", "local", "image", "sampler", "fill", "expect",
                           "check", "normalized", "channels", "array", "buffer", "null")))
        return false;
    if (json_object_get(object, "null"))
        return read_null(reader, object, place, arg);
    bool found = false;
    for (enum arg_kind kind = 0; kind < COUNT(kinds); kind++) {
        if (!json_object_get(object, kinds[kind].key))
            continue;
        if (found)
            return REFUSE(reader, place, "has both \"%s\" and \"%s\"; keep one", kinds[arg->kind].key,
                          kinds[kind].key);
        arg->kind = kind;
        found = true;
    }
    if (!found)
        return REFUSE(
            reader, place,
            "needs \"count\" (a buffer), \"value\" (a scalar), \"local\", \"image\" or \"sampler\"");
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at), *const *allowed = kinds[arg->kind].keys;
        while (*allowed && !str_eq(*allowed, key))
            allowed++;
        if (!*allowed)
            return REFUSE(reader, place, "\"%s\" does not apply to %s", key, kinds[arg->kind].noun);
    }
    return true;
}

static bool read_name(struct reader *reader, json_t *object, const char *place, struct arg *arg)
{
    const json_t *name = json_object_get(object, "name");
    place = place_of_key(reader, place, "name");
    arg->is_named = name;
    if (!name)
        arg->name = arena_own(&reader->job->arena, str_format("arg%td", arg - reader->args));
    else if (!read_text(reader, name, place, &arg->name))
        return false;
    for (const struct arg *other = reader->args; other < arg; other++)
        if (str_eq(other->name, arg->name))
            return REFUSE(reader, place, "args[%td] is also named \"%s\"", other - reader->args, arg->name);
    return true;
}

static bool read_arg(struct reader *reader, json_t *object, const char *place, struct arg *arg)
{
    if (!read_kind(reader, object, place, arg) || !read_name(reader, object, place, arg))
        return false;
    if (arg->kind == ARG_SAMPLER)
        return read_arg_sampler(reader, object, place, arg);
    if (arg->kind == ARG_VALUE)
        return read_arg_value(reader, object, place, arg);
    if (!read_arg_type(reader, object, place, arg))
        return false;
    if (arg->is_null)
        return true;
    const char *key = kinds[arg->kind].key;
    bool sized = arg->kind == ARG_IMAGE ? read_arg_image(reader, object, place, arg)
                                        : read_expr(reader, json_object_get(object, key),
                                                    place_of_key(reader, place, key), &arg->count);
    return sized && read_arg_contents(reader, object, place, arg);
}

bool read_args(struct reader *reader, json_t *document)
{
    struct job *job = reader->job;
    json_t *list = json_object_get(document, "args");
    if (!json_is_array(list))
        return REFUSE(reader, "args", "%s a list of the kernel's arguments, in order",
                      list ? "expected" : "missing; give");
    if (json_array_size(list) > JOB_MAX_ARGS)
        return REFUSE(reader, "args", "more than %d of them", JOB_MAX_ARGS);
    job->arg_count = json_array_size(list);
    job->args = reader->args = ARENA_ARRAY(&job->arena, struct arg, job->arg_count);
    for (size_t i = 0; i < job->arg_count; i++)
        if (!read_arg(reader, json_array_get(list, i), place_of_item(reader, "args", list, i),
                      &reader->args[i]))
            return false;
    return true;
}
