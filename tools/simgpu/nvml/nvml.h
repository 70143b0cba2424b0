/* NVML's interface, as far as the simulated library answers it. Numbers and layouts are those of NVIDIA's nvml.h. */
#pragma once

#include "simgpu/board.h"

#include <stddef.h>

#define NVML_API __attribute__((visibility("default"))) enum nvml_status

/* Exports an older or newer name for the same function. */
#define NVML_ALIAS(name, function) \
    extern __typeof__(function)(name) __attribute__((alias(#function), visibility("default")))

enum nvml_status {
    NVML_SUCCESS = 0,
    NVML_UNINITIALIZED = 1,
    NVML_INVALID_ARGUMENT = 2,
    NVML_NOT_SUPPORTED = 3,
    NVML_NOT_FOUND = 6,
    NVML_INSUFFICIENT_SIZE = 7,
    NVML_DRIVER_NOT_LOADED = 9,
    NVML_LIBRARY_NOT_FOUND = 12,
    NVML_VERSION_MISMATCH = 25,
};

enum {
    NVML_TEXT_SIZE = 96, /* fits every name and version */
};

struct nvml_device;

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_pci {
    char short_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
};

/* ---- for the parts of the library ---- */

bool nvml_is_started(void);

/* False if there is no such GPU. Call it only once the library is started. */
bool nvml_read_board(unsigned index, struct board *board);

__attribute__((format(printf, 3, 4))) enum nvml_status nvml_reply_text(char *out, unsigned size, const char *format,
                                                                       ...);

/* ---- for nvidia-smi ---- */

NVML_API nvmlInit(void);
__attribute__((visibility("default"))) const char *nvmlErrorString(enum nvml_status status);
NVML_API nvmlSystemGetDriverVersion(char *version, unsigned size);
NVML_API nvmlSystemGetCudaDriverVersion(int *version);
NVML_API nvmlDeviceGetCount(unsigned *count);
NVML_API nvmlDeviceGetHandleByIndex(unsigned index, const struct nvml_device **device);
NVML_API nvmlDeviceGetHandleByUUID(const char *uuid, const struct nvml_device **device);
NVML_API nvmlDeviceGetHandleByPciBusId(const char *bus_id, const struct nvml_device **device);
NVML_API nvmlDeviceGetIndex(const struct nvml_device *device, unsigned *index);
NVML_API nvmlDeviceGetName(const struct nvml_device *device, char *name, unsigned size);
NVML_API nvmlDeviceGetUUID(const struct nvml_device *device, char *uuid, unsigned size);
NVML_API nvmlDeviceGetCudaComputeCapability(const struct nvml_device *device, int *major, int *minor);
NVML_API nvmlDeviceGetMemoryInfo(const struct nvml_device *device, struct nvml_memory *memory);
NVML_API nvmlDeviceGetPciInfo_v3(const struct nvml_device *device, struct nvml_pci *pci);
