/* Judges a wheel's summaries as `check` does, for the GPUs that were asked about. */
#include "base/util.h"
#include "kimgshim/common/env.h"
#include "kimgshim/find/find.h"

/* A wheel of which no file loads does not cover the GPU, even where `check` would call it only limited. */
static struct wheel_verdict verdict_on(struct arena *arena, const struct results *results, size_t gpu)
{
    struct gpu_verdict whole = gpu_verdict_of(results, gpu);
    struct wheel_verdict verdict = {whole.status, whole.has_code, .oldest_driver = whole.oldest_driver};
    const struct record *worst = NULL;
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        const char *name = file_name_of(record->path);
        enum reason reason = record->reasons[gpu];
        if (status_of(reason) == STATUS_LIMITED)
            xstrings_add(arena, &verdict.limited, name, NULL);
        bool runs = reason == REASON_OTHER_GPUS && !record->verdicts[gpu].main_missing;
        if (status_of(reason) == STATUS_LIMITED && !runs)
            xstrings_add(arena, &verdict.missing, name, NULL);
        if (reason == REASON_SIBLING)
            xstrings_add(arena, &verdict.replaced, name, NULL);
        if (!record->summary || reason == REASON_SIBLING)
            continue;
        if (reason == REASON_JIT)
            xstrings_add(arena, &verdict.ptx, name, NULL);
        verdict.files += !record->verdicts[gpu].main_missing && reason < REASON_UNREADABLE;
        if (!worst || reason > worst->reasons[gpu] || (reason == worst->reasons[gpu] && record->bytes > worst->bytes))
            worst = record;
    }
    if (worst && !verdict.files && verdict.status == STATUS_LIMITED)
        verdict.status = STATUS_FAILS;
    if (worst && verdict.status == STATUS_FAILS)
        verdict.cause = worst->verdicts[gpu].cause;
    return verdict;
}

void candidate_judge(const struct find_question *question, struct candidate *candidate)
{
    struct arena scratch = {0};
    struct hardware hardware = question->gpus;
    size_t gpus = hardware.machine.device_count;
    /* The answer gives the oldest driver that would do, and does not depend on this shell's JIT variables. */
    for (size_t gpu = 0; gpu < gpus; gpu++) {
        hardware.drivers[gpu] = (struct driver){0};
        hardware.targets[gpu].jit_forced = hardware.targets[gpu].jit_disabled = false;
    }
    struct results results = {&scratch, .hardware = &hardware};
    wheel_add_files(&candidate->wheel, &results);
    results_judge(&results);
    candidate->verdicts = arena_alloc(question->arena, gpus, sizeof *candidate->verdicts);
    bool any_unknown = false;
    for (size_t gpu = 0; gpu < gpus; gpu++) {
        candidate->verdicts[gpu] = verdict_on(question->arena, &results, gpu);
        any_unknown |= candidate->verdicts[gpu].status == STATUS_UNKNOWN;
    }
    for (size_t i = 0; any_unknown && i < results.record_count && !candidate->error; i++)
        if (results.records[i].error)
            candidate->error = arena_printf(question->arena, "%s: %s", file_name_of(results.records[i].path),
                                            results.records[i].error);
    arena_free(&scratch);
}

/* Names are compared up to their first dot, because what follows differs between releases and Pythons. */
static const char *first_among(const struct strings *files, const struct strings *names)
{
    for (size_t i = 0; i < files->count; i++) {
        size_t length = strcspn(files->items[i], ".");
        for (size_t k = 0; k < names->count; k++)
            if (strcspn(names->items[k], ".") == length && memcmp(names->items[k], files->items[i], length) == 0)
                return files->items[i];
    }
    return NULL;
}

const char *library_lacking(const struct find_question *question, const struct wheel_verdict *verdict)
{
    const char *lacking[] = {
        first_among(&verdict->missing, &question->needed), first_among(&verdict->limited, &question->needed_in_full),
        first_among(&verdict->replaced, &question->needed), first_among(&verdict->replaced, &question->needed_in_full)};
    size_t i = 0;
    while (i + 1 < COUNT_OF(lacking) && !lacking[i])
        i++;
    return lacking[i];
}

bool candidate_covers(const struct find_question *question, const struct candidate *candidate)
{
    for (size_t gpu = 0; candidate->verdicts && gpu < question->gpus.machine.device_count; gpu++)
        if (!candidate->verdicts[gpu].has_code || candidate->verdicts[gpu].status > STATUS_LIMITED ||
            library_lacking(question, &candidate->verdicts[gpu]))
            return false;
    return candidate->verdicts != NULL;
}
