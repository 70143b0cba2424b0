#include "diagnose/findings.h"

#include "runtime/lock.h"
#include "runtime/python.h"
#include "runtime/stack.h"

enum {
    /* A job may run for weeks. Past the first limit, kernels are no longer told apart. */
    DETAILED_INCIDENTS = 512,
    MOST_INCIDENTS = 1024,
};

static struct incident *incidents;
static size_t held_count;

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

static void forget_held(void)
{
    held_count = 0;
}

static struct incident *add(struct arena *arena, const struct finding *finding, const char *key)
{
    struct incident *incident = HASH_COUNT(incidents) < MOST_INCIDENTS ? arena_alloc(arena, 1, sizeof *incident) : NULL;
    if (!incident)
        return NULL;
    incident->finding = *finding;
    if (!finding->suspected) {
        stack_describe(arena, &incident->finding);
        python_locate(arena, &incident->finding);
    }
    if (arena->exhausted)
        return NULL;
    HASH_ADD_KEYPTR(hh, incidents, key, strlen(key), incident);
    if (!HASH_ADDED(incident))
        return NULL;
    incident->arena = *arena;
    *arena = (struct arena){0};
    return incident;
}

static struct incident *find(const char *key)
{
    struct incident *incident = NULL;
    if (key)
        HASH_FIND_STR(incidents, key, incident);
    return incident;
}

struct incident *incident_record(struct arena *arena, const struct finding *finding, bool held)
{
    static struct fork_reset reset = {.reset = forget_held};
    shim_on_fork(&reset);
    held_count += held;

    struct finding kept = *finding;
    const char *key = key_of(arena, &kept);
    struct incident *incident = find(key);
    if (!incident && HASH_COUNT(incidents) >= DETAILED_INCIDENTS) {
        kept.kernel = kept.symbol = NULL;
        kept.candidates = (struct strings){0};
        key = key_of(arena, &kept);
        incident = find(key);
    }
    if (!incident && key && !arena->exhausted && (incident = add(arena, &kept, key)))
        incident->held = held;
    arena_free(arena);
    return incident;
}

size_t incidents_held(void)
{
    return held_count;
}
