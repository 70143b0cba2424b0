#include "simgpu/smi/query.h"

#include "base/util.h"

#include <stdio.h>
#include <string.h>

#define REPLY(status, ...) ((status) ? (status) : nvml_reply_text(value, NVML_TEXT_SIZE, __VA_ARGS__))

static enum nvml_status read_index(const struct nvml_device *device, char *value)
{
    unsigned index;
    enum nvml_status status = nvmlDeviceGetIndex(device, &index);
    return REPLY(status, "%u", index);
}

static enum nvml_status read_count(const struct nvml_device *device, char *value)
{
    (void)device;
    unsigned count;
    enum nvml_status status = nvmlDeviceGetCount(&count);
    return REPLY(status, "%u", count);
}

static enum nvml_status read_name(const struct nvml_device *device, char *value)
{
    return nvmlDeviceGetName(device, value, NVML_TEXT_SIZE);
}

static enum nvml_status read_uuid(const struct nvml_device *device, char *value)
{
    return nvmlDeviceGetUUID(device, value, NVML_TEXT_SIZE);
}

static enum nvml_status read_driver(const struct nvml_device *device, char *value)
{
    (void)device;
    return nvmlSystemGetDriverVersion(value, NVML_TEXT_SIZE);
}

static enum nvml_status read_capability(const struct nvml_device *device, char *value)
{
    int major, minor;
    enum nvml_status status = nvmlDeviceGetCudaComputeCapability(device, &major, &minor);
    return REPLY(status, "%d.%d", major, minor);
}

static enum nvml_status read_compute_mode(const struct nvml_device *device, char *value)
{
    (void)device;
    return nvml_reply_text(value, NVML_TEXT_SIZE, "Default");
}

#define PCI_FIELD(function, format, member)                                         \
    static enum nvml_status function(const struct nvml_device *device, char *value) \
    {                                                                               \
        struct nvml_pci pci;                                                        \
        enum nvml_status status = nvmlDeviceGetPciInfo_v3(device, &pci);            \
        return REPLY(status, format, pci.member);                                   \
    }

PCI_FIELD(read_bus_id, "%s", bus_id)
PCI_FIELD(read_domain, "0x%04X", domain)
PCI_FIELD(read_bus, "0x%02X", bus)
PCI_FIELD(read_slot, "0x%02X", device)
PCI_FIELD(read_device_id, "0x%08X", device_id)

#define MEMORY_FIELD(function, member)                                              \
    static enum nvml_status function(const struct nvml_device *device, char *value) \
    {                                                                               \
        struct nvml_memory memory;                                                  \
        enum nvml_status status = nvmlDeviceGetMemoryInfo(device, &memory);         \
        return REPLY(status, "%llu", memory.member >> 20);                          \
    }

MEMORY_FIELD(read_total, total)
MEMORY_FIELD(read_used, used)
MEMORY_FIELD(read_free, free)

static const struct field fields[] = {
    {"index", NULL, NULL, read_index},
    {"count", NULL, NULL, read_count},
    {"name", "gpu_name", NULL, read_name},
    {"uuid", "gpu_uuid", NULL, read_uuid},
    {"driver_version", NULL, NULL, read_driver},
    {"compute_cap", NULL, NULL, read_capability},
    {"compute_mode", NULL, NULL, read_compute_mode},
    {"pci.bus_id", "gpu_bus_id", NULL, read_bus_id},
    {"pci.domain", NULL, NULL, read_domain},
    {"pci.bus", NULL, NULL, read_bus},
    {"pci.device", NULL, NULL, read_slot},
    {"pci.device_id", NULL, NULL, read_device_id},
    {"memory.total", NULL, "MiB", read_total},
    {"memory.used", NULL, "MiB", read_used},
    {"memory.free", NULL, "MiB", read_free},
};

/* How the names of the other fields of NVIDIA's nvidia-smi begin. A name that fits none is a typing error. */
static const char *const unsupported_fields[] = {
    "accounting.",
    "addressing_mode",
    "c2c.",
    "clocks",
    "display_",
    "driver_model.",
    "ecc.",
    "encoder.",
    "enforced.",
    "fabric.",
    "fan.",
    "gom.",
    "gpu_",
    "gsp.",
    "inforom.",
    "memory.reserved",
    "mig.",
    "module.",
    "pci.",
    "pcie.",
    "persistence_mode",
    "platform.",
    "power",
    "protected_memory.",
    "pstate",
    "remapped_rows.",
    "reset_status.",
    "retired_pages.",
    "serial",
    "temperature.",
    "timestamp",
    "utilization.",
    "vbios_version",
    "vgpu_",
};

bool field_find(const char *name, struct field *field)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        *field = fields[i];
        if (same_string(name, field->name) || same_string(name, field->other_name))
            return true;
    }
    *field = (struct field){.name = name};
    for (size_t i = 0; i < COUNT_OF(unsupported_fields); i++)
        if (starts_with(name, unsupported_fields[i]))
            return true;
    return false;
}

const char *field_value(const char *name, const struct nvml_device *device, bool with_unit, char value[NVML_TEXT_SIZE])
{
    struct field field;
    enum nvml_status status = field_find(name, &field) && field.read ? field.read(device, value) : NVML_NOT_SUPPORTED;
    if (status != NVML_SUCCESS)
        snprintf(value, NVML_TEXT_SIZE, "[%s]", nvmlErrorString(status));
    else if (field.unit && with_unit)
        snprintf(value + strlen(value), NVML_TEXT_SIZE - strlen(value), " %s", field.unit);
    return value;
}
