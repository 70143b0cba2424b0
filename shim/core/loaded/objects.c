#include "loaded/objects.h"

#include "base/files.h"
#include "base/util.h"

#include <limits.h>
#include <sys/auxv.h>

struct object_listing {
    struct arena *arena;
    struct object_list list;
    struct listed_object {
        uintptr_t start;
        UT_hash_handle hh;
    } * seen;
};

static bool list_object(const struct object *object, void *context)
{
    struct object_listing *listing = context;
    struct listed_object *seen;
    HASH_FIND(hh, listing->seen, &object->start, sizeof object->start, seen);
    if (seen)
        return false;
    const char *name = arena_strdup(listing->arena, object->name);
    if (!name || !(seen = arena_alloc(listing->arena, 1, sizeof *seen)))
        return true;
    seen->start = object->start;
    HASH_ADD(hh, listing->seen, start, sizeof seen->start, seen);
    struct object copy = {
        .name = name, .dynamic.bias = object->dynamic.bias, .start = object->start, .end = object->end};
    return !ARENA_APPEND(listing->arena, listing->list.items, listing->list.count, copy);
}

struct object_list objects_list(struct arena *arena)
{
    struct object_listing listing = {.arena = arena};
    objects_visit(list_object, &listing);
    HASH_CLEAR(hh, listing.seen);
    return listing.list;
}

static bool match_name(const struct object *object, void *prefix)
{
    return starts_with(file_name_of(object->name), prefix);
}

bool objects_include(const char *prefix)
{
    return objects_visit(match_name, (void *)prefix);
}

struct symbol_search {
    const char *name;
    void *found;
};

static bool match_symbol(const struct object *object, void *context)
{
    struct symbol_search *search = context;
    search->found = dynamic_symbol(object->dynamic, search->name);
    return search->found;
}

void *objects_symbol(const char *name)
{
    struct symbol_search search = {name, NULL};
    objects_visit(match_symbol, &search);
    return search.found;
}

/* Returns the path that the Linux kernel has for a mapping. It is right even after the process has changed
 * directory. */
static const char *mapped_file(struct arena *arena, uintptr_t address)
{
    static const char directory[] = "/proc/self/map_files";
    struct arena scratch = {0};
    struct strings ranges = directory_list(&scratch, directory, "", "");
    char path[PATH_MAX];
    ssize_t length = -1;
    for (size_t i = 0; length < 0 && i < ranges.count; i++) {
        char *dash;
        bool holds =
            strtoull(ranges.items[i], &dash, 16) <= address && *dash == '-' && address < strtoull(dash + 1, NULL, 16);
        const char *link = holds ? path_in(&scratch, directory, ranges.items[i]) : NULL;
        if (link)
            length = readlink(link, path, sizeof path - 1);
    }
    arena->exhausted |= scratch.exhausted;
    arena_free(&scratch);
    if (length <= 0)
        return NULL;
    path[length] = '\0';
    if (ends_with(path, " (deleted)"))
        length -= (ssize_t)strlen(" (deleted)");
    return arena_strndup(arena, path, (size_t)length);
}

const char *program_path(struct arena *arena)
{
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path);
    return length > 0 ? arena_strndup(arena, path, (size_t)length) : NULL;
}

const char *object_path(struct arena *arena, const struct object *object)
{
    /* Listing the mappings takes milliseconds, so the program's own link is tried first. That link names the loader
     * instead if the user ran the loader, and AT_BASE is then 0. */
    const char *path = !object->name[0] && getauxval(AT_BASE) ? program_path(arena) : NULL;
    if (path && !ends_with(path, " (deleted)"))
        return path;
    bool is_vdso = object->start == getauxval(AT_SYSINFO_EHDR); /* it has no file */
    bool is_absolute = object->name[0] == '/' && !path_is_descriptor(object->name);
    path = is_vdso || is_absolute ? NULL : mapped_file(arena, object->start);
    if (path)
        return path;
    return object->name[0] ? clean_path(arena, object->name) : program_path(arena);
}
