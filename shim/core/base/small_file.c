#include "base/small_file.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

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
