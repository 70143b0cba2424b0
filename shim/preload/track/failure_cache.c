#include "track/failure_cache.h"

#include "base/util.h"
#include "host/cuda_api.h"
#include "loaded/peek.h"
#include "runtime/cell.h"
#include "runtime/lock.h"
#include "track/handles.h"

struct cached_failure {
    struct failure_key key;
    struct stored_finding *stored;
    struct cached_failure *next; /* of the same handle, or in one of the two lists below */
    UT_hash_handle hh;
};

static struct cached_failure *failures, *of_symbols, *of_unknown;

/* The hash takes eight bytes at a time, because a kernel's name can have thousands. */
static uint64_t hash_of(const char *name)
{
    size_t length = name ? strlen(name) : 0;
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += sizeof hash) {
        uint64_t word = 0;
        if (length - at >= sizeof word)
            memcpy(&word, name + at, sizeof word);
        else
            memcpy(&word, name + at, length - at);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

struct failure_key failure_key_of(const struct failure *failure)
{
    /* Only a name that the driver did not find is known to have been read. */
    struct arena arena = {0};
    bool was_read = failure->error->number == ERROR_NOT_FOUND;
    uint64_t hash = hash_of(was_read ? failure->name : peek_string(&arena, failure->name));
    /* A load has no subject and is never cached, because an image can have new contents at the same address. */
    const void *subject = arena.exhausted ? NULL : failure->subject;
    arena_free(&arena);
    return (struct failure_key){subject, failure->call, hash, cell_number(), failure->error->number, failure->device};
}

static struct cached_failure *find(const struct failure_key *key)
{
    struct cached_failure *found;
    HASH_FIND(hh, failures, key, sizeof *key, found);
    return found;
}

bool failure_cache_find(const struct failure_key *key, struct stored_finding **stored)
{
    if (!key->subject || !shim_lock())
        return false;
    const struct cached_failure *found = find(key);
    *stored = found ? found->stored : NULL;
    shim_unlock();
    return found;
}

static void add(const struct failure_key *key, struct stored_finding *stored, bool is_symbol)
{
    struct cached_failure *entry = calloc(1, sizeof *entry), **list = handle_failures(key->subject);
    if (!entry)
        return;
    entry->key = *key;
    entry->stored = stored;
    HASH_ADD(hh, failures, key, sizeof *key, entry);
    if (!HASH_ADDED(entry)) {
        free(entry);
        return;
    }
    if (!list)
        list = is_symbol ? &of_symbols : &of_unknown;
    entry->next = *list;
    *list = entry;
}

void failure_cache_add(const struct failure_key *key, struct stored_finding *stored)
{
    bool is_symbol = address_is_loaded(key->subject);
    if (!key->subject || !shim_lock())
        return;
    if (!find(key))
        add(key, stored, is_symbol);
    shim_unlock();
}

void failure_cache_drop(struct cached_failure **list)
{
    for (struct cached_failure *entry; (entry = *list);) {
        *list = entry->next;
        HASH_DEL(failures, entry); /* NOLINT(clang-analyzer-core.NullDereference): a table that holds it is not empty */
        free(entry);
    }
}

void failure_cache_drop_symbols(void)
{
    failure_cache_drop(&of_symbols);
}

void failure_cache_drop_unknown(void)
{
    failure_cache_drop(&of_unknown);
}

void failure_cache_abandon(void)
{
    failures = of_symbols = of_unknown = NULL;
}
