#include "loaded/program_headers.h"

#include "image/elf.h"

bool program_headers_read(const struct source *source, struct program_headers *segments)
{
    const ElfW(Ehdr) *header = &segments->header;
    if (!source_read(source, 0, &segments->header, sizeof *header) || !is_elf64(header, sizeof *header))
        return false;
    segments->count = header->e_phnum < MOST_SEGMENTS ? header->e_phnum : MOST_SEGMENTS;
    return source_read(source, header->e_phoff, segments->items, segments->count * sizeof *segments->items);
}

const ElfW(Phdr) * segment_at(const struct program_headers *segments, uint64_t link_time_address)
{
    for (const ElfW(Phdr) *segment = segments->items; segment < segments->items + segments->count; segment++)
        if (segment->p_type == PT_LOAD && link_time_address - segment->p_vaddr < segment->p_memsz)
            return segment;
    return NULL;
}
