/* The OpenCL layer. It follows each program from its source to its launches, and swaps in a tuned variant
 * where the guard allows. Whatever it does not understand, and any failure of its own, leaves the
 * application's call as it was.
 *
 * In these files a cl* call goes to whatever lies below this layer: see next.c. */
#pragma once

#include "client/core/given.h"
#include "client/layer/ledger.h"
#include "client/layer/origin.h"
#include "client/layer/registry.h"
#include "client/lib/entry.h"

#include <CL/cl_icd.h>

/* All are set before the first call is passed to the layer. */
extern cl_icd_dispatch next;
extern struct ledger *ledger; /* NULL unless under `hone run` or `hone capture` */
extern const char *ledger_folder;
extern double allowed_tolerance; /* 0 unless TOLERANCE_VARIABLE gives one */

/* Each puts its own entries in the layer's table. */
void programs_hook(cl_icd_dispatch *table);
void kernels_hook(cl_icd_dispatch *table);
void launch_hook(cl_icd_dispatch *table);
void wait_hook(cl_icd_dispatch *table);
void queues_hook(cl_icd_dispatch *table);
void objects_hook(cl_icd_dispatch *table);
void releases_hook(cl_icd_dispatch *table);

/* Counts releases of memory and of samplers. Until it moves, a handle cannot come to mean another object. */
extern _Atomic uint64_t objects_released;

enum { FUNCTION_BUCKETS = 256 };

/* Its holders are the application's references and its kernels. */
struct program {
    struct registered registered;
    cl_context context;
    atomic_size_t kernel_count;

    /* As the application gave it. A binary has none, but until its build the one that lay beside it in a
     * cache. */
    char *text;
    struct hash *binaries; /* one for each device; NULL unless it was made from binaries */
    size_t binary_count;
    struct origin *origin; /* NULL if the program is passed through */
    char *refusal;         /* why it is; NULL if memory ran out */
    /* Why `origin` may not be what was built, or NULL. Found out once kernels may already be using it. */
    _Atomic(const char *) doubt;
    _Atomic(struct function *) functions[FUNCTION_BUCKETS];
};

/* Holds the program for a kernel. NULL if memory ran out. */
struct program *program_hold(cl_program handle);
void program_drop(struct program *program);

/* A kernel function, shared by all the cl_kernels of that name: some libraries make one for each launch. */
struct function {
    struct function *next;
    struct program *program;
    char *name;
    size_t arg_count;

    pthread_mutex_t mutex; /* recursive, since a driver may call back from inside a launch */
    struct hash key;       /* empty until the first launch, and if the program is passed through */
    _Atomic(struct serving *) servings; /* one for each device; only ever added to */
};
void function_free(struct function *function);

struct kernel {
    struct registered registered;
    struct function *function;
    const char *refusal; /* its arguments are not all known */
    uint64_t version;    /* the latest of its arguments' serials */
    struct given *args;
    struct slot {
        uint64_t serial; /* unique to one change of an argument in this process */
        size_t room;
        uint64_t releases; /* how many objects had been released by then */
        bool is_null, is_located;
    } * slots;
};

/* NULL if the layer does not know it. */
struct kernel *kernel_find(cl_kernel handle);
/* NULL if the layer saw every argument being set; else why not. */
const char *kernel_refusal(const struct kernel *kernel);
/* Tells the guard where a memory argument lies. False if it has not the size of one. */
bool kernel_locate(struct kernel *kernel, size_t arg, bool is_image);
