#include "kimgshim/check/input/layer.h"

#include "base/util.h"
#include "kimgshim/check/hashes.h"
#include "kimgshim/check/input/names.h"

#include <stdlib.h>

/* From the OCI image specification's "Whiteouts". */
#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

enum change {
    HIDES_ALL,      /* a file, a link or a whiteout: the path, and all below it */
    HIDES_FILE,     /* a folder: a file of that name */
    HIDES_CONTENTS, /* an opaque folder: all below it */
};

static void add_change(struct arena *arena, struct layer *layer, enum change change, const char *path, size_t length)
{
    uint64_t *changes = arena_grow(arena, layer->changes, layer->change_count, sizeof *changes);
    if (!changes)
        return;
    changes[layer->change_count++] = hash_path(change, path, length);
    layer->changes = changes;
}

static void add_link(struct arena *arena, struct layer *layer, const struct member *member)
{
    struct hard_link link = {arena_strdup(arena, member->input.member), arena_strdup(arena, member->target)};
    struct hard_link *links = arena_grow(arena, layer->links, layer->link_count, sizeof *links);
    if (!links || !link.path || !link.target)
        return;
    links[layer->link_count++] = link;
    layer->links = links;
}

bool layer_note(struct arena *arena, struct layer *layer, const struct member *member)
{
    const char *path = member->input.member, *name = file_name_of(path);
    int folder_length = (int)(name - path);
    if (strcmp(name, OPAQUE_WHITEOUT) == 0) {
        add_change(arena, layer, HIDES_CONTENTS, path, folder_length ? (size_t)folder_length - 1 : 0);
        return false;
    }
    if (starts_with(name, WHITEOUT)) {
        const char *deleted = arena_printf(arena, "%.*s%s", folder_length, path, name + strlen(WHITEOUT));
        if (deleted)
            add_change(arena, layer, HIDES_ALL, deleted, strlen(deleted));
        return false;
    }
    add_change(arena, layer, member->type == MEMBER_FOLDER ? HIDES_FILE : HIDES_ALL, path, strlen(path));
    if (member->type == MEMBER_HARD_LINK && !name_is_plain_data(path))
        add_link(arena, layer, member);
    return true;
}

void layer_end(struct layer *layer, size_t end_record, bool readable)
{
    layer->end_record = end_record;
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
