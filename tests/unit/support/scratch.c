#include "support/scratch.h"

#include "support/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

int scratch_set_up(void **state)
{
    struct scratch *scratch = calloc(1, sizeof *scratch);
    *state = scratch;
    if (!scratch)
        return -1;
    const char *parent = getenv("TMPDIR");
    char *directory = arena_printf(&scratch->arena, "%s/kimgshim-test-XXXXXX", parent ? parent : "/tmp");
    char *real = directory && mkdtemp(directory) ? realpath(directory, NULL) : NULL;
    scratch->directory = arena_strdup(&scratch->arena, real);
    free(real);
    return scratch->directory ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

int scratch_tear_down(void **state)
{
    struct scratch *scratch = *state;
    int result = nftw(scratch->directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    arena_free(&scratch->arena);
    free(scratch);
    return result;
}

const char *scratch_write_bytes(struct scratch *scratch, const char *path, const void *bytes, size_t size)
{
    const char *whole = arena_printf(&scratch->arena, "%s/%s", scratch->directory, path);
    for (const char *slash = whole + strlen(scratch->directory); (slash = strchr(slash + 1, '/'));)
        mkdir(arena_strndup(&scratch->arena, whole, (size_t)(slash - whole)), 0777);
    FILE *file = fopen(whole, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return whole;
}

const char *scratch_write(struct scratch *scratch, const char *path, const char *text)
{
    return scratch_write_bytes(scratch, path, text, strlen(text));
}
