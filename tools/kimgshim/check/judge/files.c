/* Turns a file's device code into its record, with the verdict on each GPU. */
#include "base/files.h"
#include "catalog/architectures.h"
#include "catalog/exceptions.h"
#include "host/components.h"
#include "kimgshim/check/check.h"

#include <inttypes.h>

enum {
    KERNELS_NAMED = 3,       /* without --kernels */
    NAMING_LIMIT = 16 << 20, /* bytes decompressed to name kernels, where the user did not ask for detail */
    SAMPLE_LIMIT = 4 << 20,  /* bytes decompressed only to learn a toolkit */
};

/* One file while it is judged. */
struct file_evaluation {
    const struct check_options *options;
    struct file_scan *scan;
    struct inventory *inventory;
    const struct source *source; /* NULL if the file was streamed */
    bool multi_arch;
    unsigned newest_driver_needed; /* by any of its images, as a CUDA version */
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

/* PTX has the version of the toolkit that made it. A device-linked module keeps its PTX in its parts. */
static unsigned toolkit_of_parts(const struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++)
        if (inventory->items[i].module.part_count)
            return module_toolkit(&inventory->items[i].module.parts[0]);
    return 0;
}

/* CUDA 13's libraries also hold some cubins of an older version, which are left alone. */
static void assume_toolkit(const struct module *module, unsigned toolkit)
{
    for (struct image *image = module->images; image && image < module->images + module->image_count; image++)
        if (image->kind == IMAGE_CUBIN && !image->toolkit && (image->version >= CODE_VERSION_ABI_8 || toolkit < 130))
            image->toolkit = toolkit;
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
    if (!oldest)
        oldest = toolkit_of_parts(inventory);
    const struct module *parts_done = NULL;
    for (size_t i = 0; i < inventory->count; i++) {
        const struct module *module = &inventory->items[i].module;
        assume_toolkit(module, oldest);
        for (size_t part = 0; module->parts != parts_done && part < module->part_count; part++)
            assume_toolkit(&module->parts[part], oldest);
        parts_done = module->parts ? module->parts : parts_done;
    }
}

static struct library_verdict judge(const struct file_evaluation *evaluation, const struct target *target,
                                    uint64_t budget)
{
    struct library_verdict verdict;
    judge_inventory(&evaluation->scan->arena, evaluation->source, evaluation->inventory, evaluation->multi_arch, target,
                    &budget, &verdict);
    return verdict;
}

/* Naming every kernel of a large library takes seconds, so it is done only where the answer is printed and matters. */
static uint64_t naming_budget(const struct file_evaluation *evaluation, const struct record *record,
                              const struct library_verdict *verdict)
{
    const struct check_options *options = evaluation->options;
    if (options->kernels)
        return UINT64_MAX;
    if (evaluation->multi_arch || evaluation->inventory->merged)
        return 0;
    bool probably_deliberate = !record->named && verdict->main_missing && verdict->for_other_gpus;
    return (options->json || options->files) && !probably_deliberate ? UINT64_MAX : NAMING_LIMIT;
}

/* Merged modules are judged by their images alone, because cuFFT has tens of thousands of them. */
static bool loads(const struct file_evaluation *evaluation, const struct record *record, const struct target *target)
{
    if (record->merged)
        return judge_module(&record->images, target).cause == CAUSE_NONE;
    struct library_verdict verdict = judge(evaluation, target, 0);
    return !library_has_fault(&verdict) && verdict.state != LIBRARY_UNKNOWN;
}

/* For a file that loads, returns the oldest driver under which it still loads; 0 if any driver for this GPU will do. */
static unsigned oldest_driver(const struct file_evaluation *evaluation, const struct record *record,
                              struct target target)
{
    const struct gpu_arch *arch = gpu_arch_of(target.sm);
    unsigned first = arch ? arch->first_toolkit : target.cuda, low = first, high = target.cuda;
    while (low < high) {
        target.cuda = low + (high - low) / 2;
        if (!loads(evaluation, record, &target))
            low = target.cuda + 1;
        else
            high = target.cuda;
    }
    return low > first ? low : 0;
}

/* Returns the number of kernels in the file; 0 unless every module could be read within the budget. */
static size_t count_kernels(const struct file_evaluation *evaluation, uint64_t budget)
{
    size_t count = 0;
    for (size_t i = 0; i < evaluation->inventory->count; i++)
        if (__builtin_sub_overflow(budget, inventory_cost(&evaluation->inventory->items[i]), &budget))
            return 0;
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

static void judge_for_gpu(const struct file_evaluation *evaluation, struct arena *arena, size_t gpu,
                          struct record *record)
{
    const struct check_options *options = evaluation->options;
    struct target target = options->targets[gpu];
    if (options->driver_open_ended[gpu] && target.cuda < evaluation->newest_driver_needed)
        target.cuda = evaluation->newest_driver_needed;
    struct library_verdict verdict = judge(evaluation, &target, 0);
    uint64_t budget = naming_budget(evaluation, record, &verdict);
    if (verdict.modules_missing && budget)
        verdict = judge(evaluation, &target, budget);

    struct gpu_result *gpu_result = &record->gpu_results[gpu];
    *gpu_result = (struct gpu_result){
        .state = verdict.state,
        .cause = verdict.cause,
        .has_fault = library_has_fault(&verdict),
        .main_missing = verdict.main_missing,
        .only_specific = verdict.only_specific,
        .for_other_gpus = verdict.for_other_gpus,
        .cuda = target.cuda,
        .bytes_for_gpu = verdict.bytes_for_gpu,
        .modules_loading = verdict.modules_other,
        .modules_missing = verdict.modules_missing,
        .kernels_missing = verdict.missing.count,
        .kernel_count = verdict.state == LIBRARY_PARTIAL ? count_kernels(evaluation, budget) : 0,
    };
    record->bytes = verdict.bytes;
    if (verdict.cause != CAUSE_NONE) {
        module_copy(arena, &verdict.example, &gpu_result->example);
        gpu_result->object = arena_strdup(arena, object_holding(evaluation, &verdict.example));
    }
    for (size_t i = 0; i < verdict.missing.count && (options->kernels || i < KERNELS_NAMED); i++)
        strings_add(arena, &gpu_result->kernels, verdict.missing.items[i]);
    if ((options->driver_assumed || options->driver_open_ended[gpu]) && !record->optional && !gpu_result->has_fault &&
        verdict.state != LIBRARY_UNKNOWN)
        gpu_result->oldest_driver = oldest_driver(evaluation, record, target);
}

static const char *unknown_image(struct arena *arena, const struct gpu_result *gpu_result)
{
    for (size_t i = 0; i < gpu_result->example.image_count; i++)
        if (gpu_result->example.images[i].kind == IMAGE_OTHER)
            return arena_printf(arena, "the image at 0x%" PRIx64 " is of a kind that kimgshim cannot read",
                                gpu_result->example.images[i].offset);
    for (size_t i = 0; i < gpu_result->example.image_count; i++)
        if (gpu_result->example.images[i].kind == IMAGE_TILE)
            return "NVIDIA does not say whether this driver compiles its Tile IR for this GPU";
    return "kimgshim cannot tell whether its code loads";
}

/* A link's own name may say less than that of the file. */
static const char *catalog_path(struct file_scan *scan, const struct input *input)
{
    const char *real = input->member || library_exceptions(input->path) ? NULL : real_path(&scan->arena, input->path);
    return real ? real : input->path;
}

static void fill_record(struct file_evaluation *evaluation, struct arena *arena, const struct input *input,
                        struct record *record)
{
    const struct check_options *options = evaluation->options;
    struct file_scan *scan = evaluation->scan;
    const char *path = catalog_path(scan, input);
    unsigned exceptions = library_exceptions(path);
    struct module merged;
    record->merged = evaluation->inventory->merged;
    record->multi_arch = evaluation->multi_arch =
        !record->merged && library_is_multi_arch(&scan->arena, evaluation->source, evaluation->inventory, path);
    /* NVIDIA's library of a common name has its code in data sections, and one that nvcc built does not. */
    record->optional =
        !input->named && exceptions & LIBRARY_OPTIONAL && (record->merged || !(exceptions & LIBRARY_COMMON_NAME));
    record->generations = generations_in_widest(&scan->arena, evaluation->source, evaluation->inventory);
    record->library.links_libtorch = scan->links_libtorch;
    if (inventory_merge(&scan->arena, evaluation->inventory, &merged))
        module_copy(arena, &merged, &record->images);
    for (size_t i = 0; i < record->images.image_count; i++)
        if (image_oldest_driver(&record->images.images[i]) > evaluation->newest_driver_needed)
            evaluation->newest_driver_needed = image_oldest_driver(&record->images.images[i]);
    record->gpu_results = arena_alloc(arena, options->machine.device_count, sizeof *record->gpu_results);
    for (size_t gpu = 0; record->gpu_results && gpu < options->machine.device_count; gpu++) {
        judge_for_gpu(evaluation, arena, gpu, record);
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
    evaluation.source = scan->streamed ? NULL : &scan->source;
    compiler_note(results, input, &scan->compiler);
    bool found = has_code(&evaluation);
    if (!found && !scan->standard.error) {
        evaluation.inventory = &scan->embedded;
        found = has_code(&evaluation);
    }
    if (!found && !evaluation.inventory->error && !scan->arena.exhausted)
        return;
    struct record *record = results_add(results, input);
    if (record && found)
        fill_record(&evaluation, results->arena, input, record);
    if (record && (evaluation.inventory->error || scan->arena.exhausted))
        invalidate(results->options, record,
                   scan->arena.exhausted ? "out of memory" : arena_strdup(results->arena, evaluation.inventory->error));
}
