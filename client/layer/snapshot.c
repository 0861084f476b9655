#include "client/layer/snapshot.h"

#include "client/layer/describe.h"
#include "client/layer/record.h"
#include "client/layer/wait.h"
#include "common/base/file.h"
#include "common/variant/config.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* A kernel may run only once, so first launches are recorded before anything is known of their time. They get
 * half of the room, and the rest is kept for kernels that have shown that they matter. */
enum { MOST_CAPTURES = 64, MOST_UNPROVEN_OF_A_KERNEL = 4, ROOM_IN_LAUNCHES = 4 };
#define PROVEN_SHARE 0.05

struct snapshot {
    struct site *site;
    struct kernel *kernel;
    const struct range *range;
    const struct launch *call;

    bool is_proven;
    bool is_hopeless; /* a later launch would fail in the same way */
    uint64_t room;    /* taken from the ledger's */
    char *folder;
    struct description description;
    cl_event launch;
};

static bool is_worth_trying(const struct site *site, bool *is_proven)
{
    *is_proven = site->timed && site_ms(site) >= PROVEN_SHARE * ledger_ms(ledger);
    size_t siblings = 0;
    for (const struct site *other = ledger->sites; other < ledger->sites + LEDGER_SITES; other++)
        siblings += other->capture != CAPTURE_NONE && str_eq(other->key.hex, site->key.hex);
    return *is_proven ? ledger->captures < MOST_CAPTURES
                      : ledger->captures < MOST_CAPTURES / 2 && siblings < MOST_UNPROVEN_OF_A_KERNEL;
}

static bool take_room(struct snapshot *snapshot, struct error *err)
{
    const struct description *description = &snapshot->description;
    struct rlimit files = {RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &files);
    uint64_t size = 0;
    for (size_t i = 0; i < description->content_count; i++)
        size += description->contents[i].size;
    if (size > ledger->most_bytes)
        return FAIL(err, ERR_LIMIT, "its buffers hold %.0f MiB, which is more than --max-capture",
                    (double)size / (1 << 20));
    /* Passing that limit raises a signal. */
    if (files.rlim_cur != RLIM_INFINITY && size + SOURCE_MAX_BYTES > files.rlim_cur)
        return FAIL(err, ERR_LIMIT, "the limit on the size of files is too low to capture it");
    snapshot->is_hopeless = false;
    snapshot->room = 2 * size; /* outputs too */
    uint64_t most = ROOM_IN_LAUNCHES * ledger->most_bytes / (snapshot->is_proven ? 1 : 2);
    return atomic_fetch_add(&ledger->captured_bytes, snapshot->room) + snapshot->room <= most ||
           FAIL(err, ERR_LIMIT, "there was no room left to capture it");
}

static bool await_turn(const struct launch *call, struct error *err)
{
    return wait_for_turn(call) ||
           FAIL(err, ERR_TIMEOUT, "the commands before it did not end in time to capture it");
}

DEFINE_AUTO(cl_mem, clReleaseMemObject)

static cl_int read_content(const struct snapshot *snapshot, const struct content *content, void *out)
{
    static const size_t corner[3];
    cl_command_queue queue = snapshot->call->queue;
    cl_mem memory = content->memory;
    cl_mem_flags flags = 0;
    clGetMemObjectInfo(memory, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    if (!(flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)))
        return content->region[0]
                   ? clEnqueueReadImage(queue, memory, CL_TRUE, corner, content->region, 0, 0, out, 0, NULL,
                                        NULL)
                   : clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, content->size, out, 0, NULL, NULL);

    cl_int status;
    AUTO(clReleaseMemObject) cl_mem copy =
        clCreateBuffer(snapshot->kernel->function->program->context, 0, content->size, NULL, &status);
    AUTO(clReleaseEvent) cl_event copied = NULL;
    if (copy)
        status = content->region[0]
                     ? clEnqueueCopyImageToBuffer(queue, memory, copy, corner, content->region, 0, 0, NULL,
                                                  &copied)
                     : clEnqueueCopyBuffer(queue, memory, copy, 0, 0, content->size, 0, NULL, &copied);
    return status == CL_SUCCESS
               ? clEnqueueReadBuffer(queue, copy, CL_TRUE, 0, content->size, out, 1, &copied, NULL)
               : status;
}

static bool save_file(const struct snapshot *snapshot, const char *name, const void *bytes, size_t size,
                      struct error *err)
{
    AUTO(free) char *path = path_join(snapshot->folder, name);
    return file_write(path, bytes, size, err);
}

/* Saves each argument's contents, if they are not what they were, as its "fill" or its "expect". */
static bool save_contents(struct snapshot *snapshot, const char *key, struct error *err)
{
    for (size_t i = 0; i < snapshot->description.content_count; i++) {
        struct content *content = &snapshot->description.contents[i];
        json_t *arg = json_array_get(snapshot->description.args, content->arg);
        AUTO(free) char *name = str_format("%zu.%s", content->arg, key);
        AUTO(free) void *bytes = mem_array(content->size, 1);
        if (!ocl_check(read_content(snapshot, content, bytes), ERR_DEVICE, "reading a buffer to capture it",
                       err))
            return false;
        struct hash hash = hash_bytes(bytes, content->size);
        if (str_eq(hash.hex, content->before.hex))
            continue;
        content->before = hash;
        if (!save_file(snapshot, name, bytes, content->size, err))
            return false;
        json_object_set_new(arg, key, JSON("s", name));
    }
    return true;
}

static void note_overlaps(const struct snapshot *snapshot)
{
    pthread_mutex_lock(&snapshot->kernel->function->mutex);
    record_overlaps(snapshot->site, snapshot->kernel);
    pthread_mutex_unlock(&snapshot->kernel->function->mutex);
}

static bool save_inputs(void *argument, struct error *err)
{
    struct snapshot *snapshot = argument;
    const char *refusal = wait_refusal();
    if (refusal)
        return FAIL(err, ERR_FAILED, "no launch could be captured: %s", refusal);
    snapshot->is_hopeless = true;
    if (!describe_args(snapshot->kernel, &snapshot->description, err) || !take_room(snapshot, err))
        return false;
    note_overlaps(snapshot);
    snapshot->is_hopeless = true;
    snapshot->folder = ledger_capture_folder(ledger_folder, ledger, snapshot->site);
    /* Not its parents: if they are gone, so is `hone run`. */
    return (mkdir(snapshot->folder, 0700) == 0 || FAIL_ERRNO(err, snapshot->folder)) &&
           await_turn(snapshot->call, err) && save_contents(snapshot, "fill", err);
}

/* A job's buffers are apart, so it need not give what overlapping ones gave. */
static bool can_expect_outputs(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->kernel->function->arg_count; i++)
        if (snapshot->site->traits[i] & TRAIT_OVERLAPS)
            return false;
    return wait_for_event(snapshot->call->queue, snapshot->launch);
}

/* A launch that changed nothing could not tell a right variant from a wrong one. A later one may do. */
static bool save_outputs(struct snapshot *snapshot, struct error *err)
{
    if (!save_contents(snapshot, "expect", err))
        return false;
    for (size_t i = 0; i < json_array_size(snapshot->description.args); i++)
        if (json_object_get(json_array_get(snapshot->description.args, i), "expect"))
            return true;
    snapshot->is_hopeless = false;
    return FAIL(err, ERR_FAILED,
                "the launches that were tried changed no buffer, so nothing could be checked");
}

/* Once for a program, however many of its launches are captured. */
static bool save_source(const struct origin *origin, const char *name, struct error *err)
{
    AUTO(free) char *path = path_join(ledger_folder, name);
    return access(path, F_OK) == 0 || file_write(path, origin->text, strlen(origin->text), err);
}

static bool save_launch(void *argument, struct error *err)
{
    struct snapshot *snapshot = argument;
    if (can_expect_outputs(snapshot) && !save_outputs(snapshot, err))
        return false;
    const struct function *function = snapshot->kernel->function;
    const struct range *range = snapshot->range;
    const struct origin *origin = function->program->origin;
    AUTO(free) char *source = str_format("%s.cl", origin->source->hash.hex);
    AUTO_JSON *launch = origin_document(origin, function->name);
    json_object_update_new(launch, JSON("{s:s, s:O, s:o, s:o, s:o}", "source", source, "args",
                                        snapshot->description.args, "global",
                                        sizes_to_json(range->global, range->dims), "local",
                                        sizes_to_json(range->local, range->dims), "offset",
                                        sizes_to_json(range->offset, range->dims)));
    AUTO(free) char *text = json_compact(launch);
    return save_source(origin, source, err) && save_file(snapshot, LAUNCH_FILE, text, strlen(text), err);
}

static bool remove_files(void *folder, struct error *err)
{
    (void)err;
    folder_remove(folder);
    return true;
}

/* `failure` is NULL if the launch is now recorded. */
static void finish(struct snapshot *snapshot, const char *failure)
{
    if (failure) {
        record_reason(snapshot->site, failure);
        if (snapshot->folder)
            guarded(remove_files, snapshot->folder);
        ledger->captured_bytes -= snapshot->room;
        ledger->captures--;
    }
    snapshot->site->capture = !failure                ? CAPTURE_DONE
                              : snapshot->is_hopeless ? CAPTURE_REFUSED
                                                      : CAPTURE_NONE;
    description_clear(&snapshot->description);
    free(snapshot->folder);
    free(snapshot);
}

struct snapshot *snapshot_begin(struct site *site, struct kernel *kernel, const struct range *range,
                                const struct launch *call)
{
    uint64_t missed = ++site->missed;
    bool is_proven;
    /* Only at each doubling, so that a launch that is never captured costs next to nothing. */
    if ((missed & (missed - 1)) || site->capture != CAPTURE_NONE || site->is_catch_all || !*site->key.hex)
        return NULL;
    if (!is_worth_trying(site, &is_proven)) {
        record_reason(site, "too many other launches had been captured");
        return NULL;
    }
    struct snapshot *snapshot = malloc(sizeof *snapshot);
    if (!snapshot ||
        !atomic_compare_exchange_strong(&site->capture, &(enum capture){CAPTURE_NONE}, CAPTURE_UNDER_WAY)) {
        free(snapshot);
        return NULL;
    }
    *snapshot = (struct snapshot){site, kernel, range, call, is_proven};
    ledger->captures++;
    if (guarded(save_inputs, snapshot) == CL_SUCCESS)
        return snapshot;
    finish(snapshot, hone_last_error());
    return NULL;
}

void snapshot_end(struct snapshot *snapshot, cl_event launch)
{
    snapshot->launch = launch;
    snapshot->is_hopeless = launch;
    finish(snapshot, !launch                                        ? "the driver refused its launch"
                     : guarded(save_launch, snapshot) == CL_SUCCESS ? NULL
                                                                    : hone_last_error());
}
