#include "track/starters.h"

#include "advice/build_setting.h"
#include "base/util.h"
#include "route/resolve.h"

#include <stdatomic.h>

enum {
    MOST_STARTERS = 64 /* later ones are not suspected */
};

static struct starter {
    _Atomic uintptr_t start, end; /* `end` is 0 while the library is not a candidate */
    atomic_bool delegates;        /* it may leave all its kernels to another library, as cuBLAS does to cuBLASLt */
} starters[MOST_STARTERS];
static _Atomic size_t starter_count;

/* The lookups that this thread has made since it last called cuInit. */
static THREAD_LOCAL struct runtime_lookups {
    const void *handle, *caller;
    struct runtime_signs signs;
    bool is_runtime; /* it asked for the driver's private tables, which only NVIDIA's own code can use */
} lookups;

void starters_note_dlsym(const void *handle, const char *name, const void *caller)
{
    if (same_string(name, "cuGetProcAddress_v2"))
        lookups = (struct runtime_lookups){handle, caller, .signs.release = 120};
    if (same_string(name, "cuCtxGetDevice_v2"))
        lookups.signs.release = 130;
    lookups.is_runtime |= same_string(name, "cuGetExportTable");
}

void starters_note_entry_point(const char *name)
{
    lookups.signs.asked_empty_name |= same_string(name, "");
    lookups.is_runtime |= same_string(name, "cuGetExportTable");
}

static size_t entries_in_use(void)
{
    size_t count = starter_count;
    return count < MOST_STARTERS ? count : MOST_STARTERS;
}

void starters_note_init(const void *caller, bool succeeded)
{
    struct object object;
    bool by_runtime = lookups.is_runtime, loads_are_seen = lookups.signs.release >= 120;
    lookups = (struct runtime_lookups){0};
    /* A shared runtime is left out, because the wrappers see each failure of its users. */
    if (!by_runtime || !succeeded || !object_at(caller, &object) || object_is_runtime(&object))
        return;
    /* cuBLAS also calls cuInit from code of its own, after its runtime has. */
    for (size_t i = entries_in_use(); i-- > 0;)
        if (starters[i].start == object.start)
            return;
    size_t index = starter_count++;
    if (index < MOST_STARTERS) {
        starters[index].delegates = loads_are_seen && project_of(&(struct library){.path = object.name})->closed_source;
        starters[index].start = object.start;
        starters[index].end = object.end;
    }
}

bool starters_note_close(const void *handle, const void *caller, struct runtime_signs *signs)
{
    struct object closer;
    if (!lookups.is_runtime || handle != lookups.handle)
        return false;
    struct runtime_lookups ended = lookups;
    lookups = (struct runtime_lookups){0};
    *signs = ended.signs;
    return object_at(caller, &closer) && object_holds(&closer, ended.caller);
}

void starters_note_kernel_found(const void *caller)
{
    for (size_t i = entries_in_use(); i-- > 0;)
        if (starters[i].end &&
            (starters[i].delegates || ((uintptr_t)caller < starters[i].end && (uintptr_t)caller >= starters[i].start)))
            starters[i].end = 0;
}

void starters_drop_unloaded(void)
{
    for (size_t i = entries_in_use(); i-- > 0;)
        if (starters[i].start && !address_is_loaded((const void *)starters[i].start))
            starters[i].start = starters[i].end = 0;
}

const void *starters_next_unproven(size_t *position)
{
    while (*position < entries_in_use()) {
        const struct starter *starter = &starters[(*position)++];
        if (starter->end)
            return (const void *)starter->start;
    }
    return NULL;
}

void starters_after_fork(void)
{
    for (size_t i = entries_in_use(); i-- > 0;)
        starters[i].start = starters[i].end = 0;
    starter_count = 0;
}
