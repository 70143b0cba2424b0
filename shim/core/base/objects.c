#include "base/objects.h"

#include "base/files.h"
#include "base/util.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

struct visit {
    bool (*visitor)(const struct object *, void *);
    void *context;
    size_t position;
};

static int visit_one(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct visit *visit = context;
    struct object object = {
        .name = info->dlpi_name && visit->position ? info->dlpi_name : "",
        .dynamic.bias = info->dlpi_addr,
        .start = UINTPTR_MAX,
        .position = visit->position++,
        .segments = info->dlpi_phdr,
        .segment_count = info->dlpi_phnum,
    };
    for (size_t i = 0; i < object.segment_count; i++) {
        const ElfW(Phdr) *segment = &object.segments[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            object.dynamic.entries = (const void *)start;
        if (segment->p_type == PT_LOAD && start < object.start)
            object.start = start;
        if (segment->p_type == PT_LOAD && start + segment->p_memsz > object.end)
            object.end = start + segment->p_memsz;
    }
    return object.end && visit->visitor(&object, visit->context);
}

bool objects_visit(bool (*visit)(const struct object *object, void *context), void *context)
{
    return dl_iterate_phdr(visit_one, &(struct visit){visit, context, 0});
}

struct object_search {
    const void *key;
    void *found;
};

static bool match_address(const struct object *object, void *context)
{
    struct object_search *search = context;
    if (!object_holds(object, search->key))
        return false;
    *(struct object *)search->found = *object;
    return true;
}

bool object_at(const void *address, struct object *object)
{
    return objects_visit(match_address, &(struct object_search){address, object});
}

static bool match_name(const struct object *object, void *context)
{
    struct object_search *search = context;
    if (!starts_with(file_name_of(object->name), search->key))
        return false;
    *(struct object *)search->found = *object;
    return true;
}

bool object_named(const char *prefix, struct object *object)
{
    return objects_visit(match_name, &(struct object_search){prefix, object});
}

static bool match_symbol(const struct object *object, void *context)
{
    struct object_search *search = context;
    search->found = dynamic_symbol(object->dynamic, search->key);
    return search->found;
}

void *objects_symbol(const char *name)
{
    struct object_search search = {name, NULL};
    objects_visit(match_symbol, &search);
    return search.found;
}

/* Returns the path that the Linux kernel has for a mapping. It is right even after the process has changed
 * directory. */
static const char *mapped_file(struct arena *arena, uintptr_t address)
{
    DIR *mappings = opendir("/proc/self/map_files");
    if (!mappings)
        return NULL;
    char path[PATH_MAX];
    ssize_t length = -1;
    for (const struct dirent *entry; length < 0 && (entry = readdir(mappings));) {
        char *dash;
        if (strtoull(entry->d_name, &dash, 16) <= address && *dash == '-' && address < strtoull(dash + 1, NULL, 16))
            length = readlinkat(dirfd(mappings), entry->d_name, path, sizeof path - 1);
    }
    closedir(mappings);
    if (length <= 0)
        return NULL;
    path[length] = '\0';
    if (ends_with(path, " (deleted)"))
        length -= (ssize_t)strlen(" (deleted)");
    return arena_strndup(arena, path, (size_t)length);
}

const char *object_path(struct arena *arena, const struct object *object)
{
    const char *path = object->name[0] == '/' ? NULL : mapped_file(arena, object->start);
    if (path)
        return path;
    if (object->name[0])
        return clean_path(arena, object->name);
    char program[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", program, sizeof program);
    return length > 0 ? arena_strndup(arena, program, (size_t)length) : NULL;
}
