/* Controls that report a GPU's identity and hardware units. */
#include "control.h"

#include <stdio.h>
#include <string.h>

/* ---- a GPU's identity ---- */

static u32 architecture(struct call c)
{
    enum {
        REVISION_A1 = 0xa1
    };
    c.words[0] = c.gpu->model->architecture;
    c.words[1] = c.gpu->model->implementation;
    c.words[2] = REVISION_A1;
    return RM_OK;
}

static u32 name(struct call c)
{
    snprintf((char *)&c.words[1], GPU_NAME_SIZE, "%s", c.gpu->name);
    return RM_OK;
}

static u32 short_name(struct call c)
{
    sprintf(c.params, "SIM%X", c.gpu->model->architecture | c.gpu->model->implementation);
    return RM_OK;
}

static u32 uuid(struct call c)
{
    enum {
        BINARY = 2
    };
    struct {
        u32 index, flags, length;
        u8 data[256];
    } *p = c.params;
    if (!(p->flags & BINARY))
        return RM_NOT_SUPPORTED;
    memcpy(p->data, c.gpu->uuid, p->length = UUID_SIZE);
    return RM_OK;
}

static u32 pci_ids(struct call c)
{
    struct {
        u32 device, subsystem, revision, extended;
    } *p = c.params;
    p->extended = c.gpu->model->pci_device;
    p->device = p->subsystem = p->extended << 16 | PCI_VENDOR_NVIDIA;
    return RM_OK;
}

static u32 class_list(struct call c)
{
    static const u16 common[] = {
        CLASS_SYSTEM_MEMORY, CLASS_VIDEO_MEMORY, CLASS_PINNED_MEMORY,  CLASS_EVENT,
        CLASS_DEVICE,        CLASS_SUBDEVICE,    CLASS_VIRTUAL_MEMORY, CLASS_DEBUGGER,
        CLASS_CONTEXT_SHARE, CLASS_VA_SPACE,     CLASS_CHANNEL_GROUP,
    };
    u32 count = 0, list[64];
    for (size_t i = 0; i < COUNT(common); i++)
        list[count++] = common[i];
    return reply_with_list(c, list, count + gpu_classes(c.gpu, list + count));
}

static u32 engine_list(struct call c)
{
    u32 list[2 + COPY_ENGINES] = {ENGINE_GRAPHICS, ENGINE_SOFTWARE};
    for (u32 i = 0; i < COPY_ENGINES; i++)
        list[2 + i] = ENGINE_COPY0 + i;
    return reply_with_list(c, list, COUNT(list));
}

/* ---- lists of (index, value) pairs ---- */

static u32 tpc_count(const struct gpu *gpu)
{
    return gpu->gpcs * gpu->tpcs_per_gpc;
}
static u32 sm_count(const struct gpu *gpu)
{
    return tpc_count(gpu) * gpu->model->sms_per_tpc;
}

static u32 graphics_value(const struct gpu *gpu, u32 index)
{
    switch (index) {
    case 0x07: /* shader pipes */
    case 0x14: /* GPCs in the design */
        return gpu->gpcs;
    case 0x08: /* thread stack scaling */
        return sm_count(gpu);
    case 0x09: /* shader sub-pipes */
        return tpc_count(gpu);
    case 0x0a: /* register banks per SM */
        return 4;
    case 0x0b: /* registers per bank */
        return 512;
    case 0x0d: /* warps per SM */
        return gpu->model->warps_per_sm;
    case 0x0e: /* threads per warp */
    case 0x11: /* video request size */
    case 0x12: /* host request size */
        return 32;
    case 0x13: /* cores per SM */
        return gpu->model->cores_per_sm;
    case 0x15: /* memory partitions */
        return 4;
    case 0x17: /* TPCs per GPC */
    case 0x2a: /* the same, family-wide */
        return gpu->tpcs_per_gpc;
    case 0x1a: /* time slicing */
        return 1;
    case 0x1d: /* cores */
        return sm_count(gpu) * gpu->model->cores_per_sm;
    case 0x20: /* SMs per TPC */
        return gpu->model->sms_per_tpc;
    case 0x2c: /* subcontexts */
    case 0x2e: /* subcontexts per engine */
        return gpu->model->classes.usermode ? 64 : 2;
    case 0x2d: /* legacy subcontexts */
        return 2;
    }
    return 0;
}

static u32 memory_value(const struct gpu *gpu, u32 index)
{
    switch (index) {
    case 0x04: /* partitions */
    case 0x19: /* FBPs */
    case 0x22: /* L2 caches */
        return 4;
    case 0x05: /* BAR1 size */
    case 0x1d: /* BAR1 free */
        return 256 * MIB / KIB;
    case 0x07: /* RAM size */
    case 0x08: /* total RAM size */
    case 0x09: /* heap size */
    case 0x20: /* usable RAM size */
        return gpu->memory_size / KIB;
    case 0x0b: /* bus width */
        return 256;
    case 0x16: /* heap free */
        return (gpu->memory_size - gpu->memory_used) / KIB;
    case 0x1b: /* L2 size */
        return 4 * MIB;
    case 0x23: /* L2 slices */
        return 16;
    case 0x3b: /* NUMA node */
        return NO_ID;
    }
    return 0;
}

static u32 bus_value(const struct gpu *gpu, u32 index)
{
    enum {
        PCI_EXPRESS = 3
    };
    switch (index) {
    case 0x00: /* bus type */
        return PCI_EXPRESS;
    case 0x03: /* link capabilities */
        return PCIE_LANES << 4 | PCIE_GENERATION;
    case 0x0f: /* bus number */
        return gpu->pci_bus;
    }
    return 0;
}

static u32 gpu_value(const struct gpu *gpu, u32 index)
{
    enum {
        REACHES_SYSTEM_MEMORY = 0x1f
    };
    (void)gpu;
    return index == REACHES_SYSTEM_MEMORY;
}

static u32 fill_pairs(struct call c, u32 (*value)(const struct gpu *, u32))
{
    u32 *pair = list_of(c);
    for (u32 i = 0; i < c.words[0]; i++, pair += 2)
        pair[1] = value(c.gpu, pair[0]);
    return RM_OK;
}

static u32 graphics_info(struct call c)
{
    return fill_pairs(c, graphics_value);
}
static u32 memory_info(struct call c)
{
    return fill_pairs(c, memory_value);
}
static u32 bus_info(struct call c)
{
    return fill_pairs(c, bus_value);
}
static u32 gpu_info(struct call c)
{
    return fill_pairs(c, gpu_value);
}

/* ---- the layout of the chip: GPCs hold TPCs, which hold SMs ---- */

enum {
    ROUTE_WORDS = 4
}; /* a MIG routing block that starts these parameter blocks; unused */

static u32 gpc_mask(struct call c)
{
    c.words[ROUTE_WORDS] = (1u << c.gpu->gpcs) - 1;
    return RM_OK;
}

static u32 tpc_mask(struct call c)
{
    c.words[ROUTE_WORDS + 1] = c.words[ROUTE_WORDS] < c.gpu->gpcs ? (1u << c.gpu->tpcs_per_gpc) - 1 : 0;
    return RM_OK;
}

static u32 sm_order(struct call c)
{
    enum {
        SLOTS = 512,
        GPC = 0,
        LOCAL_TPC,
        LOCAL_SM,
        GLOBAL_TPC,
        VIRTUAL_GPC,
        VIRTUAL_TPC = 8
    };
    u32 fields = c.size / sizeof(u16) / SLOTS;
    u16 *table = memset(c.params, 0, SLOTS * fields * sizeof(u16));
    for (u32 sm = 0; sm < sm_count(c.gpu); sm++) {
        u16 *row = table + sm * fields;
        row[GLOBAL_TPC] = sm / c.gpu->model->sms_per_tpc;
        row[LOCAL_SM] = sm % c.gpu->model->sms_per_tpc;
        row[GPC] = row[VIRTUAL_GPC] = row[GLOBAL_TPC] % c.gpu->gpcs;
        row[LOCAL_TPC] = row[GLOBAL_TPC] / c.gpu->gpcs;
        if (fields > VIRTUAL_TPC)
            row[VIRTUAL_TPC] = row[LOCAL_TPC];
    }
    table[SLOTS * fields] = sm_count(c.gpu);
    table[SLOTS * fields + 1] = tpc_count(c.gpu);
    return RM_OK;
}

/* ---- the rest ---- */

static u32 subdevice_count(struct call c)
{
    c.words[0] = 1;
    return RM_OK;
}

static u32 ecc_status(struct call c)
{
    (void)c;
    return RM_NOT_SUPPORTED;
}

const struct control gpu_controls[] = {
    {0x00800201, class_list},
    {0x00800280, subdevice_count},
    {0x00800292, class_list},
    {0x20800101, gpu_info},
    {0x20800102, gpu_info},
    {0x20800110, name},
    {0x20800111, short_name},
    {0x20800123, engine_list},
    {0x2080012f, ecc_status},
    {0x2080014a, uuid},
    {0x20800170, engine_list},
    {0x20801201, graphics_info},
    {0x2080121b, sm_order},
    {0x20801228, graphics_info},
    {0x2080122a, gpc_mask},
    {0x2080122b, tpc_mask},
    {0x20801301, memory_info},
    {0x20801303, memory_info},
    {0x20801701, architecture},
    {0x20801801, pci_ids},
    {0x20801802, bus_info},
    {0x20801823, bus_info},
    {0},
};
