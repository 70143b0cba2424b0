#include "track/object_file.h"

#include "base/files.h"
#include "loaded/peek.h"

#include <string.h>

bool object_file_offset(const struct object_file *file, const void *address, uint64_t *offset)
{
    const ElfW(Phdr) *segment = segment_at(&file->segments, (uintptr_t)address - file->bias);
    uint64_t within = segment ? (uintptr_t)address - file->bias - segment->p_vaddr : 0;
    *offset = segment ? segment->p_offset + within : 0;
    return segment && within < segment->p_filesz;
}

bool object_zero_fills(const struct object *object, const void *address)
{
    struct program_headers segments;
    struct source memory = peek_source((const void *)object->start);
    uint64_t at = (uintptr_t)address - object->dynamic.bias;
    const ElfW(Phdr) *segment = program_headers_read(&memory, &segments) ? segment_at(&segments, at) : NULL;
    return segment && at - segment->p_vaddr >= segment->p_filesz;
}

/* Compares the start of a range of the file with its loaded copy, if it has one. */
static bool matches_memory(const struct object_file *file, uint64_t offset, size_t size)
{
    unsigned char stored[1024], loaded[sizeof stored];
    if (size > sizeof stored)
        size = sizeof stored;
    for (size_t i = 0; i < file->segments.count; i++) {
        const ElfW(Phdr) *segment = &file->segments.items[i];
        uint64_t within = offset - segment->p_offset;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz && size <= segment->p_filesz - within)
            return source_read(&file->source, offset, stored, size) &&
                   peek((const void *)(file->bias + segment->p_vaddr + within), loaded, size) == size &&
                   memcmp(stored, loaded, size) == 0;
    }
    return true;
}

/* The notes hold the build id, and the headers give the sizes when there is no build id. */
static bool is_loaded_file(const struct object_file *file)
{
    const struct program_headers *segments = &file->segments;
    bool same = matches_memory(file, 0, sizeof segments->header) &&
                matches_memory(file, segments->header.e_phoff, segments->count * sizeof *segments->items);
    for (size_t i = 0; same && i < segments->count; i++)
        if (segments->items[i].p_type == PT_NOTE)
            same = matches_memory(file, segments->items[i].p_offset, segments->items[i].p_filesz);
    return same;
}

static size_t read_in_time(const struct source *source, uint64_t position, void *buffer, size_t length)
{
    struct object_file *file = (struct object_file *)source->context;
    file->expired |= deadline_has_passed(file->deadline);
    return file->expired ? 0 : source_read_some(&file->unlimited, position, buffer, length);
}

bool object_file_open(const struct object *object, const char *path, struct deadline deadline, struct object_file *file)
{
    *file = (struct object_file){.deadline = deadline, .bias = object->dynamic.bias};
    if (deadline_has_passed(deadline) || !source_open(path, &file->unlimited))
        return false;
    file->source = (struct source){.read = read_in_time, .context = file, .fd = -1, .size = file->unlimited.size};
    if (program_headers_read(&file->source, &file->segments) && is_loaded_file(file))
        return true;
    object_file_close(file);
    return false;
}

void object_file_close(const struct object_file *file)
{
    source_close(&file->unlimited);
}
