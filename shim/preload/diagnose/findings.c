#include "diagnose/findings.h"

#include "runtime/lock.h"
#include "runtime/python.h"
#include "runtime/stack.h"

enum {
    /* These limits bound the memory of a long job. Past the first, findings that differ only in their kernel are
     * merged. */
    MOST_DETAILED_FINDINGS = 512,
    MOST_STORED_FINDINGS = 1024,
};

static struct stored_finding *stored_findings;
static size_t deferred_count;

static const char *or_empty(const char *string)
{
    return string ? string : "";
}

static const char *key_of(struct arena *arena, const struct finding *finding)
{
    return arena_printf(arena, "%d %d %d %d %s\n%s\n%s\n%s", finding->severity, finding->cause, finding->error,
                        finding->device.index, or_empty(finding->call), or_empty(finding->library.path),
                        or_empty(finding->kernel), or_empty(finding->symbol));
}

static void forget_deferred(void)
{
    deferred_count = 0;
}

static struct stored_finding *add(struct arena *arena, const struct finding *finding, const char *key)
{
    struct stored_finding *stored =
        HASH_COUNT(stored_findings) < MOST_STORED_FINDINGS ? arena_alloc(arena, 1, sizeof *stored) : NULL;
    if (!stored)
        return NULL;
    stored->finding = *finding;
    if (!finding->suspected) {
        stack_describe(arena, &stored->finding);
        python_locate(arena, &stored->finding);
    }
    if (arena->exhausted)
        return NULL;
    HASH_ADD_KEYPTR(hh, stored_findings, key, strlen(key), stored);
    if (!HASH_ADDED(stored))
        return NULL;
    stored->arena = *arena;
    *arena = (struct arena){0};
    return stored;
}

static struct stored_finding *find(const char *key)
{
    struct stored_finding *stored = NULL;
    if (key)
        HASH_FIND_STR(stored_findings, key, stored);
    return stored;
}

struct stored_finding *findings_store(struct arena *arena, const struct finding *finding, bool deferred)
{
    static struct fork_reset reset = {.reset = forget_deferred};
    shim_on_fork(&reset);
    deferred_count += deferred;

    struct finding kept = *finding;
    const char *key = key_of(arena, &kept);
    struct stored_finding *stored = find(key);
    if (!stored && HASH_COUNT(stored_findings) >= MOST_DETAILED_FINDINGS) {
        kept.kernel = kept.symbol = NULL;
        kept.candidates = (struct strings){0};
        key = key_of(arena, &kept);
        stored = find(key);
    }
    if (!stored && key && !arena->exhausted && (stored = add(arena, &kept, key)))
        stored->deferred = deferred;
    arena_free(arena);
    return stored;
}

size_t findings_deferred(void)
{
    return deferred_count;
}
