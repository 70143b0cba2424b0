/* A node is filled before it is linked in, and is never freed, so readers and a forked child always see a whole tree.
 */
#include "route/route_table.h"

#include "base/util.h"

enum {
    BYTES_PER_PAGE = 1 << 12,
    BYTES_PER_LEAF = 1 << 21,
    BLOCK_SIZE = 256 << 10, /* only the pages that are used take memory */
};

_Atomic(struct route_branch *) route_branches[65536];

/* Stands for every leaf that has not been allocated. */
static struct route_leaf unseen_leaf;

static struct route_leaf *leaf_of(uintptr_t address)
{
    struct route_branch *branch = *branch_entry(address);
    struct route_leaf *leaf = branch ? *leaf_entry(branch, address) : NULL;
    return leaf == &unseen_leaf ? NULL : leaf;
}

struct route *route_table_find(const void *address)
{
    struct route_leaf *leaf = leaf_of((uintptr_t)address);
    struct route *route = leaf ? *route_entry(leaf, (uintptr_t)address) : NULL;
    return route == &unseen_route ? NULL : route;
}

/* The number of nodes varies with the load addresses. They are cut from one large block, so that the shim's allocations
 * are the same in every run of a program. */
static void *allocate_node(size_t size)
{
    static _Atomic(char *) block;
    static _Atomic size_t left;
    if (left < size) {
        block = malloc(BLOCK_SIZE);
        left = block ? BLOCK_SIZE : 0;
    }
    if (!block)
        return NULL;
    left -= size;
    return block + left;
}

static struct route_leaf *mark_unseen(struct route_leaf *leaf)
{
    for (size_t i = 0; leaf && i < COUNT_OF(leaf->routes); i++)
        atomic_store_explicit(&leaf->routes[i], &unseen_route, memory_order_relaxed);
    return leaf;
}

static struct route_branch *new_branch(void)
{
    struct route_leaf *leaf = mark_unseen(&unseen_leaf);
    struct route_branch *branch = allocate_node(sizeof *branch);
    for (size_t i = 0; branch && i < COUNT_OF(branch->leaves); i++)
        atomic_init(&branch->leaves[i], leaf);
    return branch;
}

void route_table_set(const void *address, struct route *route)
{
    uintptr_t bits = (uintptr_t)address;
    if (bits >> 48)
        return; /* the entry belongs to a lower address */
    if (!*branch_entry(bits))
        *branch_entry(bits) = new_branch();
    struct route_branch *branch = *branch_entry(bits);
    struct route_leaf *leaf = leaf_of(bits);
    if (branch && !leaf && (leaf = mark_unseen(allocate_node(sizeof *leaf))))
        *leaf_entry(branch, bits) = leaf;
    if (leaf)
        *route_entry(leaf, bits) = route;
}

void route_table_reassign(uintptr_t start, uintptr_t end, struct route *route)
{
    for (uintptr_t page = start - start % BYTES_PER_PAGE; page < end; page += BYTES_PER_PAGE) {
        struct route_leaf *leaf = leaf_of(page);
        if (!leaf)
            page |= BYTES_PER_LEAF - BYTES_PER_PAGE; /* skips to the leaf's last page */
        else if (*route_entry(leaf, page) != &unseen_route)
            *route_entry(leaf, page) = route;
    }
}
