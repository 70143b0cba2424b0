#include "kimgshim/check/judge/archive_files.h"

#include "kimgshim/check/input/names.h"

static bool is_on_disk(const struct place *place, const char *path)
{
    return !path || (!place->is_root && path[0] == '/');
}

/* The index of the first file whose path starts with `start`, or else of the first that sorts after it. */
static size_t first_from(const struct place *place, const char *start)
{
    size_t low = 0;
    for (size_t high = place->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(place->files[middle].path, start) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct contents *contents_at(const struct place *place, const char *path)
{
    size_t i = first_from(place, path);
    return i < place->count && same_string(place->files[i].path, path) ? place->files[i].contents : NULL;
}

static bool open_kept(const struct file_tree *tree, const char *path, struct source *source)
{
    const struct place *place = (const struct place *)tree;
    if (is_on_disk(place, path))
        return source_open(path, source);
    const struct contents *contents = contents_at(place, path);
    if (contents)
        *source = source_of_bytes(contents->kept, strlen(contents->kept));
    return contents;
}

static struct strings list_kept(const struct file_tree *tree, struct arena *arena, const char *directory,
                                const char *prefix, const char *suffix)
{
    const struct place *place = (const struct place *)tree;
    if (is_on_disk(place, directory))
        return directory_list(arena, directory, prefix, suffix);
    struct strings names = {0};
    const char *start = path_in(arena, directory, prefix);
    size_t suffix_length = strlen(suffix), i = first_from(place, start);
    for (const char *last = ""; i < place->count && starts_with(place->files[i].path, start); i++) {
        const char *name = place->files[i].path + strlen(directory) + 1;
        size_t length = strcspn(name, "/");
        if (strncmp(name, last, length + 1) != 0 && length >= suffix_length &&
            starts_with(name + length - suffix_length, suffix))
            strings_add(arena, &names, arena_strndup(arena, name, length));
        last = name;
    }
    strings_sort(&names);
    return names;
}

static bool find_kept(const struct file_tree *tree, const char *path, uint64_t *size)
{
    const struct place *place = (const struct place *)tree;
    if (is_on_disk(place, path))
        return disk_tree.find(&disk_tree, path, size);
    const struct contents *contents = contents_at(place, path);
    *size = contents ? contents->size : 0;
    struct text below = {0};
    text_addf(&below, "%s/", path);
    size_t i = first_from(place, below.data);
    bool is_directory = i < place->count && starts_with(place->files[i].path, below.data);
    text_free(&below);
    return contents || is_directory;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct kept_file *)a)->path, ((const struct kept_file *)b)->path);
}

struct place *place_of_archive(struct arena *arena, const char *path, const struct tree *tree)
{
    struct place place = {.tree = {.open = open_kept, .list = list_kept, .find = find_kept, .is_archive = true},
                          .archive = tree->label ? arena_printf(arena, "%s%s", path, tree->label) : path,
                          .is_root = tree->is_root};
    return arena_copy(arena, &place, 1, sizeof place);
}

void place_add_file(struct arena *arena, struct place *place, const struct tree_entry *entry)
{
    ARENA_APPEND(arena, place->files, place->count, (struct kept_file){entry->name, entry->contents});
    place->is_root |= same_string(entry->name, "usr/lib/os-release") || same_string(entry->name, "etc/os-release");
}

const char *place_path(struct arena *arena, const struct place *place, const char *member)
{
    return path_in(arena, place->is_root ? "" : ".", member);
}

const struct file_tree *place_finish(struct arena *arena, struct place *place)
{
    if (!place->archive)
        return &disk_tree;
    if (place->count)
        qsort(place->files, place->count, sizeof *place->files, compare_paths);
    struct strings *sites = &place->tree.sites;
    for (size_t i = 0; i < place->count; i++) {
        const char *path = place->files[i].path = place_path(arena, place, place->files[i].path);
        size_t length = site_length(path);
        if (length && (!sites->count || strncmp(sites->items[sites->count - 1], path, length) != 0))
            strings_add(arena, sites, arena_strndup(arena, path, length));
    }
    return &place->tree;
}
