/* The fields of nvidia-smi --query-gpu. */
#pragma once

#include "simgpu/nvml/nvml.h"

struct field {
    const char *name, *other_name, *unit;
    enum nvml_status (*read)(const struct nvml_device *device, char value[NVML_TEXT_SIZE]); /* NULL if unsupported */
};

/* False if NVIDIA's nvidia-smi has no such field either. */
bool field_find(const char *name, struct field *field);

/* Returns `value`, or the text that stands for a missing answer. The field must be one that field_find accepts. */
const char *field_value(const char *name, const struct nvml_device *device, bool with_unit, char value[NVML_TEXT_SIZE]);
