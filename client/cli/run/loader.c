#include "client/cli/run/loader.h"

#include "client/cli/terminal.h"
#include "common/base/file.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

static const char *const names[] = {"libOpenCL.so.1", "libOpenCL.so"};

static bool takes_layers(const char *path)
{
    static const char variable[] = "OPENCL_LAYERS";
    AUTO_MAPPING library = {0};
    struct error ignored;
    return file_map(path, &library, &ignored) &&
           memmem(library.data, library.size, variable, strlen(variable));
}

/* What the dynamic linker finds for this process, and so for a program that has no run path. NULL if nothing.
 */
static const char *found_for(const char *name)
{
    void *handle = dlopen(name, RTLD_LAZY);
    struct link_map *map;
    return handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : NULL;
}

static const char *find_capable(void)
{
    const char *const paths[] = {found_for(names[0]), HONE_SYSTEM_LIBRARIES "/libOpenCL.so.1",
                                 "/usr/lib64/libOpenCL.so.1", "/usr/lib/libOpenCL.so.1"};
    for (size_t i = 0; i < COUNT(paths); i++)
        if (paths[i] && takes_layers(paths[i]))
            return paths[i];
    return NULL;
}

static bool any_ignores_layers(void)
{
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *path = found_for(names[i]);
        if (path && !takes_layers(path))
            return true;
    }
    return false;
}

void loader_replace(const char *folder)
{
    /* ocl-icd would not load the drivers that this variable names. */
    if (!any_ignores_layers() || getenv("OCL_ICD_FILENAMES") || strpbrk(folder, ":;$"))
        return;
    const char *found = find_capable(), *before = getenv("LD_LIBRARY_PATH");
    AUTO(free) char *capable = found ? realpath(found, NULL) : NULL, *links = path_join(folder, "loader");
    struct error ignored;
    if (!capable || !folder_make(links, &ignored))
        return;
    for (size_t i = 0; i < COUNT(names); i++) {
        AUTO(free) char *link = path_join(links, names[i]);
        if (access(link, F_OK) < 0 && symlink(capable, link) < 0)
            return;
    }
    AUTO(free) char *path = before && *before ? str_format("%s:%s", links, before) : str_dup(links);
    setenv("LD_LIBRARY_PATH", path, true);
    /* As other loaders do, so that the program's first platform stays the same. */
    setenv("OCL_ICD_PLATFORM_SORT", "none", false);
}

void loader_explain(void)
{
    const char *capable = find_capable(), *found = found_for(names[0]);
    say(stderr, "hone: the layer was never loaded: the program made no OpenCL call, or its ICD loader "
                "ignores layers, as "
                "the CUDA toolkit's does\n");
    if (capable)
        say(stderr, "hone: to give it one that takes them, type: LD_PRELOAD=%s hone run -- PROGRAM\n",
            capable);
    else
        say(stderr, "hone: %s ignores them: install ocl-icd 2.3.0 or later (ocl-icd-libopencl1)\n",
            found ? found : names[0]);
}
