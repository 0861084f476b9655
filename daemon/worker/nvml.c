#include "daemon/worker/nvml.h"

#include <CL/cl_ext.h>
#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>

#define LIBRARY "libnvidia-ml.so.1"

enum { NVML_SUCCESS = 0 };
enum { LONGEST_ID = 64 };

static struct {
    int (*init)(void);
    const char *(*error_string)(int status);
    int (*find_by_uuid)(const char *uuid, void **card);
    int (*find_by_address)(const char *address, void **card);
    int (*total_energy)(void *card, unsigned long long *millijoules);
    void *card;
} nvml;

static bool load_library(struct error *err)
{
    const struct {
        const char *name;
        void *pointer;
    } functions[] = {
        {"nvmlInit_v2", &nvml.init},
        {"nvmlErrorString", &nvml.error_string},
        {"nvmlDeviceGetHandleByUUID", &nvml.find_by_uuid},
        {"nvmlDeviceGetHandleByPciBusId_v2", &nvml.find_by_address},
        {"nvmlDeviceGetTotalEnergyConsumption", &nvml.total_energy},
    };
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library)
        return FAIL(err, ERR_DEVICE, "NVML, which comes with NVIDIA's driver, cannot be loaded: %s",
                    dlerror());
    for (size_t i = 0; i < COUNT(functions); i++) {
        void *function = dlsym(library, functions[i].name);
        if (!function)
            return FAIL(err, ERR_DEVICE, LIBRARY " is too old to have %s", functions[i].name);
        memcpy(functions[i].pointer, &function, sizeof function);
    }
    return true;
}

static bool check(int status, const char *call, struct error *err)
{
    return status == NVML_SUCCESS ||
           FAIL(err, ERR_DEVICE, "%s failed: %s (%d)", call, nvml.error_string(status), status);
}

/* These two write as NVML does, or leave `out` empty if the driver does not tell. */
static void write_uuid(cl_device_id device, char out[LONGEST_ID])
{
    cl_uchar bytes[CL_UUID_SIZE_KHR];
    if (clGetDeviceInfo(device, CL_DEVICE_UUID_KHR, sizeof bytes, bytes, NULL) != CL_SUCCESS)
        return;
    out += sprintf(out, "GPU");
    for (size_t i = 0; i < sizeof bytes; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        out += sprintf(out, "%s%02x", starts_group ? "-" : "", bytes[i]);
    }
}

static void write_address(cl_device_id device, char out[LONGEST_ID])
{
    cl_device_pci_bus_info_khr pci;
    if (clGetDeviceInfo(device, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof pci, &pci, NULL) == CL_SUCCESS)
        snprintf(out, LONGEST_ID, "%08X:%02X:%02X.%X", pci.pci_domain, pci.pci_bus, pci.pci_device,
                 pci.pci_function);
}

/* Never by index: OpenCL and NVML number a host's cards differently. */
static bool find_card(const char *uuid, const char *address, struct error *err)
{
    AUTO_BUF tried = {0};
    const struct {
        const char *id;
        int (*find)(const char *id, void **card);
    } ways[] = {{uuid, nvml.find_by_uuid}, {address, nvml.find_by_address}};
    for (size_t i = 0; i < COUNT(ways); i++) {
        if (!*ways[i].id)
            continue;
        int status = ways[i].find(ways[i].id, &nvml.card);
        if (status == NVML_SUCCESS)
            return true;
        buf_printf(&tried, "%s%s (%s)", tried.size ? " or " : "", ways[i].id, nvml.error_string(status));
    }
    return FAIL(err, ERR_DEVICE, "NVML knows no card as %s", buf_text(&tried));
}

bool nvml_open(cl_device_id device, struct error *err)
{
    char uuid[LONGEST_ID] = "", address[LONGEST_ID] = "";
    write_uuid(device, uuid);
    write_address(device, address);
    if (!*uuid && !*address)
        return FAIL(err, ERR_DEVICE, "its driver gives neither a UUID nor a PCI address to find one by");
    return load_library(err) && check(nvml.init(), "nvmlInit_v2", err) && find_card(uuid, address, err) &&
           nvml_read(&(uint64_t){0}, err);
}

bool nvml_read(uint64_t *millijoules, struct error *err)
{
    assert(nvml.card);
    unsigned long long total;
    if (!check(nvml.total_energy(nvml.card, &total), "nvmlDeviceGetTotalEnergyConsumption", err))
        return false;
    *millijoules = total;
    return true;
}
