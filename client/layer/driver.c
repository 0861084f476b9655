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

static char *search_path_of(const char *library)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    AUTO_BUF folders = {0};
    Dl_serinfo size;
    if (handle && dlinfo(handle, RTLD_DI_SERINFOSIZE, &size) == 0) {
        AUTO(free) Dl_serinfo *info = mem_array(MAX(size.dls_size, sizeof size), 1);
        *info = size;
        const Dl_serpath *paths = info->dls_serpath;
        size_t count = dlinfo(handle, RTLD_DI_SERINFO, info) == 0 ? info->dls_cnt : 0;
        for (size_t i = 0; i < count; i++)
            buf_printf(&folders, "%s%s", i ? ":" : "", paths[i].dls_name);
    }
    if (handle)
        dlclose(handle);
    return str_dup(buf_text(&folders));
}

bool driver_note(cl_device_id device, struct error *err)
{
    if (!is_new(device))
        return true;
    /* Every handle of an installable driver starts with that driver's table. */
    const cl_icd_dispatch *table = *(const cl_icd_dispatch *const *)device;
    Dl_info library;
    AUTO(free) char *path =
        dladdr((void *)table->clGetDeviceInfo, &library) ? realpath(library.dli_fname, NULL) : NULL;
    if (!path)
        return FAIL(err, ERR_NOT_FOUND, "its driver is in no file");
    struct target target;
    struct places places;
    places_for_client(&places);
    AUTO(free) char *folders = search_path_of(library.dli_fname);
    return ocl_describe(device, &target, err) &&
           driver_record(places.state, target.hash.hex, path, folders, err);
}
