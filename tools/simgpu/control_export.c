/* Controls that pass memory to another process in a descriptor, as cuMemExportToShareableHandle does for NCCL.
 *
 * The descriptor becomes the exporter's memfd, opened anew. Its file position is that of a manifest, which lists the
 * exported objects. So it can be sent over a socket, and stays valid after the exporter has ended. */
#include "control.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    METADATA_SIZE = 64,
    MOST_OBJECTS = 128,
};

struct manifest {
    char signature[8];
    u32 gpu;
    u16 capacity;
    u8 metadata[METADATA_SIZE];
    struct {
        u64 backing, size; /* the size is 0 for an empty place */
        u32 class;
    } objects[MOST_OBJECTS];
};

static const char signature[8] = "simgpu1";

/* Returns the manifest's position; or -1 if the descriptor holds no manifest. */
static off_t read_manifest(int fd, struct manifest *manifest)
{
    off_t position = lseek(fd, 0, SEEK_CUR);
    bool found = position >= 0 && pread(fd, manifest, sizeof *manifest, position) == sizeof *manifest &&
                 !memcmp(manifest->signature, signature, sizeof signature);
    return found ? position : -1;
}

/* Replaces the descriptor, and returns the position for its manifest; or -1. */
static off_t begin_export(int fd)
{
    struct memory *page = file_of(fd) ? memory_new(NULL, sizeof(struct manifest)) : NULL;
    if (!page)
        return -1;
    page->shared = true;
    off_t position = page->backing;
    int reopened = memory_reopen(page);
    memory_drop(page);
    if (reopened < 0)
        return -1;
    bool replaced = lseek(reopened, position, SEEK_SET) == position && dup3(reopened, fd, O_CLOEXEC) == fd;
    syscall(SYS_close, reopened);
    return replaced ? position : -1;
}

struct export_request {
    int fd;
    u32 device;
    u16 capacity;
    u8 metadata[METADATA_SIZE];
    u32 handles[512];
    u16 count, first;
};

static u32 export_handles(u32 client, const struct export_request *p)
{
    struct object *device = object_find(client, p->device);
    if (!device || !device->gpu || p->first + p->count > MOST_OBJECTS)
        return RM_INVALID_ARGUMENT;
    struct manifest manifest;
    off_t position = read_manifest(p->fd, &manifest);
    if (position < 0) {
        position = begin_export(p->fd);
        manifest = (struct manifest){.gpu = device->gpu->index, .capacity = p->capacity};
        memcpy(manifest.signature, signature, sizeof signature);
        memcpy(manifest.metadata, p->metadata, METADATA_SIZE);
    }
    for (u32 i = 0; i < p->count; i++) {
        struct object *o = object_find(client, p->handles[i]);
        if (!o || !o->memory || !memory_is_own(o->memory))
            return RM_INVALID_OBJECT;
        o->memory->shared = true;
        manifest.objects[p->first + i].backing = o->memory->backing;
        manifest.objects[p->first + i].size = o->memory->size;
        manifest.objects[p->first + i].class = o->class;
    }
    return position >= 0 && pwrite(p->fd, &manifest, sizeof manifest, position) == sizeof manifest ? RM_OK
                                                                                                   : RM_NO_MEMORY;
}

static u32 export_objects(struct call c)
{
    return c.size < sizeof(struct export_request) ? RM_INVALID_ARGUMENT : export_handles(c.object->client, c.params);
}

/* How older drivers, such as 575, name the one object that they pass. */
struct single_object {
    u32 type, device, parent, handle;
};

static u32 export_object(struct call c)
{
    struct {
        struct single_object object;
        int fd;
    } *p = c.params;
    struct export_request request = {p->fd, p->object.device, .capacity = 1, .handles = {p->object.handle}, .count = 1};
    return export_handles(c.object->client, &request);
}

static u32 export_info(struct call c)
{
    struct manifest manifest;
    if (read_manifest(*(int *)c.params, &manifest) < 0)
        return RM_INVALID_ARGUMENT;
    /* The longer form has the id of a MIG instance after the device. */
    struct {
        u16 capacity;
        u8 metadata[METADATA_SIZE];
    } *tail = (void *)((u8 *)c.params + c.size - round_up(sizeof *tail, sizeof(u32)));
    c.words[1] = manifest.gpu;
    c.words[2] = NO_ID;
    tail->capacity = manifest.capacity;
    memcpy(tail->metadata, manifest.metadata, METADATA_SIZE);
    return RM_OK;
}

/* Stores the kind of memory in *kind; 0 if that place in the manifest is empty. */
static u32 import_handle(struct object *parent, int fd, u32 place, u32 *handle, u8 *kind)
{
    enum {
        VIDEO = 1,
        SYSTEM
    };
    struct manifest manifest;
    if (!parent || place >= MOST_OBJECTS || read_manifest(fd, &manifest) < 0)
        return RM_INVALID_ARGUMENT;
    *kind = 0;
    if (manifest.objects[place].size == 0)
        return RM_OK;
    struct memory *memory = memory_import(fd, (off_t)manifest.objects[place].backing, manifest.objects[place].size);
    if (!memory)
        return RM_NO_MEMORY;
    object_new(parent, handle, manifest.objects[place].class)->memory = memory;
    *kind = manifest.objects[place].class == CLASS_VIDEO_MEMORY ? VIDEO : SYSTEM;
    return RM_OK;
}

static u32 import_objects(struct call c)
{
    struct {
        int fd;
        u32 parent, handles[MOST_OBJECTS];
        u8 kinds[MOST_OBJECTS];
        u16 count, first;
    } *p = c.params;
    u32 status = c.size < sizeof *p || p->count > MOST_OBJECTS ? RM_INVALID_ARGUMENT : RM_OK;
    for (u32 i = 0; status == RM_OK && i < p->count; i++)
        status =
            import_handle(object_find(c.object->client, p->parent), p->fd, p->first + i, &p->handles[i], &p->kinds[i]);
    return status;
}

static u32 import_object(struct call c)
{
    struct {
        int fd;
        struct single_object object;
    } *p = c.params;
    u8 kind;
    return import_handle(object_find(c.object->client, p->object.parent), p->fd, 0, &p->object.handle, &kind);
}

/* The importer asks what it has got. */
static u32 surface_info(struct call c)
{
    enum {
        SIZE_IN_PAGES = 7,
        ADDRESS_SPACE = 9
    };
    if (!c.object->memory)
        return RM_INVALID_OBJECT;
    u32 *pair = list_of(c);
    for (u32 i = 0; i < c.words[0]; i++, pair += 2)
        pair[1] = pair[0] == SIZE_IN_PAGES   ? c.object->memory->size / PAGE
                  : pair[0] == ADDRESS_SPACE ? address_space_of(c.object)
                                             : 0;
    return RM_OK;
}

const struct control export_controls[] = {
    {0x00003d05, export_object},
    {0x00003d06, import_object},
    {0x00003d08, export_info},
    {0x00003d0b, export_objects},
    {0x00003d0c, import_objects},
    {0x00410110, surface_info},
    {0},
};
