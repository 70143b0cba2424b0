#include "base/files.h"

#include "base/util.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

const char *parent_of(struct arena *arena, const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? arena_strndup(arena, path, (size_t)(slash - path)) : NULL;
}

const char *path_in(struct arena *arena, const char *directory, const char *name)
{
    return directory && name ? arena_printf(arena, "%s/%s", directory, name) : NULL;
}

const char *real_path(struct arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    if (path && realpath(path, resolved))
        return arena_strdup(arena, resolved);
    return path && errno == ENOMEM ? arena_exhaust(arena) : NULL;
}

const char *clean_path(struct arena *arena, const char *path)
{
    if (!path)
        return NULL;
    const char *name = file_name_of(path);
    const char *directory = real_path(arena, name == path ? "." : arena_strndup(arena, path, (size_t)(name - path)));
    if (!directory)
        return path[0] == '/' ? arena_strdup(arena, path) : NULL;
    return path_in(arena, directory[1] ? directory : "", name);
}

bool path_is_descriptor(const char *path)
{
    const char *directory = strstr(path, "/fd/");
    return (starts_with(path, "/dev/") || starts_with(path, "/proc/")) && directory &&
           directory + strlen("/fd/") == file_name_of(path);
}

bool path_exists(const char *path)
{
    return path && access(path, F_OK) == 0;
}

/* opendir is not used, because it calls the program's allocator, which may be locked when the program exits. */
struct strings directory_list(struct arena *arena, const char *directory, const char *prefix, const char *suffix)
{
    struct strings names = {0};
    int fd = directory ? open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0) {
        if (directory && errno == ENOMEM)
            arena_exhaust(arena);
        return names;
    }
    _Alignas(struct dirent64) char entries[32 << 10];
    for (long size; (size = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size; at += ((const struct dirent64 *)(entries + at))->d_reclen) {
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            if (starts_with(name, prefix) && ends_with(name, suffix))
                strings_add(arena, &names, name);
        }
    }
    close(fd);
    strings_sort(&names);
    return names;
}

bool make_directories(const char *path, mode_t mode)
{
    struct text partial = {0};
    int error = 0;
    for (const char *rest = path; *rest && !error;) {
        size_t length = 1 + strcspn(rest + 1, "/");
        text_add_bytes(&partial, rest, length);
        rest += length;
        if (partial.failed)
            error = ENOMEM;
        else if (!path_exists(partial.data) && mkdir(partial.data, mode) != 0 && errno != EEXIST)
            error = errno;
    }
    text_free(&partial);
    errno = error;
    return !error;
}

static bool is_regular(int result, const struct stat *status)
{
    return result == 0 && S_ISREG(status->st_mode);
}

static bool is_executable_file(const char *path)
{
    struct stat status;
    return path && is_regular(stat(path, &status), &status) && access(path, X_OK) == 0;
}

const char *find_program(struct arena *arena, const char *name)
{
    if (!name || strchr(name, '/'))
        return is_executable_file(name) ? name : NULL;
    const char *search = getenv("PATH");
    for (char *rest = arena_strdup(arena, search ? search : DEFAULT_PATH); rest;) {
        const char *directory = strsep(&rest, ":"), *path = path_in(arena, *directory ? directory : ".", name);
        if (is_executable_file(path))
            return path;
    }
    return NULL;
}

const char *find_any_program(struct arena *arena, const char *const *names, size_t count)
{
    const char *program = NULL;
    for (size_t i = 0; i < count && !program; i++)
        program = find_program(arena, names[i]);
    return program;
}

bool source_open(const char *path, struct source *source)
{
    /* The type is checked before opening, because the writer of a FIFO would notice even an open that does not block.
     */
    struct stat status;
    if (!path || !is_regular(stat(path, &status), &status))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return false;
    if (!is_regular(fstat(fd, &status), &status)) {
        close(fd);
        return false;
    }
    *source = source_of_file(fd, (uint64_t)status.st_size);
    return true;
}

void source_close(const struct source *source)
{
    if (source->fd >= 0)
        close(source->fd);
}

bool source_read_all(const struct source *source, size_t limit, struct text *text)
{
    enum {
        SMALLEST_READ = 1024
    };
    if (source->size > limit && source->size != SOURCE_SIZE_UNKNOWN)
        return false;
    for (size_t offset = 0; offset < limit;) {
        if (!text_reserve(text, SMALLEST_READ))
            return false;
        size_t room = text->capacity - text->length - 1, left = limit - offset;
        size_t count = source_read_some(source, offset, text->data + text->length, room < left ? room : left);
        text->length += count;
        text->data[text->length] = '\0';
        if (count == 0)
            return true;
        offset += count;
    }
    char beyond;
    return source_read_some(source, limit, &beyond, 1) == 0;
}

/* A pipe has no positions, so `position` is ignored and the caller must read in order. An errno is stored in
 * *context. */
static size_t read_in_order(const struct source *source, uint64_t position, void *buffer, size_t length)
{
    (void)position;
    ssize_t count = TEMP_FAILURE_RETRY(read(source->fd, buffer, length));
    if (count < 0)
        *(int *)source->context = errno;
    return count < 0 ? 0 : (size_t)count;
}

int descriptor_read_all(int fd, size_t limit, struct text *text)
{
    int error = 0;
    struct source source = {.read = read_in_order, .context = &error, .fd = fd, .size = SOURCE_SIZE_UNKNOWN};
    if (source_read_all(&source, limit, text))
        return error;
    return text->failed ? ENOMEM : EFBIG;
}

int descriptor_write_all(int fd, const char *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = write(fd, bytes + done, length - done);
        if (written > 0)
            done += (size_t)written;
        else if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (written == 0 || errno != EINTR)
            return written ? errno : EIO;
    }
    return 0;
}

char *read_small_file(struct arena *arena, const char *path, size_t limit, size_t *length)
{
    struct source file;
    if (!source_open(path, &file))
        return NULL;
    /* A file under /proc gives its size as 0, so it is read by its descriptor. */
    struct text text = {0};
    int error = descriptor_read_all(file.fd, limit, &text);
    source_close(&file);
    arena->exhausted |= text.failed;
    char *bytes = !error || error == EFBIG ? arena_copy(arena, text_str(&text), text.length + 1, 1) : NULL;
    if (length)
        *length = bytes ? text.length : 0;
    text_free(&text);
    return bytes;
}
