/* Builds one program, and reports what the driver knows of it. */
#include "daemon/worker/worker.h"

#include "common/base/clock.h"
#include "common/source/headers.h"

#include <ctype.h>

#define HEADER_FOLDER "include"

static const char *include_option = "";

bool builder_take_headers(const json_t *headers, struct error *err)
{
    if (json_object_size(headers))
        include_option = " -I " HEADER_FOLDER;
    return headers_write(headers, HEADER_FOLDER, err);
}

static json_t *inspect(const struct device *device, cl_program program, const char *name, struct error *err)
{
    AUTO(clReleaseKernel) cl_kernel kernel = ocl_kernel(program, name, err);
    json_t *args = kernel ? ocl_kernel_args(kernel, err) : NULL;
    if (!args)
        return NULL;
    AUTO(free) char *kernels = ocl_kernel_names(program);
    struct range range = {0};
    ocl_require_local(kernel, device->id, &range);
    return JSON("{s:s, s:o, s:b}", "kernels", kernels, "args", args, "requires_local", range.local[0] != 0);
}

/* The number that stands before the last `label` in the kernel's part of NVIDIA's -cl-nv-verbose log. */
static void note_figure(json_t *resources, const char *key, const char *log, const char *label)
{
    const char *at = strstr(log, label), *digits = at;
    while (digits && digits > log && isdigit((unsigned char)digits[-1]))
        digits--;
    if (digits != at)
        json_object_set_new(resources, key, json_integer(strtoll(digits, NULL, 10)));
}

static json_t *describe_resources(const struct device *device, cl_program program, cl_kernel kernel,
                                  const char *name)
{
    cl_ulong local = 0;
    clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local, &local, NULL);
    json_t *resources = JSON("{s:I}", "local_bytes", (json_int_t)local);
    AUTO(free) char *log = ocl_build_log(program, device->id);
    AUTO(free) char *heading = str_format("entry function '%s'", name);
    const char *part = strstr(log, heading);
    if (part) {
        note_figure(resources, "registers", part, " registers");
        note_figure(resources, "spill_bytes", part, " bytes spill stores");
    }
    return resources;
}

/* Equal for binaries that hold the same code. PoCL's start with bitcode that names a temporary file. */
static struct hash digest(const struct buf *binary)
{
    const char *code =
        str_starts(binary->data, "poclbin") ? memmem(binary->data, binary->size, "\177ELF", 4) : NULL;
    code = code ? code : binary->data;
    return hash_bytes(code, binary->data + binary->size - code);
}

/* A required work-group size need not show in the code, and a job that leaves the size open runs at it. */
static struct hash digest_with_group(struct hash code, cl_kernel kernel, const struct device *device)
{
    struct range range = {0};
    ocl_require_local(kernel, device->id, &range);
    struct hash parts[] = {code, hash_bytes(range.local, sizeof range.local)};
    return range.local[0] ? hash_bytes(parts, sizeof parts) : code;
}

static bool take_binary(cl_program program, struct buf *out, struct error *err)
{
    size_t size = 0;
    cl_int status = clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    char *room = buf_reserve(out, size);
    if (status == CL_SUCCESS)
        status = size ? clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof room, &room, NULL)
                      : CL_INVALID_BINARY;
    buf_commit(out, status == CL_SUCCESS ? size : 0);
    return ocl_check(status, ERR_BUILD, "reading the program's binary", err);
}

json_t *builder_build(struct device *device, const struct message *request, struct buf *attached,
                      struct error *err)
{
    const char *name = json_get_text(request->json, "kernel");
    bool inspecting = json_get_bool(request->json, "inspect");
    bool is_nvidia = target_is_nvidia(&device->target);
    AUTO(free) char *options = str_format("%s%s%s", json_get_text(request->json, "options"), include_option,
                                          inspecting  ? " -cl-kernel-arg-info"
                                          : is_nvidia ? " -cl-nv-verbose"
                                                      : "");
    struct ocl_source source = {buf_text(&request->attached), .options = options,
                                .constants = json_object_get(request->json, "constants")};
    if (source.constants) {
        source.module = request->attached.data;
        source.module_size = request->attached.size;
    }
    AUTO(clReleaseProgram) cl_program program = ocl_build(device->context, device->id, &source, err);
    /* NVIDIA's assembler refuses some sound programs under -cl-kernel-arg-info. The job's word must
     * then do. */
    if (!program && inspecting) {
        *strrchr(options, ' ') = '\0';
        program = ocl_build(device->context, device->id, &source, err);
    }
    if (!program)
        return NULL;
    if (inspecting)
        return inspect(device, program, name, err);

    AUTO(clReleaseKernel) cl_kernel kernel = ocl_kernel(program, name, err);
    if (!kernel || !take_binary(program, attached, err))
        return NULL;
    struct hash code = digest_with_group(digest(attached), kernel, device);
    return JSON("{s:s, s:s, s:o}", "digest", code.hex, "options", options, "resources",
                describe_resources(device, program, kernel, name));
}

cl_program worker_load(const struct device *device, const struct message *request, struct error *err)
{
    struct ocl_source source = {.binary = request->attached.data,
                                .binary_size = request->attached.size,
                                .options = json_get_text(request->json, "options")};
    return ocl_build(device->context, device->id, &source, err);
}

json_t *builder_time_load(struct device *device, const struct message *request, struct buf *attached,
                          struct error *err)
{
    (void)attached;
    double start = clock_now();
    AUTO(clReleaseProgram) cl_program program = worker_load(device, request, err);
    return program ? JSON("{s:f}", "load_ms", 1e3 * (clock_now() - start)) : NULL;
}
