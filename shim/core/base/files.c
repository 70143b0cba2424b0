#include "base/files.h"

#include "base/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *parent_of(struct arena *arena, const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? arena_strndup(arena, path, (size_t)(slash - path)) : NULL;
}

const char *path_in(struct arena *arena, const char *folder, const char *name)
{
    return folder && name ? arena_printf(arena, "%s/%s", folder, name) : NULL;
}

bool path_exists(const char *path)
{
    return path && access(path, F_OK) == 0;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

struct strings folder_list(struct arena *arena, const char *folder, const char *prefix, const char *suffix)
{
    struct strings names = {0};
    DIR *listing = folder ? opendir(folder) : NULL;
    if (!listing) {
        arena->exhausted |= folder && errno == ENOMEM;
        return names;
    }
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (starts_with(entry->d_name, prefix) && ends_with(entry->d_name, suffix))
            strings_add(arena, &names, entry->d_name);
    closedir(listing);
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    return names;
}

bool source_open(const char *path, struct source *source)
{
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (fd < 0)
        return false;
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(fd);
        return false;
    }
    *source = source_of_file(fd, (uint64_t)status.st_size);
    return true;
}
