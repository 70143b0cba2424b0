/* What NVML knows of each simulated GPU: the same facts that simgpu gives libcuda. */
#include "base/util.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"
#include "simgpu/nvml/nvml.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A handle is the address of one of these. */
static const struct nvml_device {
    char unused;
} handles[MAX_GPUS];

/* Checks what every query checks: that the library is started, the handle, and the place for the answer. */
static enum nvml_status begin_query(const struct nvml_device *device, const void *answer, struct board *board)
{
    if (!nvml_is_started())
        return NVML_UNINITIALIZED;
    uintptr_t index = ((uintptr_t)device - (uintptr_t)handles) / sizeof *handles;
    return answer && index < MAX_GPUS && nvml_read_board(index, board) ? NVML_SUCCESS : NVML_INVALID_ARGUMENT;
}

/* Declares `board`, or returns the error. */
#define QUERY(device, answer)                                      \
    struct board board;                                            \
    enum nvml_status status = begin_query(device, answer, &board); \
    if (status != NVML_SUCCESS)                                    \
    return status

/* ---- finding a GPU ---- */

NVML_API nvmlDeviceGetCount(unsigned *count)
{
    if (!nvml_is_started() || !count)
        return nvml_is_started() ? NVML_INVALID_ARGUMENT : NVML_UNINITIALIZED;
    struct board board;
    for (*count = 0; nvml_read_board(*count, &board);)
        ++*count;
    return NVML_SUCCESS;
}
NVML_ALIAS(nvmlDeviceGetCount_v2, nvmlDeviceGetCount);

NVML_API nvmlDeviceGetHandleByIndex(unsigned index, const struct nvml_device **device)
{
    QUERY(index < MAX_GPUS ? &handles[index] : NULL, device);
    *device = &handles[index];
    return NVML_SUCCESS;
}
NVML_ALIAS(nvmlDeviceGetHandleByIndex_v2, nvmlDeviceGetHandleByIndex);

static enum nvml_status find_device(bool (*matches)(const struct board *, const char *), const char *key,
                                    const struct nvml_device **device)
{
    if (!nvml_is_started() || !key || !device)
        return nvml_is_started() ? NVML_INVALID_ARGUMENT : NVML_UNINITIALIZED;
    struct board board;
    for (unsigned index = 0; nvml_read_board(index, &board); index++)
        if (matches(&board, key))
            return nvmlDeviceGetHandleByIndex(index, device);
    return NVML_NOT_FOUND;
}

static const char *uuid_text(const struct board *board, char text[NVML_TEXT_SIZE])
{
    char *end = text + sprintf(text, "GPU");
    for (int i = 0; i < UUID_SIZE; i++)
        end += sprintf(end, "%s%02x", i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", board->uuid[i]);
    return text;
}

/* PyTorch prints a UUID without its "GPU-". */
static bool has_uuid(const struct board *board, const char *uuid)
{
    char text[NVML_TEXT_SIZE];
    return !strcasecmp(uuid, uuid_text(board, text)) || !strcasecmp(uuid, text + strlen("GPU-"));
}

NVML_API nvmlDeviceGetHandleByUUID(const char *uuid, const struct nvml_device **device)
{
    return find_device(has_uuid, uuid, device);
}

/* Reads [DOMAIN:]BUS:DEVICE[.FUNCTION], in which only the bus is not zero. */
static bool has_bus_id(const struct board *board, const char *bus_id)
{
    char *rest;
    unsigned long bus = strtoul(bus_id, &rest, 16);
    if (bus == 0 && *rest == ':')
        bus = strtoul(rest + 1, &rest, 16);
    return bus == board->pci_bus && *rest == ':' && rest[1 + strspn(rest + 1, "0.")] == '\0';
}

NVML_API nvmlDeviceGetHandleByPciBusId(const char *bus_id, const struct nvml_device **device)
{
    return find_device(has_bus_id, bus_id, device);
}
NVML_ALIAS(nvmlDeviceGetHandleByPciBusId_v2, nvmlDeviceGetHandleByPciBusId);

/* ---- its identity ---- */

NVML_API nvmlDeviceGetIndex(const struct nvml_device *device, unsigned *index)
{
    QUERY(device, index);
    *index = device - handles;
    return NVML_SUCCESS;
}
NVML_ALIAS(nvmlDeviceGetMinorNumber, nvmlDeviceGetIndex);

NVML_API nvmlDeviceGetName(const struct nvml_device *device, char *name, unsigned size)
{
    QUERY(device, name);
    return nvml_reply_text(name, size, "%s", board.name);
}

NVML_API nvmlDeviceGetUUID(const struct nvml_device *device, char *uuid, unsigned size)
{
    QUERY(device, uuid);
    char text[NVML_TEXT_SIZE];
    return nvml_reply_text(uuid, size, "%s", uuid_text(&board, text));
}

/* Thor's capability depends on the driver. */
NVML_API nvmlDeviceGetCudaComputeCapability(const struct nvml_device *device, int *major, int *minor)
{
    QUERY(device, major ? minor : NULL);
    int cuda;
    unsigned sm = board.sm;
    if (sm_under_cuda(sm, 0) != sm && nvmlSystemGetCudaDriverVersion(&cuda) == NVML_SUCCESS)
        sm = sm_under_cuda(sm, cuda_of_driver_api(cuda));
    *major = (int)sm / 10;
    *minor = (int)sm % 10;
    return NVML_SUCCESS;
}

NVML_API nvmlDeviceGetArchitecture(const struct nvml_device *device, unsigned *architecture)
{
    enum {
        KEPLER = 2 /* each later generation has the next number */
    };
    static const unsigned first_sm[] = {30, 50, 60, 70, 75, 80, 89, 90, 100};
    QUERY(device, architecture);
    for (unsigned i = 0; i < COUNT_OF(first_sm) && first_sm[i] <= board.sm; i++)
        *architecture = KEPLER + i;
    return NVML_SUCCESS;
}

/* The older forms of the answer end before `bus_id`. */
NVML_API nvmlDeviceGetPciInfo(const struct nvml_device *device, struct nvml_pci *pci)
{
    QUERY(device, pci);
    pci->domain = pci->device = 0;
    pci->bus = board.pci_bus;
    pci->device_id = pci->subsystem_id = board.pci_device << 16 | PCI_VENDOR_NVIDIA;
    return nvml_reply_text(pci->short_bus_id, sizeof pci->short_bus_id, "0000:%02X:00.0", board.pci_bus);
}
NVML_ALIAS(nvmlDeviceGetPciInfo_v2, nvmlDeviceGetPciInfo);

NVML_API nvmlDeviceGetPciInfo_v3(const struct nvml_device *device, struct nvml_pci *pci)
{
    enum nvml_status status = nvmlDeviceGetPciInfo(device, pci);
    return status ? status : nvml_reply_text(pci->bus_id, sizeof pci->bus_id, "00000000:%02X:00.0", pci->bus);
}

/* ---- its state ---- */

NVML_API nvmlDeviceGetMemoryInfo(const struct nvml_device *device, struct nvml_memory *memory)
{
    QUERY(device, memory);
    *memory = (struct nvml_memory){board.memory_size, board.memory_size - board.memory_used, board.memory_used};
    return NVML_SUCCESS;
}

struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

NVML_API nvmlDeviceGetMemoryInfo_v2(const struct nvml_device *device, struct nvml_memory_v2 *memory)
{
    QUERY(device, memory);
    if (memory->version != (2 << 24 | sizeof *memory))
        return NVML_VERSION_MISMATCH;
    *memory = (struct nvml_memory_v2){memory->version, board.memory_size, 0, board.memory_size - board.memory_used,
                                      board.memory_used};
    return NVML_SUCCESS;
}

#define CONSTANT_ANSWER(function, value)                                  \
    NVML_API function(const struct nvml_device *device, unsigned *answer) \
    {                                                                     \
        QUERY(device, answer);                                            \
        *answer = value;                                                  \
        return NVML_SUCCESS;                                              \
    }

CONSTANT_ANSWER(nvmlDeviceGetComputeMode, 0) /* the default mode */
CONSTANT_ANSWER(nvmlDeviceIsMigDeviceHandle, false)
CONSTANT_ANSWER(nvmlDeviceGetCurrPcieLinkGeneration, PCIE_GENERATION)
CONSTANT_ANSWER(nvmlDeviceGetMaxPcieLinkGeneration, PCIE_GENERATION)
CONSTANT_ANSWER(nvmlDeviceGetCurrPcieLinkWidth, PCIE_LANES)
CONSTANT_ANSWER(nvmlDeviceGetMaxPcieLinkWidth, PCIE_LANES)

/* No simulated GPU can reach another's memory. NCCL needs that as an answer, and ends at an error. */
NVML_API nvmlDeviceGetP2PStatus(const struct nvml_device *device, const struct nvml_device *peer, unsigned capability,
                                unsigned *support)
{
    enum {
        P2P_NOT_SUPPORTED = 5
    };
    (void)capability;
    QUERY(device, support);
    *support = P2P_NOT_SUPPORTED;
    return begin_query(peer, support, &board);
}

struct nvml_field {
    unsigned id, scope;
    long long time, latency;
    unsigned type, status;
    unsigned long long value;
};

/* The call succeeds, and each field has its own status. */
NVML_API nvmlDeviceGetFieldValues(const struct nvml_device *device, int count, struct nvml_field *fields)
{
    QUERY(device, fields);
    for (int i = 0; i < count; i++)
        fields[i] = (struct nvml_field){.id = fields[i].id, .scope = fields[i].scope, .status = NVML_NOT_SUPPORTED};
    return NVML_SUCCESS;
}
