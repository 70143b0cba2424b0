#include "verdict/library.h"

#include "base/util.h"

const char *library_state_name(enum library_state state)
{
    static const char *const names[] = {
        [LIBRARY_NO_CODE] = "no-code", [LIBRARY_NATIVE] = "native",   [LIBRARY_JIT] = "jit",
        [LIBRARY_PARTIAL] = "partial", [LIBRARY_MISSING] = "missing", [LIBRARY_UNKNOWN] = "unknown",
    };
    return (size_t)state < COUNT_OF(names) ? names[state] : NULL;
}

bool library_has_fault(const struct library_verdict *verdict)
{
    return verdict->state == LIBRARY_MISSING || (verdict->state == LIBRARY_PARTIAL && !verdict->only_specific);
}

enum library_state library_overall_state(const struct library_verdict *verdict)
{
    return verdict->main_missing && verdict->state == LIBRARY_PARTIAL ? LIBRARY_MISSING : verdict->state;
}

/* The result of loading one module. These are bits, so that several can be asked for at once. */
enum outcome {
    OUTCOME_NONE = 0, /* it has nothing that the driver loads: no image, or LTO-IR alone */
    OUTCOME_NATIVE = 1,
    OUTCOME_JIT = 2,
    OUTCOME_UNKNOWN = 4,
    OUTCOME_NOT_BUILT = 8,
    OUTCOME_BLOCKED = 16,    /* it has an image for the GPU, which the driver or its environment cannot use */
    OUTCOME_OTHER_GPUS = 32, /* its images are all for newer GPUs, or end at an `a` or `f` target */
    OUTCOME_SPECIFIC = 64,   /* it has only `a` or `f` targets, for other GPUs */

    OUTCOME_LOADS = OUTCOME_NATIVE | OUTCOME_JIT,
    OUTCOME_MISSING = OUTCOME_NOT_BUILT | OUTCOME_BLOCKED | OUTCOME_OTHER_GPUS | OUTCOME_SPECIFIC,
    OUTCOME_ANY = OUTCOME_LOADS | OUTCOME_UNKNOWN | OUTCOME_MISSING,
};

/* Which modules are looked at. */
enum scope {
    SCOPE_ALL = 0,
    SCOPE_WIDEST,  /* those that cover the most generations */
    SCOPE_FORWARD, /* those whose PTX is meant for this GPU, since they have none for a newer one */
};

struct module_result {
    unsigned char outcome, span;
    bool forward;
};

struct library_evaluation {
    struct arena *arena;
    const struct source *source;
    struct inventory *inventory;
    const struct target *target;
    struct module_result *results; /* one for each item */
    enum scope scope;
    unsigned widest_span;
};

static const struct image *newest_image(const struct module *module, enum image_kind kind)
{
    const struct image *newest = NULL;
    for (const struct image *image = module->images; image && image < module->images + module->image_count; image++)
        if (image->kind == kind && (!newest || image->sm > newest->sm || (image->sm == newest->sm && !image->suffix)))
            newest = image;
    return newest;
}

static enum outcome outcome_of(const struct module *module, const struct target *target)
{
    if (!generations_in(module))
        return OUTCOME_NONE;
    struct verdict verdict = judge_module(module, target);
    if (verdict.cause == CAUSE_NONE)
        return verdict.image && image_needs_jit(verdict.image) ? OUTCOME_JIT : OUTCOME_NATIVE;
    if (verdict.cause == CAUSE_UNKNOWN || verdict.cause == CAUSE_BAD_IMAGE)
        return OUTCOME_UNKNOWN;
    if (cause_is_in(verdict.cause, OBSTACLE_CAUSES))
        return OUTCOME_BLOCKED;
    if (module_is_specific(module))
        return OUTCOME_SPECIFIC;
    const struct image *newest = newest_image(module, IMAGE_CUBIN);
    bool ends_on_purpose = verdict.cause == CAUSE_GPU_TOO_NEW && newest && newest->suffix;
    return verdict.cause == CAUSE_GPU_TOO_OLD || ends_on_purpose ? OUTCOME_OTHER_GPUS : OUTCOME_NOT_BUILT;
}

/* Whether the two modules get the same verdict. Neighbours in a file usually do. */
static bool are_alike(const struct module *a, const struct module *b)
{
    if (a->image_count != b->image_count || a->format != b->format || a->part_count || b->part_count)
        return false;
    for (size_t i = 0; i < a->image_count; i++)
        if (!images_are_alike(&a->images[i], &b->images[i]))
            return false;
    return true;
}

static bool start_evaluation(struct library_evaluation *evaluation)
{
    const struct inventory *inventory = evaluation->inventory;
    evaluation->results = arena_alloc(evaluation->arena, inventory->count, sizeof *evaluation->results);
    for (size_t i = 0; evaluation->results && i < inventory->count; i++) {
        const struct module *module = &inventory->items[i].module;
        if (i && are_alike(module, &inventory->items[i - 1].module)) {
            evaluation->results[i] = evaluation->results[i - 1];
            continue;
        }
        const struct image *newest = newest_image(module, IMAGE_PTX);
        evaluation->results[i] = (struct module_result){
            .outcome = outcome_of(module, evaluation->target),
            .span = generations_in(module),
            .forward = !newest || newest->sm <= evaluation->target->sm,
        };
    }
    return evaluation->results != NULL;
}

/* NVIDIA's libraries load such a module only to learn about the GPU, and go on if it fails. */
static bool is_probe(const struct inventory_item *item)
{
    return item->kernels.count == 1 && strstr(item->kernels.items[0], "nopHardwareDetection");
}

static bool is_selected(const struct library_evaluation *evaluation, size_t index, unsigned outcomes)
{
    const struct module_result *result = &evaluation->results[index];
    bool in_scope = evaluation->scope == SCOPE_WIDEST ? result->span >= evaluation->widest_span
                    : evaluation->scope == SCOPE_FORWARD
                        ? result->forward && !is_probe(&evaluation->inventory->items[index])
                        : true;
    return result->outcome & outcomes && in_scope && evaluation->inventory->items[index].has_kernels != PRESENCE_NO;
}

/* Returns a module that has one of these outcomes and holds kernels, or may hold them; NULL if there is none. */
static const struct module *find_example(struct library_evaluation *evaluation, unsigned outcomes)
{
    struct inventory *inventory = evaluation->inventory;
    for (size_t i = 0; i < inventory->count; i++)
        if (is_selected(evaluation, i, outcomes) && item_is_known_to_hold_kernels(&inventory->items[i]))
            return &inventory->items[i].module;
    for (size_t i = 0; i < inventory->count; i++)
        if (is_selected(evaluation, i, outcomes) &&
            item_may_hold_kernels(evaluation->arena, evaluation->source, inventory, &inventory->items[i]) &&
            is_selected(evaluation, i, outcomes))
            return &inventory->items[i].module;
    return NULL;
}

/* The size of the modules with these outcomes, counting one image of each. It is 0 only if none has kernels. */
static uint64_t bytes_of(struct library_evaluation *evaluation, unsigned outcomes)
{
    uint64_t bytes = 0;
    if (!find_example(evaluation, outcomes))
        return 0;
    for (size_t i = 0; i < evaluation->inventory->count; i++)
        if (is_selected(evaluation, i, outcomes))
            bytes += module_weight(&evaluation->inventory->items[i].module);
    return bytes;
}

/* Of these outcomes, the one with the most code; OUTCOME_NONE if none has kernels. */
static enum outcome largest_outcome(struct library_evaluation *evaluation, unsigned outcomes)
{
    enum outcome largest = OUTCOME_NONE;
    uint64_t most = 0;
    for (unsigned outcome = 1; outcome <= outcomes; outcome <<= 1) {
        uint64_t bytes = outcome & outcomes ? bytes_of(evaluation, outcome) : 0;
        if (bytes > most) {
            most = bytes;
            largest = (enum outcome)outcome;
        }
    }
    return largest;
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
    for (size_t i = 0; evaluation->source && i < evaluation->inventory->count; i++)
        if (is_selected(evaluation, i, OUTCOME_MISSING) && !evaluation->arena->exhausted)
            evaluation->arena->exhausted |=
                !inventory_open(evaluation->arena, evaluation->source, evaluation->inventory, &items[i]);
}

static void list_missing(struct library_evaluation *evaluation, struct library_verdict *verdict)
{
    const struct inventory_item *items = evaluation->inventory->items;
    size_t name_count = 0;
    verdict->missing_complete = true;
    for (size_t i = 0; i < evaluation->inventory->count; i++) {
        verdict->modules_other += is_selected(evaluation, i, OUTCOME_ANY & ~OUTCOME_MISSING);
        if (!is_selected(evaluation, i, OUTCOME_MISSING))
            continue;
        verdict->modules_missing++;
        verdict->missing_complete &= items[i].has_kernels == PRESENCE_YES;
        name_count += items[i].kernels.count;
    }
    if (!verdict->missing_complete || name_count == 0)
        return;
    struct strings *names = &verdict->missing;
    names->items = arena_alloc(evaluation->arena, name_count, sizeof *names->items);
    for (size_t i = 0; names->items && i < evaluation->inventory->count; i++)
        for (size_t k = 0; is_selected(evaluation, i, OUTCOME_MISSING) && k < items[i].kernels.count; k++)
            names->items[names->count++] = items[i].kernels.items[k];
}

/* Sets the verdict if a module with kernels has this outcome, and returns whether one has. */
static bool conclude(struct library_evaluation *evaluation, enum outcome outcome, enum library_state state,
                     struct library_verdict *verdict)
{
    const struct module *example = find_example(evaluation, outcome);
    if (!example)
        return false;
    verdict->state = state;
    verdict->example = *example;
    verdict->cause = judge_module(example, evaluation->target).cause;
    return true;
}

/* Modules with only `a` or `f` targets are probably missing on purpose, so they give the cause only if no others do. */
static bool conclude_missing(struct library_evaluation *evaluation, enum library_state state,
                             struct library_verdict *verdict)
{
    enum outcome plain = largest_outcome(evaluation, OUTCOME_MISSING & ~OUTCOME_SPECIFIC);
    if (!conclude(evaluation, plain ? plain : OUTCOME_SPECIFIC, state, verdict))
        return false;
    verdict->only_specific = !plain;
    verdict->for_other_gpus = !find_example(evaluation, OUTCOME_NOT_BUILT | OUTCOME_BLOCKED);
    verdict->main_missing = bytes_of(evaluation, OUTCOME_MISSING & ~OUTCOME_SPECIFIC) >
                                MAIN_MISSING_RATIO * bytes_of(evaluation, OUTCOME_LOADS) ||
                            state == LIBRARY_MISSING;
    return true;
}

static void judge_every_module(struct library_evaluation *evaluation, struct library_verdict *verdict)
{
    if (conclude(evaluation, OUTCOME_UNKNOWN, LIBRARY_UNKNOWN, verdict) ||
        conclude_missing(evaluation, find_example(evaluation, OUTCOME_LOADS) ? LIBRARY_PARTIAL : LIBRARY_MISSING,
                         verdict))
        return;
    if (!conclude(evaluation, OUTCOME_JIT, LIBRARY_JIT, verdict))
        conclude(evaluation, OUTCOME_NATIVE, LIBRARY_NATIVE, verdict);
}

/* cuSOLVER has a module for each generation, each with its own PTX. Where one of them has machine code for the GPU, the
 * PTX of the others is not needed. */
static void drop_superseded_ptx(struct library_evaluation *evaluation)
{
    const struct inventory *inventory = evaluation->inventory;
    bool has_own = false;
    for (size_t i = 0; i < inventory->count; i++)
        has_own |= evaluation->results[i].outcome == OUTCOME_NATIVE && evaluation->results[i].span == 1 &&
                   inventory->items[i].has_kernels != PRESENCE_NO &&
                   newest_image(&inventory->items[i].module, IMAGE_PTX);
    for (size_t i = 0; has_own && i < inventory->count; i++)
        evaluation->results[i].forward &= evaluation->results[i].span > 1;
}

/* The main code is the larger part of the widest modules, since the commonest are often for the newest GPU alone. But
 * cuTENSOR builds a separate module for each GPU, and its widest are tiny or not wide. Such a library runs where a real
 * share of it loads. */
static void judge_multi_arch(struct library_evaluation *evaluation, struct library_verdict *verdict)
{
    enum {
        NEGLIGIBLE_SHARE = 100, /* one part in this many */
        MANY_MODULES = 100,
    };
    uint64_t all = bytes_of(evaluation, OUTCOME_ANY);
    evaluation->scope = SCOPE_WIDEST;
    evaluation->widest_span = generations_in_widest(evaluation->arena, evaluation->source, evaluation->inventory);
    bool per_gpu =
        evaluation->inventory->count > MANY_MODULES &&
        (evaluation->widest_span < MANY_GENERATIONS || bytes_of(evaluation, OUTCOME_ANY) * NEGLIGIBLE_SHARE < all);
    if (per_gpu)
        evaluation->scope = SCOPE_ALL;
    uint64_t loading = bytes_of(evaluation, OUTCOME_LOADS) * (per_gpu ? NEGLIGIBLE_SHARE : 1);
    if (bytes_of(evaluation, OUTCOME_UNKNOWN) > loading) {
        conclude(evaluation, OUTCOME_UNKNOWN, LIBRARY_UNKNOWN, verdict);
    } else if (bytes_of(evaluation, OUTCOME_MISSING) > loading) {
        conclude_missing(evaluation, LIBRARY_MISSING, verdict);
    } else {
        enum outcome main = largest_outcome(evaluation, OUTCOME_LOADS);
        conclude(evaluation, main, main == OUTCOME_JIT ? LIBRARY_JIT : LIBRARY_NATIVE, verdict);
        /* A gap that another driver would close is not deliberate. */
        drop_superseded_ptx(evaluation);
        evaluation->scope = SCOPE_FORWARD;
        if (!conclude(evaluation, OUTCOME_BLOCKED, LIBRARY_PARTIAL, verdict))
            conclude(evaluation, OUTCOME_JIT, LIBRARY_JIT, verdict);
    }
    evaluation->scope = SCOPE_ALL;
}

static void judge_merged(struct library_evaluation *evaluation, struct library_verdict *verdict)
{
    struct module merged;
    if (!inventory_merge(evaluation->arena, evaluation->inventory, &merged) || !find_example(evaluation, OUTCOME_ANY))
        return;
    enum outcome outcome = outcome_of(&merged, evaluation->target);
    verdict->state = outcome & OUTCOME_MISSING    ? LIBRARY_MISSING
                     : outcome == OUTCOME_UNKNOWN ? LIBRARY_UNKNOWN
                     : outcome == OUTCOME_JIT     ? LIBRARY_JIT
                                                  : LIBRARY_NATIVE;
    verdict->example = merged;
    verdict->cause = judge_module(&merged, evaluation->target).cause;
    verdict->main_missing = outcome & OUTCOME_MISSING;
    verdict->only_specific = outcome == OUTCOME_SPECIFIC;
    verdict->for_other_gpus = outcome & (OUTCOME_SPECIFIC | OUTCOME_OTHER_GPUS);
}

bool judge_inventory(struct arena *arena, const struct source *source, struct inventory *inventory, bool multi_arch,
                     const struct target *target, uint64_t *budget, struct library_verdict *verdict)
{
    *verdict = (struct library_verdict){.multi_arch = multi_arch, .missing_complete = true};
    struct library_evaluation evaluation = {.arena = arena, .source = source, .inventory = inventory, .target = target};
    if (inventory->count) {
        if (!start_evaluation(&evaluation))
            return false;
        open_missing(&evaluation, budget);
        (inventory->merged ? judge_merged : multi_arch ? judge_multi_arch : judge_every_module)(&evaluation, verdict);
        verdict->bytes = bytes_of(&evaluation, OUTCOME_ANY);
        verdict->bytes_for_gpu = bytes_of(&evaluation, OUTCOME_LOADS | OUTCOME_BLOCKED);
        list_missing(&evaluation, verdict);
    }
    verdict->error = inventory->error;
    if (inventory->error) {
        verdict->state = LIBRARY_UNKNOWN;
        verdict->cause = CAUSE_UNKNOWN;
        verdict->missing_complete = verdict->main_missing = false;
    }
    return !arena->exhausted;
}

bool judge_library(struct arena *arena, const struct source *source, const char *path, const struct target *target,
                   uint64_t *budget, struct library_verdict *verdict)
{
    /* A scratch arena holds the headers of all the modules, because the caller keeps only one module and some names. */
    struct arena scratch = {0};
    struct inventory inventory;
    struct library_verdict found;
    bool done = inventory_read(&scratch, source, &inventory) &&
                judge_inventory(&scratch, source, &inventory, library_is_multi_arch(&scratch, source, &inventory, path),
                                target, budget, &found);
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
    *found = generations_in_widest(arena, source, inventory) != 0;
    return !arena->exhausted;
}
