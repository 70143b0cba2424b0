#include "image/summary.h"

#include "base/util.h"

#include <inttypes.h>

enum {
    /* The bytes that are decompressed for one file. The first image may be larger, so that every file has a toolkit. */
    SUMMARY_BUDGET = 32 << 20,
    STORED_CUBIN_COST = 16 * 1024, /* only the tables of an uncompressed cubin are read */
    MERGED_IMAGE_LIMIT = 256,      /* real libraries have a few dozen distinct images */
};

/* Equal for images that load on the same GPUs and drivers. Only a toolkit's major release decides that. */
static uint64_t image_signature(const struct image *image)
{
    return (uint64_t)image->version << 40 | (uint64_t)(image->toolkit / 10 & 0xff) << 32 | (image->sm & 0xffff) << 16 |
           (unsigned char)image->suffix << 8 | image->kind << 3 | image->compression << 1 | image->concatenated;
}

static uint64_t module_signature(const struct module *module)
{
    uint64_t hash = fnv1a(FNV1A_START, &(uint64_t){module->part_count << 3 | module->format}, sizeof(uint64_t));
    for (size_t i = 0; i < module->image_count; i++)
        hash = fnv1a(hash, &(uint64_t){image_signature(&module->images[i])}, sizeof(uint64_t));
    return hash;
}

/* A module while the summary is made. */
struct sorted_module {
    uint64_t signature, bytes;
    struct inventory_item *item;
};

static int compare_modules(const void *left, const void *right)
{
    const struct sorted_module *a = left, *b = right;
    if (a->signature != b->signature)
        return a->signature < b->signature ? -1 : 1;
    return a->bytes != b->bytes ? (a->bytes > b->bytes) - (a->bytes < b->bytes)
                                : (a->item > b->item) - (a->item < b->item);
}

struct sampling {
    struct arena *arena;
    const struct source *source;
    struct inventory *inventory;
};

static uint64_t cost_of(const struct inventory_item *item)
{
    const struct image *image = item->has_kernels ? NULL : module_fullest_image(&item->module);
    if (image && image->kind == IMAGE_CUBIN && image->compression == COMPRESSION_NONE)
        return image->stored_size < STORED_CUBIN_COST ? image->stored_size : STORED_CUBIN_COST;
    return image ? image_unpacked_size(image) : 0;
}

/* NVIDIA's libraries load a kernel of this name only to learn about the GPU, and go on if that fails. */
static bool find_kernel(void *found, enum definition definition, const char *name, struct parse_error *error)
{
    (void)error;
    *(bool *)found = definition == DEFINES_KERNEL && !strstr(name, "nopHardwareDetection");
    return !*(bool *)found;
}

/* Learns whether the module has kernels, and its toolkit, if the budget allows. */
static void open_module(const struct sampling *sampling, struct inventory_item *item)
{
    struct inventory *inventory = sampling->inventory;
    const struct image *image = item->has_kernels ? NULL : module_fullest_image(&item->module);
    if (!image || (inventory->unpacked && inventory->unpacked + cost_of(item) > SUMMARY_BUDGET))
        return;
    inventory->unpacked += cost_of(item);
    struct source source = source_slice(sampling->source, item->base, SOURCE_SIZE_UNKNOWN);
    struct parse_error error = {0};
    struct image described = {0};
    bool found = false;
    if (!image_read(&source, image, &described, &(struct definition_visitor){find_kernel, &found}, &error)) {
        inventory_note_in(sampling->arena, inventory, item->object, parse_error_keep(sampling->arena, &error));
        return;
    }
    module_set_toolkit(&item->module, described.toolkit);
    item->has_kernels = found ? PRESENCE_YES : PRESENCE_NO;
}

static unsigned toolkit_of(const struct module *module)
{
    for (size_t i = 0; i < module->image_count; i++)
        if (module->images[i].toolkit)
            return module->images[i].toolkit;
    return 0;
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

/* Opens modules that have the same headers, from the smallest up, until one has kernels. That one gives its toolkit to
 * the larger ones, which are taken to have kernels too. */
static void sample_modules(const struct sampling *sampling, const struct sorted_module *first,
                           const struct sorted_module *end)
{
    unsigned toolkit = 0;
    for (bool found = false; first < end; first++) {
        if (!found)
            open_module(sampling, first->item);
        found |= first->item->has_kernels != PRESENCE_NO;
        if (toolkit_of(&first->item->module))
            toolkit = toolkit_of(&first->item->module);
        else
            module_set_toolkit(&first->item->module, toolkit);
    }
}

/* A stale object may hide among modules whose headers do not show their toolkit, so each of those is opened. In a
 * large library they do not fit the budget, and none is opened. */
static void open_for_toolkits(const struct sampling *sampling)
{
    struct inventory *inventory = sampling->inventory;
    uint64_t total = inventory->unpacked;
    for (size_t i = 0; i < inventory->count; i++)
        total += headers_hide_toolkit(&inventory->items[i].module) ? cost_of(&inventory->items[i]) : 0;
    for (size_t i = 0; i < inventory->count && total <= SUMMARY_BUDGET; i++)
        if (headers_hide_toolkit(&inventory->items[i].module))
            open_module(sampling, &inventory->items[i]);
}

static uint64_t bytes_of(const struct module *module)
{
    const struct image *image = module_fullest_image(module);
    return 1 + (image ? image->payload_size : 0);
}

static void sample_inventory(const struct sampling *sampling, struct arena *scratch)
{
    const struct inventory *inventory = sampling->inventory;
    struct sorted_module *sorted = arena_alloc(scratch, inventory->count, sizeof *sorted);
    if (!sorted)
        return;
    for (size_t i = 0; i < inventory->count; i++) {
        struct inventory_item *item = &inventory->items[i];
        sorted[i] = (struct sorted_module){module_signature(&item->module), bytes_of(&item->module), item};
    }
    qsort(sorted, inventory->count, sizeof *sorted, compare_modules);
    for (size_t first = 0, end = 0; first < inventory->count; first = end) {
        while (end < inventory->count && sorted[end].signature == sorted[first].signature)
            end++;
        sample_modules(sampling, sorted + first, sorted + end);
    }
    open_for_toolkits(sampling);
}

static const char *find_huge_image(struct arena *arena, const struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++) {
        const struct module *module = &inventory->items[i].module;
        for (size_t k = 0; k < module->image_count; k++) {
            const struct image *image = &module->images[k];
            char name[IMAGE_NAME_SIZE];
            if (image->payload_size > IMAGE_SIZE_LIMIT)
                return arena_printf(
                    arena, "%s image at 0x%" PRIx64 " claims %" PRIu64 " bytes unpacked, over the limit of 1 GiB",
                    image_name(image, name), image->offset, image->payload_size);
        }
    }
    return NULL;
}

/* Finds a group, or a distinct part, by its signature. */
struct numbered_signature {
    uint64_t signature;
    size_t number;
    UT_hash_handle hh;
};

/* Returns the signature's number. A new one gets the next. */
static size_t number_of(struct arena *scratch, struct numbered_signature **table, uint64_t signature)
{
    struct numbered_signature *found;
    size_t next = HASH_COUNT(*table);
    HASH_FIND(hh, *table, &signature, sizeof signature, found);
    if (found)
        return found->number;
    if ((found = arena_copy(scratch, &(struct numbered_signature){signature, next, {0}}, 1, sizeof *found))) {
        HASH_ADD(hh, *table, signature, sizeof signature, found);
        scratch->exhausted |= !HASH_ADDED(found);
    }
    return next;
}

/* Copies a module with one of each kind of its parts. A part that was not read has the linked module's toolkit. */
static struct module copy_module(struct arena *arena, struct arena *scratch, struct module module)
{
    struct numbered_signature *seen = NULL;
    struct module *parts = arena_alloc(scratch, module.part_count, sizeof *parts), copy = {0};
    size_t count = 0;
    for (size_t i = 0; parts && i < module.part_count; i++)
        if (number_of(scratch, &seen, module_signature(&module.parts[i])) == count)
            parts[count++] = module.parts[i];
    HASH_CLEAR(hh, seen);
    module.parts = parts;
    module.part_count = count;
    module_copy(arena, &module, &copy);
    for (size_t i = 0; i < copy.part_count; i++)
        if (!toolkit_of(&copy.parts[i]))
            module_set_toolkit(&copy.parts[i], toolkit_of(&copy));
    return copy;
}

static void make_groups(struct arena *arena, struct arena *scratch, const struct inventory *inventory,
                        struct summary *summary)
{
    struct numbered_signature *table = NULL;
    for (size_t i = 0; i < inventory->count && !scratch->exhausted; i++) {
        struct inventory_item *item = &inventory->items[i];
        bool has_kernels = item->has_kernels != PRESENCE_NO && module_generations(&item->module);
        item->group = number_of(scratch, &table, module_signature(&item->module) << 1 | has_kernels);
        if (item->group == summary->count) {
            struct module_group *groups = arena_grow(arena, summary->groups, summary->count, sizeof *groups);
            if (!groups)
                break;
            groups[summary->count++] = (struct module_group){.module = copy_module(arena, scratch, item->module),
                                                             .object = arena_strdup(arena, item->object),
                                                             .has_kernels = has_kernels};
            summary->groups = groups;
        }
        summary->groups[item->group].count++;
        summary->groups[item->group].bytes += bytes_of(&item->module);
    }
    HASH_CLEAR(hh, table);
}

struct summary summary_make(struct arena *arena, const struct source *source, struct inventory *inventory)
{
    struct arena scratch = {0};
    struct summary summary = {0};
    if (!inventory->error)
        inventory->error = find_huge_image(arena, inventory);
    if (inventory->count)
        sample_inventory(&(struct sampling){arena, source, inventory}, &scratch);
    make_groups(arena, &scratch, inventory, &summary);
    summary.error = arena_strdup(arena, inventory->error);
    arena->exhausted |= scratch.exhausted;
    arena_free(&scratch);
    return summary;
}

struct summary summary_read(struct arena *arena, const struct source *source)
{
    struct arena scratch = {0};
    struct inventory inventory = inventory_read(&scratch, source);
    struct summary summary = summary_make(arena, source, &inventory);
    arena->exhausted |= scratch.exhausted;
    arena_free(&scratch);
    return summary;
}

bool summary_has_kernels(const struct summary *summary)
{
    for (size_t i = 0; i < summary->count; i++)
        if (summary->groups[i].has_kernels)
            return true;
    return false;
}

static bool comes_before(const struct image *a, const struct image *b)
{
    for (size_t i = 0; a->kind != b->kind && i < COUNT_OF(image_kind_order); i++)
        if (image_kind_order[i] == a->kind || image_kind_order[i] == b->kind)
            return image_kind_order[i] == a->kind;
    return a->sm != b->sm ? a->sm < b->sm : a->suffix < b->suffix;
}

static void merge_images(struct arena *arena, const struct module *module, struct module *merged)
{
    for (size_t i = 0; i < module->image_count && merged->image_count < MERGED_IMAGE_LIMIT; i++) {
        const struct image *image = &module->images[i];
        size_t at = 0;
        while (at < merged->image_count && image_signature(image) != image_signature(&merged->images[at]) &&
               !comes_before(image, &merged->images[at]))
            at++;
        bool known = at < merged->image_count && image_signature(image) == image_signature(&merged->images[at]);
        if (known || !module_add_image(arena, merged, image))
            continue;
        memmove(&merged->images[at + 1], &merged->images[at], (merged->image_count - 1 - at) * sizeof *image);
        merged->images[at] = *image;
    }
}

struct module summary_images(struct arena *arena, const struct summary *summary, bool only_with_kernels)
{
    bool lone = summary->count == 1 && summary->groups[0].count == 1;
    struct module merged = {.format = lone ? summary->groups[0].module.format : MODULE_FATBIN};
    for (size_t i = 0; i < summary->count; i++) {
        const struct module *module = &summary->groups[i].module;
        if (only_with_kernels && !summary->groups[i].has_kernels)
            continue;
        merge_images(arena, module, &merged);
        for (size_t part = 0; part < module->part_count; part++)
            merge_images(arena, &module->parts[part], &merged);
    }
    return merged;
}
