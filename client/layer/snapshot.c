#include "client/layer/snapshot.h"

#include "client/layer/describe.h"
#include "client/layer/record.h"
#include "client/layer/wait.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/variant/config.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Below this, copying all takes less time than finding out what the kernel touches. */
enum { WORTH_ASKING_MIB = 128 };
#define ANSWER_SECONDS 45.0
enum { NAP_US = 2000 };

/* What is kept of one of the description's contents. */
struct copy {
    void *bytes; /* NULL for what the kernel does not touch */
    bool is_untouched, is_read_only;
};

struct snapshot {
    struct sighting sighting;
    const struct launch *launch;
    struct ledger_capture capture, *slot;
    char *folder;
    struct description description;
    struct copy *copies;

    bool is_hopeless; /* a later launch of its class would fail in the same way */
    bool has_overlaps, has_ended;
};

DEFINE_AUTO(cl_mem, clReleaseMemObject)

static cl_int read_content(const struct snapshot *snapshot, const struct content *content, void *out)
{
    static const size_t corner[3];
    cl_command_queue queue = snapshot->launch->queue;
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
        clCreateBuffer(snapshot->launch->kernel->function->program->context, 0, content->size, NULL, &status);
    AUTO(clReleaseEvent) cl_event copied = NULL;
    if (copy)
        status = content->region[0]
                     ? ocl_copy_from_image(queue, memory, content->region, copy, 0, &copied)
                     : clEnqueueCopyBuffer(queue, memory, copy, 0, 0, content->size, 0, NULL, &copied);
    return status == CL_SUCCESS
               ? clEnqueueReadBuffer(queue, copy, CL_TRUE, 0, content->size, out, 1, &copied, NULL)
               : status;
}

static bool read_copy(const struct snapshot *snapshot, size_t index, struct error *err)
{
    return ocl_check(
        read_content(snapshot, &snapshot->description.contents[index], snapshot->copies[index].bytes),
        ERR_DEVICE, "reading a buffer to capture it", err);
}

static bool save_file(const struct snapshot *snapshot, const char *name, const void *bytes, size_t size,
                      struct error *err)
{
    AUTO(free) char *path = path_join(snapshot->folder, name);
    return file_write(path, bytes, size, err);
}

/* The source is written once for a program, however many of its launches are captured. */
static bool save_launch(const struct snapshot *snapshot, struct error *err)
{
    const struct function *function = snapshot->launch->kernel->function;
    const struct range *range = &snapshot->launch->range;
    const struct origin *origin = function->program->origin;
    AUTO(free) char *name = str_format("%s.cl", origin->source->hash.hex);
    AUTO(free) char *source = path_join(ledger_folder, name);
    AUTO_JSON *launch = origin_document(origin, function->name);
    json_object_update_new(launch, JSON("{s:s, s:O, s:o, s:o, s:o}", "source", name, "args",
                                        snapshot->description.args, "global",
                                        sizes_to_json(range->global, range->dims), "local",
                                        sizes_to_json(range->local, range->dims), "offset",
                                        sizes_to_json(range->offset, range->dims)));
    AUTO(free) char *text = json_compact(launch);
    return (access(source, F_OK) == 0 || file_write(source, origin->text, strlen(origin->text), err)) &&
           save_file(snapshot, LAUNCH_FILE, text, strlen(text), err);
}

/* Not its parents: if they are gone, so is `hone run`. */
static bool make_folder(const struct snapshot *snapshot, struct error *err)
{
    return mkdir(snapshot->folder, 0700) == 0 || FAIL_ERRNO(err, snapshot->folder);
}

static bool await_answer(const struct snapshot *snapshot)
{
    uint32_t serial = snapshot->capture.serial;
    double deadline = clock_now() + ANSWER_SECONDS;
    while (!atomic_compare_exchange_strong(&ledger->question, &(uint32_t){0}, serial) &&
           clock_now() < deadline)
        usleep(NAP_US);
    if (ledger->question != serial)
        return false;
    ledger->question_kernel = snapshot->sighting.class->kernel;
    sem_post(&ledger->asked);
    while (ledger->question == serial && clock_now() < deadline)
        usleep(NAP_US);
    return ledger->question != serial;
}

/* As TOUCHED_FILE has it. NULL if that is not known. */
static json_t *ask_what_is_touched(const struct snapshot *snapshot)
{
    AUTO(free) char *path = path_join(snapshot->folder, TOUCHED_FILE);
    struct error ignored;
    json_t *answer = NULL;
    if (make_folder(snapshot, &ignored) && save_launch(snapshot, &ignored)) {
        if (await_answer(snapshot))
            answer = json_load_file(path, 0, NULL);
        else
            ledger->takes_questions = false;
    }
    folder_remove(snapshot->folder);
    return answer;
}

static void keep_only_touched(struct snapshot *snapshot)
{
    AUTO_JSON *touched = ask_what_is_touched(snapshot);
    /* How far a kernel reaches is a good guess, which tuning checks. After a failure, none is made. */
    bool may_cut = !json_get_int(snapshot->sighting.memo, "retries");
    for (size_t i = 0; touched && i < snapshot->description.content_count; i++) {
        struct content *content = &snapshot->description.contents[i];
        const json_t *use = json_array_get(touched, content->arg);
        size_t bytes = (size_t)json_get_int(use, "bytes");
        snapshot->copies[i].is_untouched = !json_get_bool(use, "is_touched");
        snapshot->copies[i].is_read_only = !json_get_bool(use, "is_written");
        if (may_cut && bytes && bytes < content->size && !content->region[0]) {
            content->size = bytes;
            snapshot->capture.is_cut = true;
            json_object_set_new(json_array_get(snapshot->description.args, content->arg), "buffer",
                                json_integer((json_int_t)bytes));
        }
    }
}

/* Until the outputs are known, it takes room for all that may change. */
static void measure(struct snapshot *snapshot)
{
    struct ledger_capture *capture = &snapshot->capture;
    capture->input_bytes = capture->bytes = 0;
    for (size_t i = 0; i < snapshot->description.content_count; i++) {
        size_t size = snapshot->copies[i].is_untouched ? 0 : snapshot->description.contents[i].size;
        capture->input_bytes += size;
        capture->bytes += snapshot->copies[i].is_read_only ? size : 2 * size;
    }
}

static bool check_size(struct snapshot *snapshot, struct error *err)
{
    const struct ledger_capture *capture = &snapshot->capture;
    struct rlimit files = {RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &files);
    measure(snapshot);
    /* Passing that limit raises a signal. */
    if (files.rlim_cur != RLIM_INFINITY && capture->input_bytes + SOURCE_MAX_BYTES > files.rlim_cur)
        return FAIL(err, ERR_LIMIT,
                    "the limit on the size of files is too low to capture it: raise `ulimit -f`");
    snapshot->is_hopeless = true;
    if (capture->input_bytes > MIN(ledger->most_bytes, (uint64_t)WORTH_ASKING_MIB << 20) &&
        ledger->takes_questions) {
        keep_only_touched(snapshot);
        measure(snapshot);
    }
    uint64_t mib = (capture->input_bytes + (1 << 20) - 1) >> 20;
    return capture->input_bytes <= ledger->most_bytes ||
           FAIL(err, ERR_LIMIT,
                "its buffers hold %.0f MiB, which is more than --max-capture: give --max-capture %" PRIu64,
                (double)capture->input_bytes / (1 << 20), mib);
}

static bool copy_inputs(void *argument, struct error *err)
{
    struct snapshot *snapshot = argument;
    struct description *description = &snapshot->description;
    const char *refusal = wait_refusal();
    if (refusal)
        return FAIL(err, ERR_FAILED, "no launch could be captured: %s", refusal);
    if (!describe_args(snapshot->launch->kernel, description, err)) {
        snapshot->sighting.class->is_refused = true;
        return false;
    }
    snapshot->folder = ledger_capture_folder(ledger_folder, snapshot->capture.serial);
    snapshot->copies = NEW_ARRAY(struct copy, description->content_count);
    if (!check_size(snapshot, err))
        return false;
    snapshot->has_overlaps = record_overlaps(snapshot->sighting.kernel, snapshot->launch->kernel);
    if (!wait_for_turn(snapshot->launch))
        return FAIL(err, ERR_TIMEOUT, "the commands before it did not end in time to capture it");
    snapshot->is_hopeless = false;
    sampling_note_copy(ledger, &snapshot->sighting, snapshot->capture.role, snapshot->capture.input_bytes);
    for (size_t i = 0; i < description->content_count; i++) {
        if (snapshot->copies[i].is_untouched)
            continue;
        snapshot->copies[i].bytes = mem_array(description->contents[i].size, 1);
        if (!read_copy(snapshot, i, err))
            return false;
    }
    return true;
}

/* Saves the copy as the argument's "fill" or "expect". */
static bool save_copy(struct snapshot *snapshot, size_t index, const char *key, struct error *err)
{
    const struct content *content = &snapshot->description.contents[index];
    AUTO(free) char *name = str_format("%zu.%s", content->arg, key);
    json_object_set_new(json_array_get(snapshot->description.args, content->arg), key, JSON("s", name));
    snapshot->capture.bytes += content->size;
    return save_file(snapshot, name, snapshot->copies[index].bytes, content->size, err);
}

/* Reads the content again, over its copy, and saves it if it has changed. */
static bool save_output(struct snapshot *snapshot, size_t index, struct error *err)
{
    const void *bytes = snapshot->copies[index].bytes;
    size_t size = snapshot->description.contents[index].size;
    struct hash before = hash_bytes(bytes, size);
    if (!read_copy(snapshot, index, err))
        return false;
    if (str_eq(hash_bytes(bytes, size).hex, before.hex))
        return true;
    snapshot->capture.is_idle = false;
    return save_copy(snapshot, index, "expect", err);
}

static bool save_all(void *argument, struct error *err)
{
    struct snapshot *snapshot = argument;
    /* A job's buffers are apart, so it need not give what overlapping ones gave. */
    bool has_outputs = snapshot->has_ended && !snapshot->has_overlaps;
    snapshot->capture.is_idle = has_outputs;
    snapshot->capture.bytes = 0;
    if (!make_folder(snapshot, err))
        return false;
    for (size_t i = 0; i < snapshot->description.content_count; i++) {
        const struct copy *copy = &snapshot->copies[i];
        if (copy->bytes && (!save_copy(snapshot, i, "fill", err) ||
                            (has_outputs && !copy->is_read_only && !save_output(snapshot, i, err))))
            return false;
    }
    return save_launch(snapshot, err);
}

/* `failure` may be NULL. */
static void finish(struct snapshot *snapshot, const char *failure)
{
    struct ledger_kernel *entry = snapshot->sighting.kernel;
    if (failure && (snapshot->is_hopeless || !entry->is_uncapturable))
        snprintf(entry->why_uncaptured, sizeof entry->why_uncaptured, "%s", failure);
    if (failure && snapshot->is_hopeless)
        snapshot->sighting.class->is_refused = entry->is_uncapturable = true;
    for (size_t i = 0; snapshot->copies && i < snapshot->description.content_count; i++)
        free(snapshot->copies[i].bytes);
    description_clear(&snapshot->description);
    free(snapshot->copies);
    free(snapshot->folder);
    free(snapshot);
}

struct snapshot *snapshot_begin(const struct sighting *sighting, enum role role, const struct launch *launch)
{
    struct snapshot *snapshot = malloc(sizeof *snapshot);
    if (!snapshot)
        return NULL;
    *snapshot = (struct snapshot){*sighting, launch};
    snapshot->capture = (struct ledger_capture){.role = role,
                                                .serial = ++ledger->last_serial,
                                                .class = (uint16_t)(sighting->class - ledger->classes),
                                                .sizes = range_code(&launch->range),
                                                .items = range_items(&launch->range),
                                                .divisors = range_divisors(&launch->range)};
    if (guarded(copy_inputs, snapshot) == CL_SUCCESS)
        return snapshot;
    finish(snapshot, hone_last_error());
    return NULL;
}

bool snapshot_await(struct snapshot *snapshot, cl_event event)
{
    cl_command_queue queue = snapshot->launch->queue;
    snapshot->has_ended =
        event ? wait_for_event(queue, event) : wait_for_turn(&(struct launch){.queue = queue});
    return snapshot->has_ended;
}

void snapshot_end(struct snapshot *snapshot, bool is_enqueued)
{
    if (!is_enqueued) {
        finish(snapshot, "the driver refused its launch");
        return;
    }
    struct ledger_capture *slot = sampling_reserve(ledger, ledger_folder, &snapshot->capture);
    bool is_saved = slot && guarded(save_all, snapshot) == CL_SUCCESS;
    if (slot)
        sampling_commit(ledger, ledger_folder, slot, is_saved ? &snapshot->capture : NULL);
    finish(snapshot, slot && !is_saved ? hone_last_error() : NULL);
}
