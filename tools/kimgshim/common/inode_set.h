/* A set of files, for visiting each file once however many names it has. */
#pragma once

#include "base/arena.h"

#include <sys/stat.h>

/* Starts as {0}. */
struct inode_set {
    struct inode_entry *entries;
};

/* Adds the file. False if it was there already. */
bool inode_set_add(struct arena *arena, struct inode_set *set, const struct stat *status);

/* Call this before freeing the arena that holds the entries. */
void inode_set_clear(struct inode_set *set);
