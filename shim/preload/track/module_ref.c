#include "track/module_ref.h"

#include "base/files.h"
#include "host/cuda_api.h"
#include "runtime/peek.h"

#include <string.h>
#include <sys/stat.h>

enum {
    MAX_PARTS = 4096,
    LISTING_LIMIT = 16 << 20, /* decompressed bytes */
};

static size_t read_memory(const struct source *source, uint64_t position, void *buffer, size_t length)
{
    return peek((const char *)source->context + position, buffer, length);
}

static struct source source_of_memory(const void *address)
{
    return (struct source){.read = read_memory, .context = address, .fd = -1, .size = SOURCE_SIZE_UNKNOWN};
}

/* Where a loaded address lies in the object's file; false if it is not from the file. */
static bool file_offset(const struct object *object, const void *address, uint64_t *offset)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        uint64_t within = (uintptr_t)address - object->dynamic.bias - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz) {
            *offset = segment->p_offset + within;
            return true;
        }
    }
    return false;
}

struct module_reader {
    const struct object *object; /* read through this object's `file`; NULL to read memory */
    const struct source *file;
};

static bool read_module(struct arena *arena, struct module_reader reader, const void *address, struct module *module)
{
    uint64_t offset;
    if (reader.object && file_offset(reader.object, address, &offset))
        return module_read(arena, reader.file, offset, module);
    struct source memory = source_of_memory(address);
    return module_read(arena, &memory, 0, module);
}

static bool read_parts(struct arena *arena, struct module_reader reader, const void *const *parts,
                       struct module *module)
{
    const void *part;
    for (size_t i = 0; parts && i < MAX_PARTS && peek(&parts[i], &part, sizeof part) == sizeof part && part; i++) {
        struct module *grown = arena_grow(arena, module->parts, module->part_count, sizeof *grown);
        if (!grown || !read_module(arena, reader, part, &grown[module->part_count]))
            return false;
        module->parts = grown;
        module->part_count++;
    }
    return true;
}

static struct fatbin_wrapper unwrap(const void *image)
{
    struct fatbin_wrapper wrapper;
    if (peek(image, &wrapper, sizeof wrapper) != sizeof wrapper || wrapper.magic != FATBIN_WRAPPER_MAGIC)
        return (struct fatbin_wrapper){.fatbin = image};
    if (wrapper.version != FATBIN_WRAPPER_LINKED)
        wrapper.parts = NULL;
    return wrapper;
}

static bool read_wrapped(struct arena *arena, struct module_reader reader, struct fatbin_wrapper wrapper,
                         struct module *module)
{
    return read_module(arena, reader, wrapper.fatbin, module) && read_parts(arena, reader, wrapper.parts, module);
}

bool module_read_through_file(struct arena *arena, const struct object *object, const struct source *file,
                              const void *wrapper, struct module *module)
{
    return read_wrapped(arena, (struct module_reader){object, file}, unwrap(wrapper), module);
}

static bool read_file(struct arena *arena, const char *path, struct module_ref *ref)
{
    struct source source;
    *ref = (struct module_ref){.origin = ORIGIN_FILE, .path = clean_path(arena, path)};
    if (!ref->path || !source_open(ref->path, &source))
        return false;
    bool read = module_read(arena, &source, 0, &ref->module);
    source_close(&source);
    return read;
}

bool module_ref_read(struct arena *arena, const void *image, const char *path, struct module_ref *ref)
{
    if (!image)
        return path && read_file(arena, path, ref);
    /* peek needs free descriptors. If it cannot read even one byte, give up, or the image would be reported as
     * corrupt. */
    char byte;
    if (peek(image, &byte, 1) != 1)
        return false;
    struct fatbin_wrapper wrapper = unwrap(image);
    *ref = (struct module_ref){.origin = ORIGIN_RUN_TIME, .address = wrapper.fatbin};
    struct object object;
    uint64_t offset;
    if (object_at(ref->address, &object) && file_offset(&object, ref->address, &offset)) {
        ref->origin = ORIGIN_LIBRARY;
        ref->path = object_path(arena, &object);
    }
    return read_wrapped(arena, (struct module_reader){0}, wrapper, &ref->module) && !arena->exhausted;
}

bool module_ref_copy(struct arena *arena, const struct module_ref *ref, struct module_ref *copy)
{
    *copy = *ref;
    copy->path = arena_strdup(arena, ref->path);
    return module_copy(arena, &ref->module, &copy->module) && !arena->exhausted;
}

static bool same_headers(const struct module *a, const struct module *b)
{
    if (a->format != b->format || a->image_count != b->image_count)
        return false;
    for (size_t i = 0; i < a->image_count; i++) {
        const struct image *x = &a->images[i], *y = &b->images[i];
        if (x->kind != y->kind || x->sm != y->sm || x->offset != y->offset || x->stored_size != y->stored_size)
            return false;
    }
    return true;
}

bool module_ref_open(struct arena *arena, const struct module_ref *ref, struct source *source)
{
    *source = source_of_memory(ref->address);
    if (ref->origin == ORIGIN_FILE && !source_open(ref->path, source))
        return false;
    struct module now;
    if (module_read(arena, source, 0, &now) && same_headers(&now, &ref->module))
        return true;
    source_close(source);
    return false;
}

bool module_ref_kernels(struct arena *arena, const struct module_ref *ref, struct strings *kernels)
{
    const struct image *image = module_fullest_image(&ref->module);
    struct source source;
    bool too_large = image && image->payload_size > LISTING_LIMIT && image->payload_size != SOURCE_SIZE_UNKNOWN;
    if (!image || too_large || !module_ref_open(arena, ref, &source))
        return false;
    bool listed = module_kernels(arena, &source, &ref->module, kernels);
    source_close(&source);
    return listed;
}

/* Compares loaded bytes with the file. It is used on the notes, which hold the build id, and on the program headers,
 * which give the sizes when there is no build id. */
static bool matches_file(const struct object *object, const struct source *file, const void *address, size_t size)
{
    unsigned char stored[1024];
    uint64_t offset;
    if (size > sizeof stored)
        size = sizeof stored;
    return !file_offset(object, address, &offset) ||
           (source_read(file, offset, stored, size) && memcmp(stored, address, size) == 0);
}

bool object_open_file(const struct object *object, const char *path, struct source *source)
{
    if (!source_open(path, source))
        return false;
    bool same = matches_file(object, source, object->segments, object->segment_count * sizeof(ElfW(Phdr)));
    for (size_t i = 0; same && i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        if (segment->p_type == PT_NOTE)
            same = matches_file(object, source, (void *)(object->dynamic.bias + segment->p_vaddr), segment->p_filesz);
    }
    if (!same)
        source_close(source);
    return same;
}
