#include "kimgshim/check/scan/scan.h"

#include "base/util.h"
#include "catalog/exceptions.h"
#include "kimgshim/check/scan/bare_images.h"
#include "kimgshim/check/scan/data_sections.h"
#include "kimgshim/check/scan/static_archive.h"

/* An inventory with the summary that was made of it. */
struct code {
    struct inventory inventory;
    struct summary summary;
};

struct file_scan {
    struct arena *arena;
    const struct source *source;
    struct elf_objects objects;
    struct compiler_scan compiler;
    uint64_t unpacked;
};

static void summarise(struct file_scan *scan, struct code *code)
{
    code->inventory.unpacked = scan->unpacked;
    code->summary = summary_make(scan->arena, scan->source, &code->inventory);
    scan->unpacked = code->inventory.unpacked;
}

/* Adds the modules that were found in one object, or with NULL in the file. */
static void add_modules(struct arena *arena, const struct inventory *from, const struct elf_object *object,
                        struct inventory *to)
{
    inventory_note_in(arena, to, object ? object->name : NULL, from->error);
    if (!to->count && !(object && object->name)) {
        to->items = from->items;
        to->count = from->count;
        to->weight = from->weight;
        return;
    }
    for (size_t i = 0; i < from->count; i++) {
        struct inventory_item item = from->items[i];
        item.base = object ? object->base : item.base;
        item.object = object ? object->name : item.object;
        inventory_add(arena, to, &item);
    }
}

/* Fatbins in data sections count only if the standard sections have no kernels. Bare images count beside those too, as
 * in a Rust program that links a CUDA library. */
static void add_data_sections(struct file_scan *scan, struct code *code)
{
    struct code fatbins = {0};
    struct inventory bare = {0};
    for (const struct elf_object *object = scan->objects.items;
         object && object < scan->objects.items + scan->objects.count; object++) {
        struct source source = source_slice(scan->source, object->base, object->size);
        struct data_code found = data_sections_search(scan->arena, &source, &scan->compiler);
        add_modules(scan->arena, &found.fatbins, object, &fatbins.inventory);
        bare_images_drop_patches(&found.bare);
        add_modules(scan->arena, &found.bare, object, &bare);
    }
    summarise(scan, &fatbins);
    if (!summary_has_kernels(&fatbins.summary) && (bare.count || !fatbins.summary.error)) {
        struct inventory modules = bare_images_group(scan->arena, &bare);
        add_modules(scan->arena, &modules, NULL, &code->inventory);
        if (modules.count || modules.error)
            summarise(scan, code);
    } else if (!summary_has_kernels(&code->summary)) {
        *code = fatbins;
        add_modules(scan->arena, &bare, NULL, &code->inventory);
        if (bare.count || bare.error)
            summarise(scan, code);
        code->summary.merged = true;
    }
}

static void read_objects(struct file_scan *scan, struct code *code)
{
    code->inventory.error = scan->objects.error;
    for (const struct elf_object *object = scan->objects.items;
         object && object < scan->objects.items + scan->objects.count; object++) {
        struct source source = source_slice(scan->source, object->base, object->size);
        struct inventory found = inventory_read(scan->arena, &source);
        add_modules(scan->arena, &found, object, &code->inventory);
    }
    summarise(scan, code);
    /* A framework with kernels for many generations is not searched. Its data is large, and the PTX there is often
     * input for a compiler of its own, as in XLA. */
    if (!code->summary.error && generations_in_widest(&code->summary) < MANY_GENERATIONS)
        add_data_sections(scan, code);
}

static void read_bare(struct file_scan *scan, struct code *code)
{
    struct inventory_item item = {0};
    module_read(scan->arena, scan->source, 0, &item.module);
    if (item.module.format == MODULE_FATBIN)
        inventory_read_fatbins(scan->arena, scan->source, 0, scan->source->size, &code->inventory);
    else if (item.module.corruption)
        code->inventory.error = item.module.corruption;
    else
        inventory_add(scan->arena, &code->inventory, &item);
    summarise(scan, code);
}

static struct summary copy_summary(struct arena *arena, struct summary summary)
{
    summary.error = arena_strdup(arena, summary.error);
    summary.groups = arena_copy(arena, summary.groups, summary.count, sizeof *summary.groups);
    for (size_t i = 0; i < summary.count; i++) {
        module_copy(arena, &summary.groups[i].module, &summary.groups[i].module);
        summary.groups[i].object = arena_strdup(arena, summary.groups[i].object);
    }
    return summary;
}

struct scanned scan_file(struct arena *arena, const struct scan_input *input, struct naming *naming)
{
    struct arena scratch = {0};
    struct source source = input->source;
    struct file_scan scan = {.arena = &scratch, .source = &source};
    struct code code = {0};
    if (input->format == FORMAT_HOST_ELF) {
        scan.objects = (struct elf_objects){&(struct elf_object){.size = source.size}, .count = 1};
        scan.compiler = compiler_scan_of(input->real_path, input->path);
        read_objects(&scan, &code);
    } else if (input->format == FORMAT_BARE) {
        read_bare(&scan, &code);
    } else {
        const char *path = !input->on_disk ? NULL : input->real_path ? input->real_path : input->path;
        scan.objects = static_archive_list(&scratch, &source, path);
        read_objects(&scan, &code);
    }

    struct scanned scanned = {.unread = scan.objects.unread, .unpacked = scan.unpacked};
    if (code.summary.error || summary_has_kernels(&code.summary))
        scanned.summary = copy_summary(arena, code.summary);
    scanned.summary.links = elf_read_links(arena, &source);
    if (!code.summary.error && scan.compiler.compiler.name)
        scanned.unread = compiler_conclude(&scan.compiler, &scanned.compiler);
    if (scanned.summary.count) {
        /* A link's own name may say less than that of the file. */
        if (input->real_path && !library_exceptions(input->path))
            scanned.catalog_name = arena_strdup(arena, file_name_of(input->real_path));
        name_missing_kernels(arena, &source, &code.inventory, &scanned.summary,
                             scanned.catalog_name ? scanned.catalog_name : input->path, naming);
        scanned.stubs = list_stubs(arena, &source, &code.inventory, &scanned.summary, naming);
    }
    arena_free(&scratch);
    return scanned;
}
