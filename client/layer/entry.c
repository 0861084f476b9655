/* The functions that an ICD loader looks for, and all that this library exports. */
#include "client/layer/layer.h"

#include <CL/cl_layer.h>
#include <dlfcn.h>
#include <errno.h>

#define EXPORTED __attribute__((visibility("default")))

/* Newer loaders, such as ocl-icd 2.3.5, take only a layer that has these two, which older headers lack. */
#ifndef CL_LAYER_PROPERTIES_LIST_END
cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *below, cl_uint *count_out,
                                 const cl_icd_dispatch **table_out, const cl_ulong *properties);
cl_int clDeinitLayer(void);
#endif

enum { ENTRIES = sizeof(cl_icd_dispatch) / sizeof(void *) };

cl_icd_dispatch next;
struct ledger *ledger;
const char *ledger_folder;
double allowed_tolerance;

EXPORTED cl_int clGetLayerInfo(cl_layer_info what, size_t room, void *value, size_t *size_out)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    static const char name[] = "hone " HONE_VERSION_TEXT;
    enum { LAYER_NAME = CL_LAYER_API_VERSION + 1 }; /* older headers lack CL_LAYER_NAME */
    size_t size = what == LAYER_NAME ? sizeof name : sizeof version;
    if ((what != CL_LAYER_API_VERSION && what != LAYER_NAME) || (value && room < size))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, what == LAYER_NAME ? (const void *)name : &version, size);
    if (size_out)
        *size_out = size;
    return CL_SUCCESS;
}

static bool attach(void *unused, struct error *err)
{
    (void)unused, (void)err;
    origins_start();
    allowed_tolerance = tolerance_from_text(secure_getenv(TOLERANCE_VARIABLE));
    const char *folder = secure_getenv(LEDGER_VARIABLE);
    ledger_folder = folder ? str_dup(folder) : NULL;
    ledger = folder ? ledger_open(folder) : NULL;
    if (ledger)
        ledger->attached = true;
    return true;
}

static void pin_library_of(void *function)
{
    Dl_info library;
    if (dladdr(function, &library))
        dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/* A process may hold several loaders, as with pyopencl's own copy, and hand objects from one to another. All
 * get the same table, whose calls go on through the first. A loader fills in the entries that are NULL. */
static cl_int start(cl_uint count, const cl_icd_dispatch *below, cl_uint *count_out,
                    const cl_icd_dispatch **table_out)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static cl_icd_dispatch table;
    /* The layer needs the table of OpenCL 2.2, though not such a driver. */
    size_t least = offsetof(cl_icd_dispatch, clSetProgramSpecializationConstant) / sizeof(void *) + 1;
    if (!below || !count_out || !table_out || count < least)
        return CL_INVALID_VALUE;

    pthread_mutex_lock(&mutex);
    /* A worker must time the very kernel that it built, even where OPENCL_LAYERS is set for everything. */
    if (!next.clGetPlatformIDs && !str_eq(program_invocation_short_name, "hone-worker")) {
        memcpy(&next, below, MIN(count, ENTRIES) * sizeof(void *));
        pin_library_of((void *)next.clEnqueueNDRangeKernel);
        if (guarded(attach, NULL) == CL_SUCCESS) {
            programs_hook(&table);
            kernels_hook(&table);
            launch_hook(&table);
            wait_hook(&table);
            releases_hook(&table);
        }
        if (ledger) {
            queues_hook(&table);
            objects_hook(&table);
        }
    }
    pthread_mutex_unlock(&mutex);
    *count_out = MIN(count, ENTRIES);
    *table_out = &table;
    return CL_SUCCESS;
}

EXPORTED cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *below, cl_uint *count_out,
                            const cl_icd_dispatch **table_out)
{
    return start(count, below, count_out, table_out);
}

EXPORTED cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *below, cl_uint *count_out,
                                          const cl_icd_dispatch **table_out, const cl_ulong *properties)
{
    (void)properties;
    return start(count, below, count_out, table_out);
}

/* The first loader is pinned, so it gets here only at exit, after the handlers that wait for our threads. */
EXPORTED cl_int clDeinitLayer(void)
{
    return CL_SUCCESS;
}
