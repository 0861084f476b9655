#include "common/store/released.h"

json_t *released_overrides(const json_t *config)
{
    static const char *const names[] = {"local[0]", "local[1]", "local[2]"};
    if (json_get_int(config, names[0]) <= 0)
        return mem_must(json_object());
    json_t *sizes = json_array();
    for (size_t i = 0; i < COUNT(names) && json_object_get(config, names[i]); i++)
        json_array_append_new(sizes, json_integer(MAX(1, json_get_int(config, names[i]))));
    return JSON("{s:o}", "local", sizes);
}

/* An override that repeats the work-group size which the job's own parameters give. */
static bool is_group_of_parameters(const json_t *config, const json_t *overrides)
{
    if (json_object_size(overrides) != 1 || !json_is_array(json_object_get(overrides, "local")) ||
        json_object_get(config, "local[0]"))
        return false;
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)config, name, value)
        if (!strpbrk(name, ":["))
            return true;
    return false;
}

bool released_can_launch(const json_t *config, const json_t *overrides, const json_t *assumptions)
{
    for (size_t i = 0; i < json_array_size(assumptions); i++) {
        const char *kind = json_get_text(json_array_get(assumptions, i), "kind");
        if (!str_eq(kind, "constant") && !str_eq(kind, "no_overlap"))
            return false;
    }
    AUTO_JSON *theirs = released_overrides(config);
    return json_equal(theirs, overrides) || is_group_of_parameters(config, overrides);
}
