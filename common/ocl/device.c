#include "common/ocl/ocl.h"

enum { MAX_PLATFORMS = 32, LONGEST_INFO = 4096 };

size_t ocl_list_devices(cl_device_id out[TARGET_MAX_DEVICES])
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    size_t count = 0;
    for (cl_uint i = 0; i < MIN(platform_count, MAX_PLATFORMS) && count < TARGET_MAX_DEVICES; i++) {
        cl_uint found = 0, room = TARGET_MAX_DEVICES - count;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, out + count, &found) == CL_SUCCESS)
            count += MIN(found, room);
    }
    return count;
}

static void keep_text(char field[TARGET_TEXT], const char *text)
{
    memcpy(field, text, strnlen(text, TARGET_TEXT - 1));
}

static cl_device_id whole_device(cl_device_id device)
{
    cl_device_id parent = NULL;
    clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof parent, &parent, NULL);
    return parent ? whole_device(parent) : device;
}

bool ocl_describe(cl_device_id device, struct target *out, struct error *err)
{
    device = whole_device(device);
    struct target target = {0};
    char vendor[LONGEST_INFO], name[LONGEST_INFO], version[LONGEST_INFO], driver[LONGEST_INFO];
    cl_platform_id platform;
    cl_device_type type;
    cl_uint units;
    size_t group, items[16] = {0};
    const struct {
        cl_device_info what;
        void *into;
        size_t size;
    } queries[] = {
        {CL_DEVICE_VENDOR, vendor, sizeof vendor},
        {CL_DEVICE_NAME, name, sizeof name},
        {CL_DEVICE_VERSION, version, sizeof version},
        {CL_DRIVER_VERSION, driver, sizeof driver},
        {CL_DEVICE_PLATFORM, &platform, sizeof platform},
        {CL_DEVICE_TYPE, &type, sizeof type},
        {CL_DEVICE_MAX_COMPUTE_UNITS, &units, sizeof units},
        {CL_DEVICE_MAX_WORK_GROUP_SIZE, &group, sizeof group},
        {CL_DEVICE_MAX_WORK_ITEM_SIZES, items, sizeof items},
        {CL_DEVICE_LOCAL_MEM_SIZE, &target.limits[LIMIT_LOCAL_MEM_SIZE], sizeof(cl_ulong)},
        {CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, &target.limits[LIMIT_MAX_CONSTANT_BUFFER_SIZE],
         sizeof(cl_ulong)},
        {CL_DEVICE_GLOBAL_MEM_SIZE, &target.limits[LIMIT_GLOBAL_MEM_SIZE], sizeof(cl_ulong)},
        {CL_DEVICE_MAX_MEM_ALLOC_SIZE, &target.limits[LIMIT_MAX_MEM_ALLOC_SIZE], sizeof(cl_ulong)},
    };
    for (size_t i = 0; i < COUNT(queries); i++)
        if (!ocl_check(clGetDeviceInfo(device, queries[i].what, queries[i].size, queries[i].into, NULL),
                       ERR_DEVICE, "clGetDeviceInfo", err))
            return false;
    char text[LONGEST_INFO];
    if (!ocl_check(clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof text, text, NULL), ERR_DEVICE,
                   "clGetPlatformInfo", err))
        return false;
    keep_text(target.platform_version, text);
    keep_text(target.vendor, vendor);
    keep_text(target.name, name);
    keep_text(target.device_version, version);
    keep_text(target.driver_version, driver);

    /* Oclgrind claims every type, and runs on the CPU. */
    target.is_cpu = type & CL_DEVICE_TYPE_CPU;
    target.is_gpu = (type & CL_DEVICE_TYPE_GPU) && !target.is_cpu;
    target.takes_spirv =
        clGetDeviceInfo(device, CL_DEVICE_IL_VERSION, sizeof text, text, NULL) == CL_SUCCESS &&
        strstr(text, "SPIR-V");
    target.limits[LIMIT_COMPUTE_UNITS] = units;
    target.limits[LIMIT_MAX_WORK_GROUP_SIZE] = group;
    for (size_t i = 0; i < 3; i++)
        target.limits[LIMIT_MAX_WORK_ITEM_SIZE_X + i] = items[i];
    target_seal(&target);
    *out = target;
    return true;
}

struct devices {
    size_t count;
    cl_device_id ids[TARGET_MAX_DEVICES];
    struct target targets[TARGET_MAX_DEVICES];
};

static bool find_devices(struct devices *out, struct error *err)
{
    out->count = ocl_list_devices(out->ids);
    for (size_t i = 0; i < out->count; i++)
        if (!ocl_describe(out->ids[i], &out->targets[i], err))
            return false;
    return true;
}

json_t *ocl_describe_all(struct error *err)
{
    struct devices devices;
    if (!find_devices(&devices, err))
        return NULL;
    json_t *list = json_array();
    for (size_t i = 0; i < devices.count; i++)
        json_array_append_new(list, target_to_json(&devices.targets[i]));
    return list;
}

bool ocl_choose_device(const char *selector, cl_device_id *id, struct target *target, struct error *err)
{
    struct devices devices;
    uint64_t selected;
    if (!find_devices(&devices, err) ||
        !targets_select(devices.targets, devices.count, selector, &selected, err))
        return false;
    *id = devices.ids[__builtin_ctzll(selected)];
    *target = devices.targets[__builtin_ctzll(selected)];
    return true;
}
