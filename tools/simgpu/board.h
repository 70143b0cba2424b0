/* What simgpu tells the simulated NVML about a GPU. */
#pragma once

#include "models.h"

#include <stdbool.h>

enum {
    UUID_SIZE = 16,
    PCI_VENDOR_NVIDIA = 0x10de,
    PCIE_GENERATION = 3,
    PCIE_LANES = 16,
};

struct board {
    char name[GPU_NAME_SIZE];
    uint8_t uuid[UUID_SIZE];
    uint32_t sm, pci_bus, pci_device;
    uint64_t memory_size, memory_used; /* by this process, since each process has its own GPUs */
};

/* False if there is no GPU with that index. libsimgpu.so exports it. */
bool simgpu_describe_board(unsigned index, struct board *board);
