#include "package/tree.h"

#include <sys/stat.h>

static bool open_on_disk(const struct file_tree *tree, const char *path, struct source *source)
{
    (void)tree;
    return source_open(path, source);
}

static struct strings list_on_disk(const struct file_tree *tree, struct arena *arena, const char *directory,
                                   const char *prefix, const char *suffix)
{
    (void)tree;
    return directory_list(arena, directory && !*directory ? "/" : directory, prefix, suffix);
}

static bool find_on_disk(const struct file_tree *tree, const char *path, uint64_t *size)
{
    (void)tree;
    struct stat status;
    bool found = path && stat(path, &status) == 0;
    *size = found ? (uint64_t)status.st_size : 0;
    return found;
}

const struct file_tree disk_tree = {.open = open_on_disk, .list = list_on_disk, .find = find_on_disk};

bool tree_has(const struct file_tree *tree, const char *path)
{
    uint64_t size;
    return tree->find(tree, path, &size);
}

const char *tree_read(const struct file_tree *tree, struct arena *arena, const char *directory, const char *name)
{
    struct source file;
    if (!tree->open(tree, path_in(arena, directory, name), &file))
        return NULL;
    size_t length = file.size < SMALL_RECORD_LIMIT ? (size_t)file.size : SMALL_RECORD_LIMIT;
    char *text = arena_alloc(arena, length + 1, 1);
    if (text)
        source_read_some(&file, 0, text, length);
    source_close(&file);
    return text;
}

const char *tree_link_target(const struct file_tree *tree, struct arena *arena, const char *path)
{
    struct stat status;
    bool link = !tree->is_archive && path && lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    return link ? real_path(arena, path) : NULL;
}
