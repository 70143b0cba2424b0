/* Controls about the system as a whole. */
#include "control.h"

#include <stdio.h>

enum {
    ID_LIST_SIZE = 32
};

static u32 build_version(struct call c)
{
    struct {
        u32 size;
        char *strings[3];
    } *p = c.params;
    for (size_t i = 0; i < COUNT(p->strings); i++)
        if (p->strings[i])
            snprintf(p->strings[i], p->size, "%s", driver_version());
    if (!p->strings[0])
        p->size = 64;
    return RM_OK;
}

static u32 build_version_v2(struct call c)
{
    snprintf(c.params, c.size, "%s", driver_version());
    return RM_OK;
}

/* Lists the ids of the GPUs. The longer form is followed by a list of excluded ids, which is empty. */
static u32 gpu_ids(struct call c)
{
    for (u32 i = 0; i < 2 * ID_LIST_SIZE && i < c.size / 4; i++)
        c.words[i] = i < gpu_count ? gpus[i].id : (u32)NO_ID;
    return RM_OK;
}

static u32 active_devices(struct call c)
{
    struct {
        u32 count;
        struct active {
            u32 id, gpu_instance, compute_instance;
        } list[];
    } *p = c.params;
    for (p->count = 0; p->count < gpu_count; p->count++)
        p->list[p->count] = (struct active){gpus[p->count].id, NO_ID, NO_ID};
    return RM_OK;
}

/* Both forms of this control have the same first and last fields. */
static u32 id_info(struct call c)
{
    struct {
        u32 id, flags, device, subdevice;
    } *head = c.params;
    struct {
        u32 board, instance, numa_node;
    } *tail = (void *)((u8 *)c.params + c.size - sizeof *tail);
    struct gpu *gpu = gpu_by_id(head->id);
    if (!gpu)
        return RM_INVALID_ARGUMENT;
    head->flags = head->subdevice = 0;
    head->device = tail->instance = gpu->index;
    tail->board = gpu->id;
    tail->numa_node = NO_ID;
    return RM_OK;
}

static u32 pci_location(struct call c)
{
    struct {
        u32 id, domain;
        u16 bus, slot;
    } *p = c.params;
    struct gpu *gpu = gpu_by_id(p->id);
    if (!gpu)
        return RM_INVALID_ARGUMENT;
    p->domain = p->slot = 0;
    p->bus = gpu->pci_bus;
    return RM_OK;
}

u32 address_space_of(const struct object *o)
{
    enum {
        SYSTEM = 1,
        VIDEO,
        REGISTERS
    };
    bool system = o->class == CLASS_SYSTEM_MEMORY || o->class == CLASS_SHARED_DATA;
    return system ? SYSTEM : o->class == CLASS_VIDEO_MEMORY ? VIDEO : REGISTERS;
}

static u32 address_space_type(struct call c)
{
    struct {
        u32 handle, flags, type;
    } *p = c.params;
    struct object *o = object_find(c.object->client, p->handle);
    if (!o || !o->memory)
        return RM_INVALID_OBJECT;
    p->type = address_space_of(o);
    return RM_OK;
}

const struct control system_controls[] = {
    {0x00000101, build_version},
    {0x0000013e, build_version_v2},
    {0x00000201, gpu_ids}, /* attached */
    {0x00000202, id_info},
    {0x00000205, id_info},
    {0x00000214, gpu_ids}, /* probed */
    {0x0000021b, pci_location},
    {0x00000288, active_devices},
    {0x00000d01, address_space_type},
    {0},
};
