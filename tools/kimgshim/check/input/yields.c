#include "kimgshim/check/input/yields.h"

#include "base/hash.h"

/* The records that one member gave. */
struct yield {
    size_t first, end;
    UT_hash_handle hh;
};

static struct yield *add_yield(struct yields *yields, const char *name)
{
    struct yield *yield = arena_alloc(&yields->arena, 1, sizeof *yield);
    const char *key = arena_strdup(&yields->arena, name);
    if (!yield || !key)
        return NULL;
    HASH_ADD_KEYPTR(hh, yields->by_name, key, strlen(key), yield);
    return HASH_ADDED(yield) ? yield : NULL;
}

void yields_note(struct yields *yields, struct survey *survey, const char *name, size_t first)
{
    struct yield *yield;
    HASH_FIND_STR(yields->by_name, name, yield);
    if (!yield && first == survey->record_count)
        return;
    if (!yield && !(yield = add_yield(yields, name))) {
        survey->arena->exhausted = true;
        return;
    }
    for (size_t i = yield->first; i < yield->end; i++)
        survey->records[i].superseded = true;
    yield->first = first;
    yield->end = survey->record_count;
}

void yields_free(struct yields *yields)
{
    HASH_CLEAR(hh, yields->by_name);
    arena_free(&yields->arena);
}
