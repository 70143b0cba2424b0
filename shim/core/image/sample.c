#include "image/sample.h"

#include "base/util.h"
#include "catalog/drivers.h"

enum {
    SAMPLE_BUDGET = 32 << 20,      /* the bytes that are decompressed for one file */
    SMALL_IMAGE = 256 * 1024,      /* the largest seen without kernels in a shared library has 223 KiB */
    STORED_CUBIN_COST = 16 * 1024, /* only the tables of an uncompressed cubin are read */
};

struct sorted_module {
    uint64_t signature, cost;
    struct inventory_item *item;
};

static int compare_modules(const void *left, const void *right)
{
    const struct sorted_module *a = left, *b = right;
    if (a->signature != b->signature)
        return a->signature < b->signature ? -1 : 1;
    return a->cost != b->cost ? (a->cost < b->cost ? -1 : 1) : (a->item > b->item) - (a->item < b->item);
}

static uint64_t cost_of(const struct inventory_item *item)
{
    const struct image *image = item->has_kernels ? NULL : module_fullest_image(&item->module);
    if (image && image->kind == IMAGE_CUBIN && image->compression == COMPRESSION_NONE)
        return image->stored_size < STORED_CUBIN_COST ? image->stored_size : STORED_CUBIN_COST;
    return image ? image_unpacked_size(image) : 0;
}

/* NVIDIA's libraries load a kernel of this name only to learn about the GPU, and go on if that fails. */
static bool find_kernel(void *found, const struct definition *definition, struct parse_error *error)
{
    (void)error;
    *(bool *)found = definition->kind == DEFINES_KERNEL && !strstr(definition->name, "nopHardwareDetection");
    return !*(bool *)found;
}

static void open_module(struct arena *arena, const struct source *source, struct inventory *inventory,
                        struct inventory_item *item)
{
    const struct image *image = item->has_kernels || inventory->error ? NULL : module_fullest_image(&item->module);
    if (!image)
        return;
    inventory->unpacked += cost_of(item);
    struct source member = source_slice(source, item->base, SOURCE_SIZE_UNKNOWN);
    struct parse_error error = {0};
    struct image described = {0};
    bool found = false;
    if (image_read(&member, image, &described, &(struct definition_visitor){find_kernel, &found}, &error)) {
        module_set_toolkit(&item->module, described.toolkit);
        item->has_kernels = found ? PRESENCE_YES : PRESENCE_NO;
    }
    inventory_note_in(arena, inventory, item->object, parse_error_keep(arena, &error));
}

/* Whether modules with these headers can come from two major releases. CUDA 12 and 13 write the same headers for
 * Blackwell's cubins. Any other image shows the release, in its version or in its first bytes. */
static bool headers_hide_toolkit(const struct module *module)
{
    for (size_t i = 0; i < module->image_count; i++)
        if (module->images[i].kind != IMAGE_CUBIN || module->images[i].sm < FIRST_ABI_8_SM)
            return false;
    return true;
}

/* Opens modules that have the same headers, from the smallest up, until one has kernels. The rest are taken to have
 * some too. If the whole file fits the budget, each module whose headers hide its toolkit is opened as well. If it does
 * not, the modules are opened only if all are small, because a large one almost surely has kernels. */
static void open_alike(struct arena *arena, const struct source *source, struct inventory *inventory,
                       const struct sorted_module *first, const struct sorted_module *last, bool file_fits)
{
    if (!file_fits && last->cost > SMALL_IMAGE)
        return;
    bool open_all = file_fits && headers_hide_toolkit(&first->item->module);
    for (; first <= last && inventory->unpacked <= SAMPLE_BUDGET; first++) {
        open_module(arena, source, inventory, first->item);
        if (first->item->has_kernels != PRESENCE_NO && !open_all)
            break;
    }
}

/* Returns the cheapest module with a cubin, unless some toolkit is known already. */
static struct inventory_item *sample_for_toolkit(const struct inventory *inventory)
{
    struct inventory_item *cheapest = NULL;
    for (struct inventory_item *item = inventory->items; item < inventory->items + inventory->count; item++) {
        const struct image *image = module_fullest_image(&item->module);
        if (image && image->toolkit)
            return NULL;
        if (image && image->kind == IMAGE_CUBIN && (!cheapest || cost_of(item) < cost_of(cheapest)))
            cheapest = item;
    }
    return cheapest && (cost_of(cheapest) <= SAMPLE_BUDGET || headers_hide_toolkit(&cheapest->module)) ? cheapest
                                                                                                       : NULL;
}

/* PTX has the version of its toolkit, and a device-linked module keeps its PTX in its parts. Without PTX, only CUDA 13
 * and later write the newer code version for a GPU before Blackwell. */
static unsigned toolkit_in_headers(const struct module *module)
{
    const struct module *holder = module->part_count ? module->parts : module;
    unsigned toolkit = 0;
    for (const struct image *image = holder->images; image && image < holder->images + holder->image_count; image++) {
        if (image->kind == IMAGE_PTX)
            return cuda_of_ptx_isa(image->version);
        if (image->kind == IMAGE_CUBIN && image->version >= CODE_VERSION_ABI_8 && image->sm < FIRST_ABI_8_SM)
            toolkit = 130;
    }
    return toolkit;
}

/* A module that was not opened has the toolkit of one with the same headers, or else the one that its headers show.
 * Failing both it has the file's newest, which errs towards a failure. */
static void spread_toolkits(const struct sorted_module *sorted, size_t count)
{
    unsigned newest = 0, alike = 0;
    for (size_t i = 0; i < count; i++) {
        const struct image *image = module_fullest_image(&sorted[i].item->module);
        newest = image && image->toolkit > newest ? image->toolkit : newest;
    }
    for (size_t i = 0; i < count; i++) {
        const struct module *module = &sorted[i].item->module;
        const struct image *image = module_fullest_image(module);
        if (image && image->toolkit)
            alike = image->toolkit;
        else if (i == 0 || sorted[i].signature != sorted[i - 1].signature)
            alike = toolkit_in_headers(module) ? toolkit_in_headers(module) : newest;
        /* CUDA 13's libraries also hold cubins of the older code version, which it cannot have made. */
        if (image && (image->version >= CODE_VERSION_ABI_8 || alike < 130))
            module_set_toolkit(module, alike);
    }
}

void inventory_sample(struct arena *arena, const struct source *source, struct inventory *inventory)
{
    if (!inventory->count)
        return;
    struct arena scratch = {0};
    struct sorted_module *sorted = arena_alloc(&scratch, inventory->count, sizeof *sorted);
    arena->exhausted |= !sorted;
    if (!sorted)
        return;
    uint64_t total = inventory->unpacked;
    for (size_t i = 0; i < inventory->count; i++) {
        struct inventory_item *item = &inventory->items[i];
        sorted[i] = (struct sorted_module){module_signature(&item->module), cost_of(item), item};
        total += sorted[i].cost;
    }
    qsort(sorted, inventory->count, sizeof *sorted, compare_modules);
    for (size_t first = 0, last = 0; last < inventory->count; last++) {
        if (last + 1 < inventory->count && sorted[last + 1].signature == sorted[first].signature)
            continue;
        open_alike(arena, source, inventory, &sorted[first], &sorted[last], total <= SAMPLE_BUDGET);
        first = last + 1;
    }
    struct inventory_item *sample = sample_for_toolkit(inventory);
    if (sample)
        open_module(arena, source, inventory, sample);
    spread_toolkits(sorted, inventory->count);
    arena_free(&scratch);
}
