#include "track/module_ref.h"

#include "base/files.h"
#include "host/cuda_api.h"
#include "loaded/peek.h"
#include "track/progress.h"

#include <sys/stat.h>

enum {
    MAX_PARTS = 4096,
    LISTING_LIMIT = 16 << 20, /* decompressed bytes */
};

/* `file` is NULL to read memory. */
static bool read_module(struct arena *arena, const struct object_file *file, const void *address, struct module *module)
{
    uint64_t offset;
    if (file && object_file_offset(file, address, &offset))
        return module_read(arena, &file->source, offset, module);
    struct source memory = peek_source(address);
    return module_read(arena, &memory, 0, module);
}

static bool read_parts(struct arena *arena, const struct object_file *file, const void *const *parts,
                       struct module *module)
{
    const void *part;
    for (size_t i = 0; parts && i < MAX_PARTS && peek(&parts[i], &part, sizeof part) == sizeof part && part; i++) {
        struct module read = {0};
        if (!read_module(arena, file, part, &read) || !ARENA_APPEND(arena, module->parts, module->part_count, read))
            return false;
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

static bool read_wrapped(struct arena *arena, const struct object_file *file, struct fatbin_wrapper wrapper,
                         struct module *module)
{
    return read_module(arena, file, wrapper.fatbin, module) && read_parts(arena, file, wrapper.parts, module);
}

bool module_read_through_file(struct arena *arena, const struct object_file *file, const void *wrapper,
                              struct module *module)
{
    return read_wrapped(arena, file, unwrap(wrapper), module);
}

static bool read_file(struct arena *arena, const char *path, struct module_ref *ref)
{
    struct source source;
    *ref = (struct module_ref){.origin = ORIGIN_FILE, .path = clean_path(arena, path)};
    if (!ref->path || !source_open(ref->path, &source))
        return false;
    struct stat status;
    ref->is_scratch = path_is_descriptor(path) ||
                      (fstat(source.fd, &status) == 0 && happened_in_this_run(nanoseconds_of(status.st_mtim)));
    bool read = module_read(arena, &source, 0, &ref->module);
    source_close(&source);
    return read;
}

void module_ref_find_origin(struct arena *arena, struct module_ref *ref)
{
    struct object object;
    bool in_library = object_at(ref->address, &object) && !object_zero_fills(&object, ref->address);
    ref->origin = in_library ? ORIGIN_LIBRARY : ORIGIN_RUN_TIME;
    ref->path = in_library ? object_path(arena, &object) : NULL;
}

bool module_ref_read(struct arena *arena, const void *image, const char *path, struct module_ref *ref)
{
    if (!image)
        return path && read_file(arena, path, ref);
    /* An address with nothing at it is not reported as a corrupt image. */
    char byte;
    if (peek(image, &byte, 1) != 1)
        return false;
    struct fatbin_wrapper wrapper = unwrap(image);
    *ref = (struct module_ref){.address = wrapper.fatbin};
    module_ref_find_origin(arena, ref);
    return read_wrapped(arena, NULL, wrapper, &ref->module) && !arena->exhausted;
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
    *source = peek_source(ref->address);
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
    bool too_large = image && image_unpacked_size(image) > LISTING_LIMIT && image->payload_size != SOURCE_SIZE_UNKNOWN;
    if (!image || too_large || !module_ref_open(arena, ref, &source))
        return false;
    bool listed = module_kernels(arena, &source, &ref->module, kernels);
    source_close(&source);
    return listed;
}
