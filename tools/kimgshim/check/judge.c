/* Turns a file's device code into its record, with the verdict on each GPU. */
#include "catalog/architectures.h"
#include "catalog/libraries.h"
#include "kimgshim/check/check.h"

#include <inttypes.h>

enum {
    KERNELS_NAMED = 3,      /* without --kernels */
    SAMPLE_LIMIT = 4 << 20, /* bytes decompressed only to learn a toolkit */
};

/* One file while it is judged. */
struct file_evaluation {
    const struct check_options *options;
    struct file_scan *scan;
    struct inventory *inventory;
    const struct source *source; /* NULL if the file was streamed */
    bool optional;               /* an environment is healthy without it */
    bool strict;                 /* every module must load */
};

static void refuse_huge_images(struct arena *arena, struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count && !inventory->error; i++) {
        const struct module *module = &inventory->items[i].module;
        for (size_t k = 0; k < module->image_count; k++) {
            const struct image *image = &module->images[k];
            char name[IMAGE_NAME_SIZE];
            if (image->payload_size > IMAGE_SIZE_LIMIT && !inventory->error)
                inventory->error = arena_printf(
                    arena, "%s image at 0x%" PRIx64 " claims %" PRIu64 " bytes unpacked, over the limit of 1 GiB",
                    image_name(image, name), image->offset, image->payload_size);
        }
    }
}

static unsigned toolkit_of(const struct module *module)
{
    for (size_t i = 0; i < module->image_count; i++)
        if (module->images[i].toolkit)
            return module->images[i].toolkit;
    return 0;
}

static void open_cheapest_cubin(const struct file_evaluation *evaluation)
{
    struct inventory *inventory = evaluation->inventory;
    struct inventory_item *cheapest = NULL;
    for (size_t i = 0; i < inventory->count; i++) {
        struct inventory_item *item = &inventory->items[i];
        const struct image *image = module_fullest_image(&item->module);
        if (toolkit_of(&item->module))
            return;
        if (image && image->kind == IMAGE_CUBIN && !item->opened &&
            (!cheapest || inventory_cost(item) < inventory_cost(cheapest)))
            cheapest = item;
    }
    if (cheapest && evaluation->source && inventory_cost(cheapest) <= SAMPLE_LIMIT)
        inventory_open(&evaluation->scan->arena, evaluation->source, inventory, cheapest);
}

/* Machine code needs a driver of its toolkit's major release, and entry headers do not give the toolkit. A module that
 * was not opened is assumed to have the oldest toolkit seen in the file. */
static void learn_toolkits(const struct file_evaluation *evaluation)
{
    const struct inventory *inventory = evaluation->inventory;
    unsigned oldest = 0;
    open_cheapest_cubin(evaluation);
    for (size_t i = 0; i < inventory->count; i++) {
        unsigned toolkit = toolkit_of(&inventory->items[i].module);
        if (toolkit && (!oldest || toolkit < oldest))
            oldest = toolkit;
    }
    for (size_t i = 0; i < inventory->count; i++) {
        const struct module *module = &inventory->items[i].module;
        for (size_t k = 0; k < module->image_count; k++) {
            struct image *image = &module->images[k];
            /* CUDA 13's libraries also hold some cubins of an older version. */
            if (image->kind == IMAGE_CUBIN && !image->toolkit && (image->version >= CODE_VERSION_ABI_8 || oldest < 130))
                image->toolkit = oldest;
        }
    }
}

static struct library_verdict judge(const struct file_evaluation *evaluation, struct arena *arena,
                                    const struct target *target, bool naming)
{
    struct library_verdict verdict;
    uint64_t budget = naming ? UINT64_MAX : 0;
    judge_inventory(arena, evaluation->source, evaluation->inventory, evaluation->scan->multi_arch, target, &budget,
                    &verdict);
    return verdict;
}

static bool fails(const struct library_verdict *verdict)
{
    return verdict->state == LIBRARY_MISSING || (verdict->state == LIBRARY_PARTIAL && !verdict->missing_only_specific);
}

/* For a file that loads, returns the oldest driver under which it still loads; 0 if any driver for this GPU will do. */
static unsigned oldest_driver(const struct file_evaluation *evaluation, struct target target)
{
    const struct gpu_arch *arch = gpu_arch_of(target.sm);
    unsigned first = arch ? arch->first_toolkit : target.cuda, low = first, high = target.cuda;
    while (low < high) {
        target.cuda = low + (high - low) / 2;
        struct library_verdict verdict = judge(evaluation, &evaluation->scan->arena, &target, false);
        if (fails(&verdict))
            low = target.cuda + 1;
        else
            high = target.cuda;
    }
    return low > first ? low : 0;
}

/* Returns the number of kernels in the file; 0 unless every module could be read. */
static size_t count_kernels(const struct file_evaluation *evaluation)
{
    size_t count = 0;
    for (size_t i = 0; i < evaluation->inventory->count; i++) {
        struct inventory_item *item = &evaluation->inventory->items[i];
        if (evaluation->source)
            inventory_open(&evaluation->scan->arena, evaluation->source, evaluation->inventory, item);
        if (item->has_kernels == PRESENCE_UNKNOWN && module_fullest_image(&item->module))
            return 0;
        count += item->kernels.count;
    }
    return count;
}

static const char *object_holding(const struct file_evaluation *evaluation, const struct module *module)
{
    const struct file_scan *scan = evaluation->scan;
    for (size_t object = 0, i = 0; evaluation->inventory == &scan->standard && object < scan->object_count; object++) {
        size_t end = object + 1 < scan->object_count ? scan->objects[object + 1].first_item : scan->standard.count;
        for (; i < end; i++)
            if (scan->standard.items[i].module.images == module->images)
                return scan->objects[object].name;
    }
    return NULL;
}

static void judge_for_gpu(const struct file_evaluation *evaluation, struct arena *arena, const struct target *target,
                          struct gpu_result *gpu_result)
{
    const struct check_options *options = evaluation->options;
    struct library_verdict verdict =
        judge(evaluation, &evaluation->scan->arena, target, evaluation->strict || options->kernels);
    *gpu_result = (struct gpu_result){.state = verdict.state, .cause = verdict.cause, .fails = fails(&verdict)};
    gpu_result->modules_missing = verdict.modules_missing;
    gpu_result->kernels_missing = verdict.missing.count;
    if (verdict.state == LIBRARY_PARTIAL)
        gpu_result->kernel_count = count_kernels(evaluation);
    if (verdict.cause != CAUSE_NONE) {
        module_copy(arena, &verdict.example, &gpu_result->example);
        gpu_result->object = arena_strdup(arena, object_holding(evaluation, &verdict.example));
    }
    for (size_t i = 0; i < verdict.missing.count && (options->kernels || i < KERNELS_NAMED); i++)
        strings_add(arena, &gpu_result->kernels, verdict.missing.items[i]);
    if (options->driver_assumed && !evaluation->optional && !gpu_result->fails && verdict.state != LIBRARY_UNKNOWN)
        gpu_result->oldest_driver = oldest_driver(evaluation, *target);
}

static const char *unknown_image(struct arena *arena, const struct gpu_result *gpu_result)
{
    for (size_t i = 0; i < gpu_result->example.image_count; i++)
        if (gpu_result->example.images[i].kind == IMAGE_OTHER)
            return arena_printf(arena, "the image at 0x%" PRIx64 " is of a kind that kimgshim cannot read",
                                gpu_result->example.images[i].offset);
    return "kimgshim cannot tell whether its code loads";
}

static void fill_record(const struct file_evaluation *evaluation, struct arena *arena, struct record *record)
{
    const struct check_options *options = evaluation->options;
    struct module merged;
    record->optional = evaluation->optional;
    record->multi_arch = evaluation->scan->multi_arch;
    record->merged = evaluation->inventory->merged;
    record->library.links_libtorch = evaluation->scan->links_libtorch;
    if (inventory_merge(&evaluation->scan->arena, evaluation->inventory, &merged))
        module_copy(arena, &merged, &record->images);
    record->gpu_results = arena_alloc(arena, options->machine.device_count, sizeof *record->gpu_results);
    for (size_t gpu = 0; record->gpu_results && gpu < options->machine.device_count; gpu++) {
        judge_for_gpu(evaluation, arena, &options->targets[gpu], &record->gpu_results[gpu]);
        if (record->gpu_results[gpu].state == LIBRARY_UNKNOWN && !record->error)
            record->error = unknown_image(arena, &record->gpu_results[gpu]);
    }
}

/* An error may appear only while a later GPU is judged, and it then invalidates the results for every GPU. */
static void invalidate(const struct check_options *options, struct record *record, const char *error)
{
    record->error = error;
    for (size_t gpu = 0; record->gpu_results && gpu < options->machine.device_count; gpu++)
        record->gpu_results[gpu] = (struct gpu_result){.state = LIBRARY_UNKNOWN, .cause = CAUSE_UNKNOWN};
}

static bool has_code(const struct file_evaluation *evaluation)
{
    bool found = false;
    refuse_huge_images(&evaluation->scan->arena, evaluation->inventory);
    learn_toolkits(evaluation);
    inventory_find_kernels(&evaluation->scan->arena, evaluation->source, evaluation->inventory, &found);
    return found;
}

void judge_scan(struct results *results, const struct input *input, struct file_scan *scan)
{
    struct file_evaluation evaluation = {.options = results->options, .scan = scan, .inventory = &scan->standard};
    evaluation.optional = !input->named && library_is_optional(input->path);
    evaluation.source = scan->streamed ? NULL : &scan->source;
    bool found = has_code(&evaluation);
    if (!found && !scan->standard.error) {
        evaluation.inventory = &scan->embedded;
        found = has_code(&evaluation);
    }
    evaluation.strict = !scan->multi_arch && !evaluation.inventory->merged;
    if (!found && !evaluation.inventory->error && !scan->arena.exhausted)
        return;
    struct record *record = results_add(results, input);
    if (record && found)
        fill_record(&evaluation, results->arena, record);
    if (record && (evaluation.inventory->error || scan->arena.exhausted))
        invalidate(results->options, record,
                   scan->arena.exhausted ? "out of memory" : arena_strdup(results->arena, evaluation.inventory->error));
}
