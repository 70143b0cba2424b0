/* 64-bit hashes stand in for the paths of an archive, which may be millions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* FNV-1a. `salt` tells apart different facts about one path. */
static inline uint64_t hash_path(unsigned char salt, const char *path, size_t length)
{
    const uint64_t prime = 0x100000001b3;
    uint64_t hash = (0xcbf29ce484222325 ^ salt) * prime;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)path[i]) * prime;
    return hash;
}

/* For qsort and bsearch, over hashes or structs that begin with one. */
static inline int compare_hashes(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}
