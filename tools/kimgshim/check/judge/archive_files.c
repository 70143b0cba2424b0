#include "kimgshim/check/judge/archive_files.h"

#include "base/util.h"

static bool is_on_disk(const struct kept_tree *kept, const char *path)
{
    return !path || (!kept->is_root && path[0] == '/');
}

/* The index of the first file whose path starts with `start`, or else of the first that sorts after it. */
static size_t first_from(const struct kept_tree *kept, const char *start)
{
    size_t low = 0;
    for (size_t high = kept->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(kept->files[middle].path, start) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct package_metadata *metadata_at(const struct kept_tree *kept, const char *path)
{
    size_t i = first_from(kept, path);
    return i < kept->count && same_string(kept->files[i].path, path) ? kept->files[i].metadata : NULL;
}

static bool open_kept(const struct file_tree *tree, const char *path, struct source *source)
{
    const struct kept_tree *kept = (const struct kept_tree *)tree;
    if (is_on_disk(kept, path))
        return source_open(path, source);
    const struct package_metadata *metadata = metadata_at(kept, path);
    if (metadata)
        *source = source_of_bytes(metadata->text, strlen(metadata->text));
    return metadata;
}

static struct strings list_kept(const struct file_tree *tree, struct arena *arena, const char *directory,
                                const char *prefix, const char *suffix)
{
    const struct kept_tree *kept = (const struct kept_tree *)tree;
    if (is_on_disk(kept, directory))
        return directory_list(arena, directory, prefix, suffix);
    struct strings names = {0};
    const char *start = path_in(arena, directory, prefix);
    size_t suffix_length = strlen(suffix), i = start ? first_from(kept, start) : kept->count;
    for (const char *last = ""; i < kept->count && starts_with(kept->files[i].path, start); i++) {
        const char *name = kept->files[i].path + strlen(directory) + 1;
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
    const struct kept_tree *kept = (const struct kept_tree *)tree;
    if (is_on_disk(kept, path))
        return disk_tree.find(&disk_tree, path, size);
    const struct package_metadata *metadata = metadata_at(kept, path);
    *size = metadata ? metadata->size : 0;
    struct text below = {0};
    text_addf(&below, "%s/", path);
    size_t i = below.failed ? kept->count : first_from(kept, below.data);
    bool is_directory = i < kept->count && starts_with(kept->files[i].path, below.data);
    text_free(&below);
    return metadata || is_directory;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct kept_file *)a)->path, ((const struct kept_file *)b)->path);
}

void kept_tree_finish(struct arena *arena, struct kept_tree *kept)
{
    kept->tree = (struct file_tree){.open = open_kept, .list = list_kept, .find = find_kept, .is_archive = true};
    if (kept->count)
        qsort(kept->files, kept->count, sizeof *kept->files, compare_paths);
    struct strings *sites = &kept->tree.sites;
    for (size_t i = 0; i < kept->count; i++) {
        const char *path = kept->files[i].path, *end = strstr(path, "-packages/");
        size_t length = end ? (size_t)(end - path) + strlen("-packages") : 0;
        if (length && (!sites->count || strncmp(sites->items[sites->count - 1], path, length) != 0))
            strings_add(arena, sites, arena_strndup(arena, path, length));
    }
}
