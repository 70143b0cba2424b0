#include "base/files.h"

#include "base/text.h"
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

static bool read_into(struct text *text, int fd, size_t limit)
{
    char chunk[1024];
    while (text->length < limit && !text->failed) {
        size_t wanted = limit - text->length;
        ssize_t count = read(fd, chunk, wanted < sizeof chunk ? wanted : sizeof chunk);
        if (count > 0)
            text_add_bytes(text, chunk, (size_t)count);
        else if (count == 0 || errno != EINTR)
            return count == 0;
    }
    return !text->failed;
}

char *read_small_file(struct arena *arena, const char *path, size_t limit, size_t *length)
{
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (fd < 0)
        return NULL;
    struct stat status;
    struct text text = {0};
    bool whole = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && read_into(&text, fd, limit);
    close(fd);
    arena->exhausted |= text.failed;
    char *bytes = whole ? arena_copy(arena, text_str(&text), text.length + 1, 1) : NULL;
    if (length)
        *length = bytes ? text.length : 0;
    text_free(&text);
    return bytes;
}

bool document_read(const struct source *source, size_t limit, struct text *text)
{
    if (source->size > limit && source->size != SOURCE_SIZE_UNKNOWN)
        return false;
    char block[16 * 1024];
    for (size_t offset = 0, count; (count = source_read_some(source, offset, block, sizeof block)); offset += count) {
        if (count > limit - offset || text->failed)
            return false;
        text_add_bytes(text, block, count);
    }
    return !text->failed;
}
