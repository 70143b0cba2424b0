/* Lists the objects of a static archive. */
#pragma once

#include "base/arena.h"
#include "base/source.h"

#define UNREAD_THIN "it is a thin archive whose objects cannot all be read"

/* A host ELF file, as a range of the file that holds it. */
struct elf_object {
    uint64_t base, size;
    const char *name; /* NULL if it is the whole file */
};

struct elf_objects {
    struct elf_object *items;
    size_t count;
    const char *error;
    const char *unread; /* why some member was not read, or NULL */
};

/* A thin archive holds only the paths of its objects, which start beside `path`; that is NULL unless the archive is on
 * disk. *source is then replaced by one that has those objects end to end, and lives in the arena. */
struct elf_objects static_archive_list(struct arena *arena, struct source *source, const char *path);
