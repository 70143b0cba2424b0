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

static u32 export_objects(struct call c)
{
    struct {
        int fd;
        u32 device;
        u16 capacity;
        u8 metadata[METADATA_SIZE];
        u32 handles[512];
        u16 count, first;
    } *p = c.params;
    struct object *device = object_find(c.object->client, p->device);
    if (c.size < sizeof *p || !device || !device->gpu || p->first + p->count > MOST_OBJECTS)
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
        struct object *o = object_find(c.object->client, p->handles[i]);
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

static u32 import_objects(struct call c)
{
    enum {
        NONE,
        VIDEO,
        SYSTEM
    };
    struct {
        int fd;
        u32 parent, handles[MOST_OBJECTS];
        u8 types[MOST_OBJECTS];
        u16 count, first;
    } *p = c.params;
    struct manifest manifest;
    struct object *parent = object_find(c.object->client, p->parent);
    if (c.size < sizeof *p || !parent || p->first + p->count > MOST_OBJECTS || read_manifest(p->fd, &manifest) < 0)
        return RM_INVALID_ARGUMENT;
    for (u32 i = 0; i < p->count; i++) {
        u32 at = p->first + i, class = manifest.objects[at].class;
        p->types[i] = manifest.objects[at].size == 0 ? NONE : class == CLASS_VIDEO_MEMORY ? VIDEO : SYSTEM;
        if (p->types[i] == NONE)
            continue;
        struct memory *memory = memory_import(p->fd, (off_t)manifest.objects[at].backing, manifest.objects[at].size);
        if (!memory)
            return RM_NO_MEMORY;
        object_new(parent, &p->handles[i], class)->memory = memory;
    }
    return RM_OK;
}

const struct control export_controls[] = {
    {0x00003d08, export_info},
    {0x00003d0b, export_objects},
    {0x00003d0c, import_objects},
    {0},
};
