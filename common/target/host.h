/* The GPUs that are plugged into this host, whether or not OpenCL shows them. */
#pragma once

#include "common/target/target.h"

#define PCI_FOLDER "/sys/bus/pci/devices"

/* If none of the devices is a GPU though the PCI bus has one, a sentence on that, which the caller frees;
 * otherwise NULL. */
char *host_missing_gpu(const char *pci_folder, const struct target *devices, size_t count);
