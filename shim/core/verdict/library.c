#include "verdict/library.h"

#include "base/util.h"
#include "catalog/libraries.h"

const char *library_state_name(enum library_state state)
{
    static const char *const names[] = {
        [LIBRARY_NO_CODE] = "no-code", [LIBRARY_NATIVE] = "native",   [LIBRARY_JIT] = "jit",
        [LIBRARY_PARTIAL] = "partial", [LIBRARY_MISSING] = "missing", [LIBRARY_UNKNOWN] = "unknown",
    };
    return (size_t)state < COUNT_OF(names) ? names[state] : NULL;
}

/* The result of loading one module. These are bits, so that several can be asked for at once. */
enum outcome {
    OUTCOME_NONE = 0, /* it has nothing that the driver loads: no image, or LTO-IR alone */
    OUTCOME_NATIVE = 1,
    OUTCOME_JIT = 2,
    OUTCOME_MISSING = 4,
    OUTCOME_UNKNOWN = 8,
    OUTCOME_ANY = 15,
};

struct module_result {
    unsigned char outcome, span;
};

struct library_evaluation {
    struct arena *arena;
    const struct source *source;
    struct inventory *inventory;
    const struct target *target;
    struct module_result *results; /* one for each item */
    unsigned span;                 /* only modules with at least this many major architectures are selected */
    bool out_of_memory;
};

static bool has_loadable_image(const struct module *module)
{
    for (size_t i = 0; i < module->image_count; i++)
        if (module->images[i].kind != IMAGE_LTO)
            return true;
    return false;
}

static enum outcome outcome_of(const struct module *module, const struct target *target)
{
    if (!has_loadable_image(module))
        return OUTCOME_NONE;
    if (!target)
        return OUTCOME_UNKNOWN;
    struct verdict verdict = judge_module(module, target);
    if (verdict.cause == CAUSE_NONE)
        return verdict.image && verdict.image->kind == IMAGE_PTX ? OUTCOME_JIT : OUTCOME_NATIVE;
    return verdict.cause == CAUSE_UNKNOWN || verdict.cause == CAUSE_BAD_IMAGE ? OUTCOME_UNKNOWN : OUTCOME_MISSING;
}

static unsigned span_of(const struct module *module)
{
    uint64_t majors = 0;
    for (size_t i = 0; i < module->image_count; i++)
        if (module->images[i].kind != IMAGE_LTO)
            majors |= UINT64_C(1) << (module->images[i].sm / 10 % 64);
    return (unsigned)__builtin_popcountll(majors);
}

static bool start_evaluation(struct library_evaluation *evaluation)
{
    const struct inventory *inventory = evaluation->inventory;
    evaluation->results = arena_alloc(evaluation->arena, inventory->count, sizeof *evaluation->results);
    for (size_t i = 0; evaluation->results && i < inventory->count; i++) {
        const struct module *module = &inventory->items[i].module;
        evaluation->results[i] = (struct module_result){outcome_of(module, evaluation->target), span_of(module)};
    }
    return evaluation->results != NULL;
}

static bool is_selected(const struct library_evaluation *evaluation, size_t index, unsigned outcomes)
{
    return evaluation->results[index].outcome & outcomes && evaluation->results[index].span >= evaluation->span &&
           evaluation->inventory->items[index].has_kernels != PRESENCE_NO;
}

static void open_item(struct library_evaluation *evaluation, struct inventory_item *item)
{
    if (evaluation->source && !evaluation->out_of_memory)
        evaluation->out_of_memory = !inventory_open(evaluation->arena, evaluation->source, evaluation->inventory, item);
}

/* Returns a module that has one of these outcomes and holds kernels, or may hold them; NULL if there is none. */
static const struct inventory_item *find_example(struct library_evaluation *evaluation, unsigned outcomes)
{
    struct inventory_item *items = evaluation->inventory->items;
    for (size_t i = 0; i < evaluation->inventory->count; i++)
        if (is_selected(evaluation, i, outcomes) &&
            (items[i].has_kernels == PRESENCE_YES || inventory_cost(&items[i]) > LARGEST_WITHOUT_KERNELS))
            return &items[i];
    for (size_t i = 0; i < evaluation->inventory->count; i++) {
        if (!is_selected(evaluation, i, outcomes))
            continue;
        open_item(evaluation, &items[i]);
        if (items[i].has_kernels != PRESENCE_NO)
            return &items[i];
    }
    return NULL;
}

/* Selects only the baseline: of the modules with kernels, those that cover the most major architectures. */
static void narrow_to_baseline(struct library_evaluation *evaluation)
{
    for (size_t i = 0; i < evaluation->inventory->count; i++)
        if (evaluation->results[i].span > evaluation->span)
            evaluation->span = evaluation->results[i].span;
    while (evaluation->span && !find_example(evaluation, OUTCOME_ANY))
        evaluation->span--;
}

static bool only_specific(const struct module *module)
{
    for (size_t i = 0; i < module->image_count; i++)
        if (!module->images[i].suffix)
            return false;
    return true;
}

static void open_missing(struct library_evaluation *evaluation, uint64_t *budget)
{
    struct inventory_item *items = evaluation->inventory->items;
    uint64_t left = *budget;
    for (size_t i = 0; i < evaluation->inventory->count; i++)
        if (is_selected(evaluation, i, OUTCOME_MISSING) &&
            __builtin_sub_overflow(left, inventory_cost(&items[i]), &left))
            return;
    *budget = left;
    for (size_t i = 0; i < evaluation->inventory->count; i++)
        if (is_selected(evaluation, i, OUTCOME_MISSING))
            open_item(evaluation, &items[i]);
}

static void list_missing(struct library_evaluation *evaluation, struct library_verdict *verdict)
{
    const struct inventory_item *items = evaluation->inventory->items;
    size_t name_count = 0;
    verdict->missing_complete = verdict->missing_only_specific = true;
    for (size_t i = 0; i < evaluation->inventory->count; i++) {
        verdict->modules_other += is_selected(evaluation, i, OUTCOME_ANY & ~OUTCOME_MISSING);
        if (!is_selected(evaluation, i, OUTCOME_MISSING))
            continue;
        verdict->modules_missing++;
        verdict->missing_complete &= items[i].has_kernels == PRESENCE_YES;
        verdict->missing_only_specific &= only_specific(&items[i].module);
        name_count += items[i].kernels.count;
    }
    if (!verdict->missing_complete || name_count == 0)
        return;
    struct strings *names = &verdict->missing;
    names->items = arena_alloc(evaluation->arena, name_count, sizeof *names->items);
    evaluation->out_of_memory |= !names->items;
    for (size_t i = 0; names->items && i < evaluation->inventory->count; i++)
        for (size_t k = 0; is_selected(evaluation, i, OUTCOME_MISSING) && k < items[i].kernels.count; k++)
            names->items[names->count++] = items[i].kernels.items[k];
}

static void set_verdict(const struct library_evaluation *evaluation, enum library_state state,
                        const struct module *example, struct library_verdict *verdict)
{
    verdict->state = state;
    verdict->example = *example;
    verdict->cause = judge_module(example, evaluation->target).cause;
}

/* Prefers a missing module with ordinary targets. One with only `a` or `f` targets is probably missing on purpose. */
static const struct inventory_item *best_missing_example(const struct library_evaluation *evaluation,
                                                         const struct inventory_item *missing)
{
    const struct inventory_item *items = evaluation->inventory->items;
    for (size_t i = 0; only_specific(&missing->module) && i < evaluation->inventory->count; i++)
        if (is_selected(evaluation, i, OUTCOME_MISSING) && items[i].has_kernels == PRESENCE_YES)
            missing = &items[i];
    return missing;
}

static void judge_every_module(struct library_evaluation *evaluation, struct library_verdict *verdict)
{
    const struct inventory_item *example;
    if ((example = find_example(evaluation, OUTCOME_UNKNOWN))) {
        set_verdict(evaluation, LIBRARY_UNKNOWN, &example->module, verdict);
    } else if ((example = find_example(evaluation, OUTCOME_MISSING))) {
        bool some_load = find_example(evaluation, OUTCOME_NATIVE | OUTCOME_JIT);
        set_verdict(evaluation, some_load ? LIBRARY_PARTIAL : LIBRARY_MISSING,
                    &best_missing_example(evaluation, example)->module, verdict);
    } else if ((example = find_example(evaluation, OUTCOME_JIT))) {
        set_verdict(evaluation, LIBRARY_JIT, &example->module, verdict);
    } else if ((example = find_example(evaluation, OUTCOME_NATIVE))) {
        set_verdict(evaluation, LIBRARY_NATIVE, &example->module, verdict);
    }
}

static void judge_baseline(struct library_evaluation *evaluation, struct library_verdict *verdict)
{
    static const struct {
        enum outcome outcome;
        enum library_state state;
    } best_first[] = {{OUTCOME_NATIVE, LIBRARY_NATIVE},
                      {OUTCOME_JIT, LIBRARY_JIT},
                      {OUTCOME_UNKNOWN, LIBRARY_UNKNOWN},
                      {OUTCOME_MISSING, LIBRARY_MISSING}};
    narrow_to_baseline(evaluation);
    for (size_t i = 0; i < COUNT_OF(best_first) && verdict->state == LIBRARY_NO_CODE; i++) {
        const struct inventory_item *example = find_example(evaluation, best_first[i].outcome);
        if (example)
            set_verdict(evaluation, best_first[i].state, &example->module, verdict);
    }
    evaluation->span = 0;
}

static void judge_merged(struct library_evaluation *evaluation, struct library_verdict *verdict)
{
    static const enum library_state states[] = {[OUTCOME_NONE] = LIBRARY_NO_CODE,
                                                [OUTCOME_NATIVE] = LIBRARY_NATIVE,
                                                [OUTCOME_JIT] = LIBRARY_JIT,
                                                [OUTCOME_MISSING] = LIBRARY_MISSING,
                                                [OUTCOME_UNKNOWN] = LIBRARY_UNKNOWN};
    struct module merged;
    if (!inventory_merge(evaluation->arena, evaluation->inventory, &merged))
        evaluation->out_of_memory = true;
    else if (find_example(evaluation, OUTCOME_ANY))
        set_verdict(evaluation, states[outcome_of(&merged, evaluation->target)], &merged, verdict);
}

bool judge_inventory(struct arena *arena, const struct source *source, struct inventory *inventory, bool multi_arch,
                     const struct target *target, uint64_t *budget, struct library_verdict *verdict)
{
    *verdict = (struct library_verdict){.missing_complete = true};
    struct library_evaluation evaluation = {.arena = arena, .source = source, .inventory = inventory, .target = target};
    if (inventory->count) {
        if (!start_evaluation(&evaluation))
            return false;
        open_missing(&evaluation, budget);
        (inventory->merged ? judge_merged : multi_arch ? judge_baseline : judge_every_module)(&evaluation, verdict);
        list_missing(&evaluation, verdict);
    }
    verdict->error = inventory->error;
    if (inventory->error) {
        verdict->state = LIBRARY_UNKNOWN;
        verdict->cause = CAUSE_UNKNOWN;
        verdict->missing_complete = false;
    }
    return !evaluation.out_of_memory;
}

bool judge_library(struct arena *arena, const struct source *source, const char *path, const struct target *target,
                   uint64_t *budget, struct library_verdict *verdict)
{
    /* A scratch arena holds the headers of all the modules, because the caller keeps only one module and some names. */
    struct arena scratch = {0};
    struct inventory inventory;
    struct library_verdict found;
    bool done = inventory_read(&scratch, source, &inventory) &&
                judge_inventory(&scratch, source, &inventory, library_is_multi_arch(path), target, budget, &found);
    if (done) {
        *verdict = found;
        verdict->missing = (struct strings){0};
        verdict->error = arena_strdup(arena, found.error);
        done = module_copy(arena, &found.example, &verdict->example) && (verdict->error || !found.error);
    }
    for (size_t i = 0; done && i < found.missing.count; i++)
        done = strings_add(arena, &verdict->missing, found.missing.items[i]);
    arena_free(&scratch);
    if (!done) {
        *verdict = (struct library_verdict){.state = LIBRARY_UNKNOWN, .cause = CAUSE_UNKNOWN};
        arena->exhausted = true;
    }
    return done;
}

bool inventory_find_kernels(struct arena *arena, const struct source *source, struct inventory *inventory, bool *found)
{
    struct library_evaluation evaluation = {.arena = arena, .source = source, .inventory = inventory};
    *found = false;
    if (inventory->count == 0)
        return true;
    if (!start_evaluation(&evaluation))
        return false;
    *found = find_example(&evaluation, OUTCOME_ANY) != NULL;
    return !evaluation.out_of_memory;
}
