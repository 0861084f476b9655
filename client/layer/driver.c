#include "client/layer/driver.h"

#include "common/wire/drivers.h"

#include <CL/cl_icd.h>
#include <dlfcn.h>

static bool is_new(cl_device_id device)
{
    static _Atomic(cl_device_id) noted[TARGET_MAX_DEVICES];
    for (size_t i = 0; i < COUNT(noted); i++) {
        cl_device_id found = NULL;
        if (atomic_compare_exchange_strong(&noted[i], &found, device))
            return true;
        if (found == device)
            return false;
    }
    return false;
}

DEFINE_AUTO(void *, dlclose)

static char *search_path_of(void *library)
{
    AUTO_BUF folders = {0};
    Dl_serinfo size;
    if (dlinfo(library, RTLD_DI_SERINFOSIZE, &size) == 0) {
        AUTO(free) Dl_serinfo *info = mem_array(MAX(size.dls_size, sizeof size), 1);
        *info = size;
        const Dl_serpath *paths = info->dls_serpath;
        size_t count = dlinfo(library, RTLD_DI_SERINFO, info) == 0 ? info->dls_cnt : 0;
        for (size_t i = 0; i < count; i++)
            buf_printf(&folders, "%s%s", i ? ":" : "", paths[i].dls_name);
    }
    return str_dup(buf_text(&folders));
}

bool driver_note(cl_device_id device, struct error *err)
{
    if (!is_new(device))
        return true;
    /* Every handle of an installable driver starts with that driver's table. */
    const cl_icd_dispatch *table = *(const cl_icd_dispatch *const *)device;
    Dl_info found;
    AUTO(dlclose) void *library = dladdr((void *)table->clGetDeviceInfo, &found)
                                      ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                                      : NULL;
    AUTO(free) char *path = library ? realpath(found.dli_fname, NULL) : NULL;
    if (!path || !dlsym(library, "clGetExtensionFunctionAddress"))
        return FAIL(err, ERR_NOT_FOUND, "its functions lie in no library that a loader would take");
    struct target target;
    struct places places;
    places_for_client(&places);
    AUTO(free) char *folders = search_path_of(library);
    return ocl_describe(device, &target, err) &&
           driver_record(places.state, target.hash.hex, path, folders, err);
}
