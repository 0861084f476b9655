#include "common/target/host.h"

#include "common/base/file.h"

#include <dirent.h>

enum { CLASS_DISPLAY = 0x03, CLASS_ACCELERATOR = 0x12 };

/* A server's or a virtual machine's own display adapter is of none of these makers. */
static const struct {
    unsigned long id;
    const char *name, *advice;
} makers[] = {
    {0x10de, "NVIDIA",
     "see that /etc/OpenCL/vendors has nvidia.icd, and that /dev/nvidia0 exists and is open"},
    {0x1002, "AMD", "install ROCm's or Mesa's OpenCL driver, and see that /dev/kfd and /dev/dri are open"},
    {0x8086, "Intel", "install intel-opencl-icd, and see that /dev/dri is open"},
};

static unsigned long read_number(const char *folder, const char *device, const char *name)
{
    AUTO(free) char *path = str_format("%s/%s/%s", folder, device, name);
    AUTO_BUF text = {0};
    struct error ignored;
    return file_read(path, 1 << 16, &text, &ignored) ? strtoul(buf_text(&text), NULL, 16) : 0;
}

char *host_missing_gpu(const char *pci_folder, const struct target *devices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (devices[i].is_gpu)
            return NULL;
    size_t found = COUNT(makers);
    DIR *dir = opendir(pci_folder);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        unsigned long class = read_number(pci_folder, entry->d_name, "class") >> 16;
        for (size_t i = 0; (class == CLASS_DISPLAY || class == CLASS_ACCELERATOR) && i < found; i++)
            if (read_number(pci_folder, entry->d_name, "vendor") == makers[i].id)
                found = i;
    }
    if (dir)
        closedir(dir);
    if (found == COUNT(makers))
        return NULL;
    return str_format("this host has an %s GPU that OpenCL does not show: %s to the daemon's user",
                      makers[found].name, makers[found].advice);
}
