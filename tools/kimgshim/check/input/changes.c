#include "kimgshim/check/input/changes.h"

#include "base/util.h"

/* From the OCI image specification's "Whiteouts". */
#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

enum change_kind {
    REPLACE_ALL,  /* replaces the path and all below it */
    REPLACE_FILE, /* replaces only a file of the same name */
    DELETE_LOWER, /* deletes what the lower layers have at the path and below it */
    EMPTY_LOWER,  /* deletes only what they have below it */
};

struct change_detail {
    enum change_kind kind;
    struct tree_entry entry; /* its name is NULL if there is nothing to remember */
    uint64_t target;         /* of a hard link; else 0 */
};

/* A 64-bit hash stands for each path, since there may be millions and few of them matter. */
struct change {
    uint64_t path;
    const struct change_detail *detail;
};

static const struct change_detail plain[] = {
    {.kind = REPLACE_ALL}, {.kind = REPLACE_FILE}, {.kind = DELETE_LOWER}, {.kind = EMPTY_LOWER}};

static uint64_t hash_of(const char *path)
{
    return fnv1a(FNV1A_START, path, strlen(path));
}

static void add_change(struct changes *changes, uint64_t path, const struct change_detail *detail)
{
    ARENA_APPEND(changes->arena, changes->items, changes->count, (struct change){path, detail});
}

void changes_add(struct changes *changes, const struct archive_member *member, const struct contents *contents)
{
    const char *name = member->input.member;
    /* A container runtime removes a directory to make way for a file, and tar does not. */
    enum change_kind kind = changes->is_layer && member->type != MEMBER_DIRECTORY ? REPLACE_ALL : REPLACE_FILE;
    const struct change_detail *detail = &plain[kind];
    if (contents || member->type == MEMBER_HARD_LINK) {
        struct change_detail own = {kind,
                                    .entry = {arena_strdup(changes->arena, name), contents, .ignored = member->ignored},
                                    .target = member->type == MEMBER_HARD_LINK ? hash_of(member->target) : 0};
        detail = arena_copy(changes->arena, &own, 1, sizeof own);
    }
    add_change(changes, hash_of(name), detail);
}

bool changes_add_whiteout(struct changes *changes, const struct archive_member *member)
{
    const char *path = member->input.member, *name = file_name_of(path);
    size_t directory = (size_t)(name - path);
    if (!starts_with(name, WHITEOUT))
        return false;
    if (same_string(name, OPAQUE_WHITEOUT))
        add_change(changes, fnv1a(FNV1A_START, path, directory ? directory - 1 : 0), &plain[EMPTY_LOWER]);
    else
        add_change(changes,
                   fnv1a(fnv1a(FNV1A_START, path, directory), name + strlen(WHITEOUT), strlen(name + strlen(WHITEOUT))),
                   &plain[DELETE_LOWER]);
    return true;
}

/* A file that matters, or a directory above one. Each change has a time, which counts the changes from 1. */
struct path_node {
    uint64_t path;
    const struct path_node *parent;
    struct tree_entry entry; /* its contents are NULL for a directory, and for a file that was replaced */
    size_t time;             /* when the entry was put */
    size_t emptied;          /* whatever was put below it before this time is gone */
    UT_hash_handle hh;
};

struct replay {
    struct arena scratch;
    struct path_node *nodes;
    size_t time, layer_start;
};

static struct path_node *find_node(const struct replay *replay, uint64_t path)
{
    struct path_node *node;
    HASH_FIND(hh, replay->nodes, &path, sizeof path, node);
    return node;
}

/* Makes the nodes from the root to the path, and returns the last. */
static struct path_node *make_node(struct replay *replay, const char *name)
{
    struct path_node *parent = NULL;
    uint64_t path = FNV1A_START;
    for (size_t length = 0;; name += length, length = 1 + strcspn(name + 1, "/")) {
        path = fnv1a(path, name, length);
        struct path_node *node = find_node(replay, path);
        if (!node) {
            node = arena_copy(&replay->scratch, &(struct path_node){path, .parent = parent}, 1, sizeof *node);
            HASH_ADD(hh, replay->nodes, path, sizeof path, node);
        }
        if (!name[length])
            return node;
        parent = node;
    }
}

static bool exists(const struct path_node *node)
{
    for (const struct path_node *above = node->parent; above; above = above->parent)
        if (above->emptied > node->time)
            return false;
    return node->entry.contents;
}

static void apply(struct replay *replay, const struct change *change)
{
    enum change_kind kind = change->detail->kind;
    struct tree_entry entry = change->detail->entry;
    const struct path_node *target = change->detail->target ? find_node(replay, change->detail->target) : NULL;
    entry.file = ++replay->time;
    if (target && exists(target)) {
        entry.contents = target->entry.contents;
        entry.file = target->entry.file;
    }
    struct path_node *node = entry.contents ? make_node(replay, entry.name) : find_node(replay, change->path);
    if (!node)
        return;
    size_t before = kind == REPLACE_ALL || kind == REPLACE_FILE ? replay->time : replay->layer_start;
    /* A member that is named "." is no reason to empty the root. */
    if (kind != REPLACE_FILE && (node->parent || kind == EMPTY_LOWER) && node->emptied < before)
        node->emptied = before;
    if (kind != EMPTY_LOWER && node->time < before) {
        node->entry = entry;
        node->time = replay->time;
    }
}

static int compare_nodes(const struct path_node *a, const struct path_node *b)
{
    if (a->entry.file != b->entry.file)
        return a->entry.file < b->entry.file ? -1 : 1;
    return (a->time > b->time) - (a->time < b->time);
}

struct tree *changes_apply(struct arena *arena, const struct changes *const *layers, size_t count)
{
    struct replay replay = {0};
    for (size_t layer = 0; layer < count; layer++) {
        replay.layer_start = replay.time + 1;
        for (size_t i = 0; i < layers[layer]->count; i++)
            apply(&replay, &layers[layer]->items[i]);
    }
    HASH_SORT(replay.nodes, compare_nodes);
    struct tree tree = {0};
    for (const struct path_node *node = replay.nodes; node; node = node->hh.next) {
        if (!exists(node))
            continue;
        struct tree_entry entry = node->entry;
        entry.name = arena_strdup(arena, entry.name);
        ARENA_APPEND(arena, tree.entries, tree.count, entry);
    }
    HASH_CLEAR(hh, replay.nodes);
    arena_free(&replay.scratch);
    return tree.count ? arena_copy(arena, &tree, 1, sizeof tree) : NULL;
}
