/* `macros`: those derived by an expression, and the parameters that are none. */
#include "common/job/macros.h"

#include "common/job/read/reader.h"

static bool read_macro(struct reader *reader, const char *name, const json_t *json, json_t *document,
                       struct derived_macro *macros)
{
    const char *place = place_of_key(reader, "macros", name);
    size_t index;
    if (json_is_null(json)) {
        if (!reader_find_parameter(reader, name, "macros", &index))
            return false;
        reader->parameters[index].is_macro = false;
        return true;
    }
    if (!*name || name[expr_name_length(name)])
        return REFUSE(reader, "macros", "\"%s\" cannot name a macro; use a C identifier", name);
    if (json_object_get(json_object_get(document, "parameters"), name))
        return REFUSE(reader, place, "is also a parameter; rename one of the two, or give null for no macro");
    if (reader->job->macro_count == JOB_MAX_MACROS)
        return REFUSE(reader, "macros", "more than %d of them", JOB_MAX_MACROS);
    struct derived_macro *macro = &macros[reader->job->macro_count++];
    macro->name = name;
    return read_expr(reader, json, place, &macro->value);
}

bool read_macros(struct reader *reader, json_t *document)
{
    struct job *job = reader->job;
    json_t *all = json_object_get(document, "macros"), *json;
    if (!all)
        return true;
    if (job->is_spirv)
        return REFUSE(reader, "macros", "a SPIR-V module has none");
    if (!read_object(reader, all, "macros", NULL))
        return false;
    struct derived_macro *macros = ARENA_ARRAY(&job->arena, struct derived_macro, JOB_MAX_MACROS);
    job->macros = macros;
    const char *name;
    json_object_foreach (all, name, json)
        if (!read_macro(reader, name, json, document, macros))
            return false;
    for (size_t i = 1; i < job->sample_count; i++)
        if (!job_builds_alike(job, NULL, job->samples[i].problem))
            return REFUSE(
                reader, "macros",
                "one build serves all samples, so no macro may read a name that samples[%zu] changes", i - 1);
    return true;
}
