/* Keeps kernel names that would never finish demangling out of the output. */
#include "kimgshim/common/demangle_check.h"
#include "kimgshim/check/check.h"

/* Appends the names that the record would show. False when memory ran out. */
static bool gather(struct arena *arena, const struct record *record, size_t gpu_count, struct strings *names)
{
    for (size_t gpu = 0; record->gpu_results && gpu < gpu_count; gpu++) {
        for (size_t i = 0; i < record->gpu_results[gpu].kernels.count; i++) {
            if (!(names->items = arena_grow(arena, names->items, names->count, sizeof *names->items)))
                return false;
            names->items[names->count++] = record->gpu_results[gpu].kernels.items[i];
        }
    }
    return true;
}

static void refuse(struct record *record, size_t gpu_count)
{
    record->error = "a kernel's name, once demangled, is longer than the limit of 1 MiB";
    for (size_t gpu = 0; gpu < gpu_count; gpu++)
        record->gpu_results[gpu].kernels.count = 0;
}

/* The names of all the records are checked together, because each check starts a process. */
void demangle_check_results(struct results *results)
{
    struct arena arena = {0};
    struct strings names = {0};
    size_t gpu_count = results->options->machine.device_count;
    size_t *ends = arena_alloc(&arena, results->record_count, sizeof *ends);
    for (size_t i = 0; ends && i < results->record_count && gather(&arena, &results->records[i], gpu_count, &names);
         i++)
        ends[i] = names.count;
    for (size_t record = 0, next = 0; ends && !arena.exhausted && next < names.count; next = ends[record]) {
        next += demangle_check(names.items + next, names.count - next);
        if (next == names.count)
            break;
        while (ends[record] <= next)
            record++;
        refuse(&results->records[record], gpu_count);
    }
    results->arena->exhausted |= arena.exhausted;
    arena_free(&arena);
}
