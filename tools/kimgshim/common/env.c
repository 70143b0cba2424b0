#include "kimgshim/common/env.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"

#include <errno.h>
#include <fcntl.h>

_Noreturn void out_of_memory(void)
{
    fail("out of memory");
}

void *require_memory(void *allocated)
{
    if (!allocated)
        out_of_memory();
    return allocated;
}

char *xasprintf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *string = arena_vprintf(arena, format, args);
    va_end(args);
    return or_exit(string);
}

char *xstrndup(struct arena *arena, const char *string, size_t length)
{
    return or_exit(arena_strndup(arena, string, length));
}

void *xcalloc(struct arena *arena, size_t count, size_t size)
{
    return or_exit(arena_alloc(arena, count, size));
}

void *xgrow(struct arena *arena, void *items, size_t count, size_t size)
{
    return or_exit(arena_grow(arena, items, count, size));
}

void xstrings_add(struct arena *arena, struct strings *list, ...)
{
    va_list words;
    va_start(words, list);
    for (const char *word; (word = va_arg(words, const char *));)
        if (!strings_add(arena, list, word))
            out_of_memory();
    va_end(words);
}

void xstrings_addf(struct arena *arena, struct strings *list, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    xstrings_add(arena, list, or_exit(arena_vprintf(arena, format, args)), NULL);
    va_end(args);
}

const char *xjoin(struct arena *arena, const struct strings *list, const char *separator)
{
    struct text joined = {0};
    for (size_t i = 0; i < list->count; i++)
        text_addf(&joined, "%s%s", i ? separator : "", list->items[i]);
    return or_exit(text_to_arena(arena, &joined));
}

int input_read(const char *path, size_t limit, struct text *bytes)
{
    int fd = same_string(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    int error = descriptor_read_all(fd, limit, bytes);
    close(fd);
    if (bytes->failed)
        out_of_memory();
    return error;
}

/* VIRTUAL_ENV comes first, because a virtual environment that is active inside a conda one is the one in use. */
const char *activated_environment(void)
{
    const char *virtual = getenv_nonempty("VIRTUAL_ENV");
    return virtual ? virtual : getenv_nonempty("CONDA_PREFIX");
}

void set_variable(const char *name, const char *value)
{
    if ((value ? setenv(name, value, 1) : unsetenv(name)) != 0)
        out_of_memory();
}

void prepend_to_variable(struct arena *arena, const char *name, const char *entry)
{
    /* No colon is added before an empty list, because the loader takes an empty entry for the current directory. */
    const char *rest = getenv_nonempty(name);
    set_variable(name, rest ? xasprintf(arena, "%s:%s", entry, rest) : entry);
}
