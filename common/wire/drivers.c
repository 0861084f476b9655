#include "common/wire/drivers.h"

#include "common/base/file.h"
#include "common/confine/confine.h"

#include <unistd.h>

bool driver_reads(const char *variable)
{
    static const char *const prefixes[] = {
        "PATH=",   "LD_",  "OCL",  "OPENCL_",  "CL_",   "POCL_",  "CUDA_",
        "NVIDIA_", "__NV", "GPU_", "HSA_",     "ROC",   "AMD_",   "HIP_",
        "NEO",     "ZE_",  "IGC_", "RUSTICL_", "MESA_", "HWLOC_", "OverrideDefaultFP64Settings="};
    for (size_t i = 0; i < COUNT(prefixes); i++)
        if (str_starts(variable, prefixes[i]))
            return true;
    return false;
}

static char *path_of(const char *state, const char *target, const char *ending)
{
    return str_format("%s/" DRIVERS_FOLDER "/%s.%s", state, target, ending);
}

/* What a program preloads or has the dynamic linker print is no part of its driver. */
static bool is_recorded(const char *variable)
{
    if (str_starts(variable, "LD_"))
        return str_starts(variable, "LD_LIBRARY_PATH=");
    return driver_reads(variable) && strchr(variable, '=');
}

bool driver_record(const char *state, const char *target, const char *library, const char *folders,
                   struct error *err)
{
    AUTO_JSON *variables = json_object();
    for (char **variable = environ; variable && *variable; variable++) {
        if (!is_recorded(*variable))
            continue;
        AUTO(free) char *name = mem_dup(*variable, strcspn(*variable, "="));
        json_object_set_new(variables, name, json_from_text(*variable + strlen(name) + 1));
    }
    AUTO_JSON *record = JSON("{s:o, s:o, s:O}", "library", json_from_text(library), "folders",
                             json_from_text(folders), "variables", variables);
    AUTO(free) char *path = path_of(state, target, "json"), *text = json_compact(record);
    AUTO(free) char *folder = path_folder(path);
    return folder_make(folder, err) && file_write(path, text, strlen(text), err);
}

json_t *driver_find(const char *state, const char *target)
{
    AUTO(free) char *path = path_of(state, target, "json");
    AUTO_JSON *record = json_load_file(path, 0, NULL);
    json_t *variables = json_object_get(record, "variables"), *value;
    bool is_sound =
        json_get_text(record, "library") && json_get_text(record, "folders") && json_is_object(variables);
    const char *name;
    json_object_foreach (variables, name, value)
        is_sound &= json_is_string(value);
    return is_sound ? TAKE(record) : NULL;
}

json_t *driver_variables(const json_t *record)
{
    json_t *variables = mem_must(json_copy(json_object_get(record, "variables")));
    /* ocl-icd takes a library in the first, and Khronos's loader in the second. */
    json_object_set(variables, "OCL_ICD_VENDORS", json_object_get(record, "library"));
    json_object_set(variables, "OCL_ICD_FILENAMES", json_object_get(record, "library"));
    json_object_set(variables, CONFINE_FOLDERS_VARIABLE, json_object_get(record, "folders"));
    return variables;
}

void driver_enter(const char *target)
{
    struct places places;
    places_for_client(&places);
    AUTO_JSON *record = driver_find(places.state, target);
    AUTO_JSON *variables = record ? driver_variables(record) : NULL;
    const char *name;
    json_t *value;
    json_object_foreach (variables, name, value)
        setenv(name, json_string_value(value), true);
}

void driver_set_private(const struct places *places, const char *target, bool is_private)
{
    AUTO(free) char *path = path_of(places->state, target, "private");
    struct error ignored;
    if (is_private)
        file_write(path, "", 0, &ignored);
    else
        unlink(path);
}

void places_for_target(struct places *places, const char *target)
{
    AUTO(free) char *path = path_of(places->state, target, "private");
    if (!places->own && access(path, F_OK) == 0)
        places_for_user(places);
}
