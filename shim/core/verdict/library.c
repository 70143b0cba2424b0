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

/* How one module fares. These are bits, so that several can be asked for at once. */
enum outcome {
    OUTCOME_NONE = 0, /* it has nothing that the driver loads: no image, or LTO-IR alone */
    OUTCOME_NATIVE = 1,
    OUTCOME_JIT = 2,
    OUTCOME_LACKING = 4,
    OUTCOME_UNKNOWN = 8,
    OUTCOME_ANY = 15,
};

struct standing {
    unsigned char outcome, span;
};

struct trial {
    struct arena *arena;
    const struct source *source;
    struct inventory *inventory;
    const struct target *target;
    struct standing *standings; /* one for each item */
    unsigned span;              /* only modules that span at least this many major architectures count */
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
    return verdict.cause == CAUSE_UNKNOWN || verdict.cause == CAUSE_BAD_IMAGE ? OUTCOME_UNKNOWN : OUTCOME_LACKING;
}

static unsigned span_of(const struct module *module)
{
    uint64_t majors = 0;
    for (size_t i = 0; i < module->image_count; i++)
        if (module->images[i].kind != IMAGE_LTO)
            majors |= UINT64_C(1) << (module->images[i].sm / 10 % 64);
    return (unsigned)__builtin_popcountll(majors);
}

static bool open_trial(struct trial *trial)
{
    const struct inventory *inventory = trial->inventory;
    trial->standings = arena_alloc(trial->arena, inventory->count, sizeof *trial->standings);
    for (size_t i = 0; trial->standings && i < inventory->count; i++) {
        const struct module *module = &inventory->items[i].module;
        trial->standings[i] = (struct standing){outcome_of(module, trial->target), span_of(module)};
    }
    return trial->standings != NULL;
}

static bool counts(const struct trial *trial, size_t index, unsigned outcomes)
{
    return trial->standings[index].outcome & outcomes && trial->standings[index].span >= trial->span &&
           trial->inventory->items[index].has_kernels != PRESENCE_NO;
}

static void open_item(struct trial *trial, struct inventory_item *item)
{
    if (trial->source && !trial->out_of_memory)
        trial->out_of_memory = !inventory_open(trial->arena, trial->source, trial->inventory, item);
}

/* A module with one of these outcomes that holds kernels, or may; NULL if there is none. */
static const struct inventory_item *find_witness(struct trial *trial, unsigned outcomes)
{
    struct inventory_item *items = trial->inventory->items;
    for (size_t i = 0; i < trial->inventory->count; i++)
        if (counts(trial, i, outcomes) &&
            (items[i].has_kernels == PRESENCE_YES || inventory_cost(&items[i]) > LARGEST_WITHOUT_KERNELS))
            return &items[i];
    for (size_t i = 0; i < trial->inventory->count; i++) {
        if (!counts(trial, i, outcomes))
            continue;
        open_item(trial, &items[i]);
        if (items[i].has_kernels != PRESENCE_NO)
            return &items[i];
    }
    return NULL;
}

/* Narrows the trial to the baseline: the modules with kernels that span the most major architectures. */
static void keep_to_baseline(struct trial *trial)
{
    for (size_t i = 0; i < trial->inventory->count; i++)
        if (trial->standings[i].span > trial->span)
            trial->span = trial->standings[i].span;
    while (trial->span && !find_witness(trial, OUTCOME_ANY))
        trial->span--;
}

static bool only_specific(const struct module *module)
{
    for (size_t i = 0; i < module->image_count; i++)
        if (!module->images[i].suffix)
            return false;
    return true;
}

static void open_lacking(struct trial *trial, uint64_t *budget)
{
    struct inventory_item *items = trial->inventory->items;
    uint64_t left = *budget;
    for (size_t i = 0; i < trial->inventory->count; i++)
        if (counts(trial, i, OUTCOME_LACKING) && __builtin_sub_overflow(left, inventory_cost(&items[i]), &left))
            return;
    *budget = left;
    for (size_t i = 0; i < trial->inventory->count; i++)
        if (counts(trial, i, OUTCOME_LACKING))
            open_item(trial, &items[i]);
}

static void list_lacking(struct trial *trial, struct library_verdict *verdict)
{
    const struct inventory_item *items = trial->inventory->items;
    size_t name_count = 0;
    verdict->lacking_complete = verdict->lacking_only_specific = true;
    for (size_t i = 0; i < trial->inventory->count; i++) {
        verdict->modules_other += counts(trial, i, OUTCOME_ANY & ~OUTCOME_LACKING);
        if (!counts(trial, i, OUTCOME_LACKING))
            continue;
        verdict->modules_lacking++;
        verdict->lacking_complete &= items[i].has_kernels == PRESENCE_YES;
        verdict->lacking_only_specific &= only_specific(&items[i].module);
        name_count += items[i].kernels.count;
    }
    if (!verdict->lacking_complete || name_count == 0)
        return;
    struct strings *names = &verdict->lacking;
    names->items = arena_alloc(trial->arena, name_count, sizeof *names->items);
    trial->out_of_memory |= !names->items;
    for (size_t i = 0; names->items && i < trial->inventory->count; i++)
        for (size_t k = 0; counts(trial, i, OUTCOME_LACKING) && k < items[i].kernels.count; k++)
            names->items[names->count++] = items[i].kernels.items[k];
}

static void conclude(const struct trial *trial, enum library_state state, const struct module *example,
                     struct library_verdict *verdict)
{
    verdict->state = state;
    verdict->example = *example;
    verdict->cause = judge_module(example, trial->target).cause;
}

/* Of the gaps, one that was not left on purpose says most. */
static const struct inventory_item *telling_gap(const struct trial *trial, const struct inventory_item *gap)
{
    const struct inventory_item *items = trial->inventory->items;
    for (size_t i = 0; only_specific(&gap->module) && i < trial->inventory->count; i++)
        if (counts(trial, i, OUTCOME_LACKING) && items[i].has_kernels == PRESENCE_YES)
            gap = &items[i];
    return gap;
}

static void judge_every_module(struct trial *trial, struct library_verdict *verdict)
{
    const struct inventory_item *witness;
    if ((witness = find_witness(trial, OUTCOME_UNKNOWN))) {
        conclude(trial, LIBRARY_UNKNOWN, &witness->module, verdict);
    } else if ((witness = find_witness(trial, OUTCOME_LACKING))) {
        bool some_load = find_witness(trial, OUTCOME_NATIVE | OUTCOME_JIT);
        conclude(trial, some_load ? LIBRARY_PARTIAL : LIBRARY_MISSING, &telling_gap(trial, witness)->module, verdict);
    } else if ((witness = find_witness(trial, OUTCOME_JIT))) {
        conclude(trial, LIBRARY_JIT, &witness->module, verdict);
    } else if ((witness = find_witness(trial, OUTCOME_NATIVE))) {
        conclude(trial, LIBRARY_NATIVE, &witness->module, verdict);
    }
}

static void judge_baseline(struct trial *trial, struct library_verdict *verdict)
{
    static const struct {
        enum outcome outcome;
        enum library_state state;
    } best_first[] = {{OUTCOME_NATIVE, LIBRARY_NATIVE},
                      {OUTCOME_JIT, LIBRARY_JIT},
                      {OUTCOME_UNKNOWN, LIBRARY_UNKNOWN},
                      {OUTCOME_LACKING, LIBRARY_MISSING}};
    keep_to_baseline(trial);
    for (size_t i = 0; i < COUNT_OF(best_first) && verdict->state == LIBRARY_NO_CODE; i++) {
        const struct inventory_item *witness = find_witness(trial, best_first[i].outcome);
        if (witness)
            conclude(trial, best_first[i].state, &witness->module, verdict);
    }
    trial->span = 0;
}

static void judge_pool(struct trial *trial, struct library_verdict *verdict)
{
    static const enum library_state states[] = {[OUTCOME_NONE] = LIBRARY_NO_CODE,
                                                [OUTCOME_NATIVE] = LIBRARY_NATIVE,
                                                [OUTCOME_JIT] = LIBRARY_JIT,
                                                [OUTCOME_LACKING] = LIBRARY_MISSING,
                                                [OUTCOME_UNKNOWN] = LIBRARY_UNKNOWN};
    struct module pool;
    if (!inventory_pool(trial->arena, trial->inventory, &pool))
        trial->out_of_memory = true;
    else if (find_witness(trial, OUTCOME_ANY))
        conclude(trial, states[outcome_of(&pool, trial->target)], &pool, verdict);
}

bool judge_inventory(struct arena *arena, const struct source *source, struct inventory *inventory, bool dispatches,
                     const struct target *target, uint64_t *budget, struct library_verdict *verdict)
{
    *verdict = (struct library_verdict){.lacking_complete = true};
    struct trial trial = {.arena = arena, .source = source, .inventory = inventory, .target = target};
    if (inventory->count) {
        if (!open_trial(&trial))
            return false;
        open_lacking(&trial, budget);
        (inventory->pooled ? judge_pool : dispatches ? judge_baseline : judge_every_module)(&trial, verdict);
        list_lacking(&trial, verdict);
    }
    verdict->trouble = inventory->trouble;
    if (inventory->trouble) {
        verdict->state = LIBRARY_UNKNOWN;
        verdict->cause = CAUSE_UNKNOWN;
        verdict->lacking_complete = false;
    }
    return !trial.out_of_memory;
}

bool judge_library(struct arena *arena, const struct source *source, const char *path, const struct target *target,
                   uint64_t *budget, struct library_verdict *verdict)
{
    /* The caller keeps one module and some names, not the headers of thousands. */
    struct arena scratch = {0};
    struct inventory inventory;
    struct library_verdict found;
    bool done = inventory_read(&scratch, source, &inventory) &&
                judge_inventory(&scratch, source, &inventory, library_dispatches(path), target, budget, &found);
    if (done) {
        *verdict = found;
        verdict->lacking = (struct strings){0};
        verdict->trouble = arena_strdup(arena, found.trouble);
        done = module_copy(arena, &found.example, &verdict->example) && (verdict->trouble || !found.trouble);
    }
    for (size_t i = 0; done && i < found.lacking.count; i++)
        done = strings_add(arena, &verdict->lacking, found.lacking.items[i]);
    arena_free(&scratch);
    if (!done) {
        *verdict = (struct library_verdict){.state = LIBRARY_UNKNOWN, .cause = CAUSE_UNKNOWN};
        arena->exhausted = true;
    }
    return done;
}

bool inventory_find_kernels(struct arena *arena, const struct source *source, struct inventory *inventory, bool *found)
{
    struct trial trial = {.arena = arena, .source = source, .inventory = inventory};
    *found = false;
    if (inventory->count == 0)
        return true;
    if (!open_trial(&trial))
        return false;
    *found = find_witness(&trial, OUTCOME_ANY) != NULL;
    return !trial.out_of_memory;
}
