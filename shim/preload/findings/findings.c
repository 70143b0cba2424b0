#include "findings/findings.h"

#include "output/message.h"
#include "runtime/cell.h"
#include "runtime/lock.h"
#include "runtime/log.h"
#include "stack/python.h"
#include "stack/stack.h"

enum {
    /* These limits bound the memory of a long job. Past the first, findings that differ only in their kernel are
     * merged. */
    MOST_DETAILED_FINDINGS = 512,
    MOST_STORED_FINDINGS = 1024,
};

static struct stored_finding *stored_findings;
static _Atomic size_t stored_count, deferred_count;

static const char *or_empty(const char *string)
{
    return string ? string : "";
}

static const char *key_of(struct arena *arena, const struct finding *finding, enum disposition disposition)
{
    return arena_printf(arena, "%u %d %d %d %d %d %u %s\n%s\n%s\n%s\n%s", cell_number(), disposition, finding->severity,
                        finding->cause, finding->error, finding->device.index, finding->device.sm,
                        or_empty(finding->call), or_empty(finding->library.path), or_empty(finding->kernel),
                        or_empty(finding->symbol), or_empty(finding->compiler.asked));
}

/* Returns the finding that has this key. If there is none, `fresh` is added, unless it is NULL. */
static struct stored_finding *find_or_add(const char *key, struct stored_finding *fresh)
{
    struct stored_finding *stored = NULL;
    if (!key || !shim_lock())
        return NULL;
    HASH_FIND_STR(stored_findings, key, stored);
    if (!stored && fresh) {
        HASH_ADD_KEYPTR(hh, stored_findings, key, strlen(key), fresh);
        stored = HASH_ADDED(fresh) ? fresh : NULL;
        stored_count += stored != NULL;
    }
    shim_unlock();
    return stored;
}

static struct stored_finding *new_finding(struct arena *arena, const struct finding *finding, bool with_stacks,
                                          enum disposition disposition)
{
    struct stored_finding *fresh = arena_alloc(arena, 1, sizeof *fresh);
    if (!fresh)
        return NULL;
    fresh->finding = *finding;
    fresh->disposition = disposition;
    if (with_stacks) {
        stack_describe(arena, &fresh->finding);
        python_locate(arena, &fresh->finding);
    }
    if (disposition == DISPOSITION_DEFER)
        fresh->brief = log_prepare(arena, message_brief(arena, finding));
    return arena->exhausted ? NULL : fresh;
}

struct stored_finding *findings_store(struct arena *arena, const struct finding *finding, bool with_stacks,
                                      enum disposition disposition)
{
    deferred_count += disposition != DISPOSITION_EMIT;
    struct finding kept = *finding;
    const char *key = key_of(arena, &kept, disposition);
    struct stored_finding *stored = find_or_add(key, NULL), *fresh = NULL;
    if (!stored && stored_count >= MOST_DETAILED_FINDINGS) {
        kept.kernel = kept.symbol = NULL;
        kept.candidates = (struct strings){0};
        key = key_of(arena, &kept, disposition);
        stored = find_or_add(key, NULL);
    }
    if (!stored && stored_count < MOST_STORED_FINDINGS && (fresh = new_finding(arena, &kept, with_stacks, disposition)))
        stored = find_or_add(key, fresh);
    if (stored && stored == fresh)
        *arena = (struct arena){0};
    return stored;
}

size_t findings_deferred(void)
{
    return deferred_count;
}

void findings_after_fork(bool torn)
{
    deferred_count = 0;
    if (torn) {
        stored_findings = NULL;
        stored_count = 0;
    }
}
