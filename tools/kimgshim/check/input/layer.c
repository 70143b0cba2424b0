#include "kimgshim/check/input/layer.h"

#include "kimgshim/check/input/names.h"

#include <stdlib.h>

/* From the OCI image specification's "Whiteouts". */
#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

enum change {
    HIDES_ALL,      /* a file, a link or a whiteout hides the path and all below it */
    HIDES_FILE,     /* a directory hides a file of the same name */
    HIDES_CONTENTS, /* an opaque directory hides all below it */
};

static void add_change(struct arena *arena, struct layer *layer, enum change change, const char *path, size_t length)
{
    uint64_t *changes = arena_grow(arena, layer->changes, layer->change_count, sizeof *changes);
    if (!changes)
        return;
    changes[layer->change_count++] = hash_path(change, path, length);
    layer->changes = changes;
}

bool layer_note(struct arena *arena, struct layer *layer, const struct member *member)
{
    const char *path = member->input.member, *name = file_name_of(path);
    int directory_length = (int)(name - path);
    if (strcmp(name, OPAQUE_WHITEOUT) == 0) {
        add_change(arena, layer, HIDES_CONTENTS, path, directory_length ? (size_t)directory_length - 1 : 0);
        return false;
    }
    if (starts_with(name, WHITEOUT)) {
        const char *deleted = arena_printf(arena, "%.*s%s", directory_length, path, name + strlen(WHITEOUT));
        if (deleted)
            add_change(arena, layer, HIDES_ALL, deleted, strlen(deleted));
        return false;
    }
    add_change(arena, layer, member->type == MEMBER_DIRECTORY ? HIDES_FILE : HIDES_ALL, path, strlen(path));
    return true;
}

void layer_end(struct layer *layer, bool readable)
{
    layer->readable = readable;
    if (layer->change_count)
        qsort(layer->changes, layer->change_count, sizeof *layer->changes, compare_hashes);
}

static bool has_change(const struct layer *layer, enum change change, const char *path, size_t length)
{
    uint64_t hash = hash_path(change, path, length);
    return layer->change_count && bsearch(&hash, layer->changes, layer->change_count, sizeof hash, compare_hashes);
}

bool layer_hides(const struct layer *layer, const char *path)
{
    if (has_change(layer, HIDES_CONTENTS, path, 0))
        return true;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if (has_change(layer, HIDES_ALL, path, (size_t)(slash - path)) ||
            has_change(layer, HIDES_CONTENTS, path, (size_t)(slash - path)))
            return true;
    return has_change(layer, HIDES_ALL, path, strlen(path)) || has_change(layer, HIDES_FILE, path, strlen(path));
}
