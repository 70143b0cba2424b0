#include "kimgshim/common/inode_set.h"

#include "base/util.h"

struct inode_entry {
    struct inode_key {
        uint64_t device, inode;
    } key;
    UT_hash_handle hh;
};

bool inode_set_add(struct arena *arena, struct inode_set *set, const struct stat *status)
{
    struct inode_key key = {status->st_dev, status->st_ino};
    struct inode_entry *entry;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the analyser takes the key's bytes as unset */
    HASH_FIND(hh, set->entries, &key, sizeof key, entry);
    if (entry)
        return false;
    entry = arena_alloc(arena, 1, sizeof *entry);
    entry->key = key;
    HASH_ADD(hh, set->entries, key, sizeof key, entry);
    return true;
}

void inode_set_clear(struct inode_set *set)
{
    HASH_CLEAR(hh, set->entries);
}
