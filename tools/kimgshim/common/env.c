#include "kimgshim/common/env.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"

#include <errno.h>
#include <fcntl.h>

_Noreturn void out_of_memory(void)
{
    on_no_memory = NULL; /* printing allocates too */
    fail("out of memory");
}

void *require_memory(void *allocated)
{
    if (!allocated)
        out_of_memory();
    return allocated;
}

void xstrings_add(struct arena *arena, struct strings *list, ...)
{
    va_list words;
    va_start(words, list);
    for (const char *word; (word = va_arg(words, const char *));)
        strings_add(arena, list, word);
    va_end(words);
}

void xstrings_addf(struct arena *arena, struct strings *list, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    xstrings_add(arena, list, arena_vprintf(arena, format, args), NULL);
    va_end(args);
}

const char *xjoin(struct arena *arena, const struct strings *list, const char *separator)
{
    struct text joined = {0};
    for (size_t i = 0; i < list->count; i++)
        text_addf(&joined, "%s%s", i ? separator : "", list->items[i]);
    return text_to_arena(arena, &joined);
}

int input_read(const char *path, size_t limit, struct text *bytes)
{
    int fd = same_string(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    int error = descriptor_read_all(fd, limit, bytes);
    close(fd);
    return error;
}

/* VIRTUAL_ENV comes first, because a virtual environment that is active inside a conda one is the one in use. */
const char *activated_environment(void)
{
    const char *virtual = getenv_nonempty("VIRTUAL_ENV");
    return virtual ? virtual : getenv_nonempty("CONDA_PREFIX");
}

const char *temporary_directory(void)
{
    const char *chosen = getenv_nonempty("TMPDIR");
    return chosen ? chosen : "/tmp";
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
    set_variable(name, rest ? arena_printf(arena, "%s:%s", entry, rest) : entry);
}
