#include "image/module.h"

#include "base/util.h"
#include "base/version.h"
#include "image/bytecode.h"
#include "image/cubin.h"
#include "image/fatbin.h"
#include "image/ptx.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const enum image_kind image_kind_order[] = {IMAGE_CUBIN, IMAGE_PTX, IMAGE_TILE, IMAGE_LTO, IMAGE_OTHER};

bool module_has_signature(const void *bytes, size_t size)
{
    struct image image;
    return (size >= FATBIN_MAGIC_SIZE && memcmp(bytes, FATBIN_SIGNATURE, FATBIN_MAGIC_SIZE) == 0) ||
           is_cubin(bytes, size) || bytecode_describe(bytes, size, &image);
}

bool module_add_image(struct arena *arena, struct module *module, const struct image *image)
{
    return ARENA_APPEND(arena, module->images, module->image_count, *image);
}

static void add_image(struct arena *arena, struct module *module, const struct image *image, struct parse_error *error)
{
    if (!module_add_image(arena, module, image))
        parse_error_no_memory(error);
}

static void read_fatbin(struct arena *arena, struct window *window, uint64_t offset, struct module *module,
                        struct parse_error *error)
{
    struct fatbin fatbin;
    module->format = MODULE_FATBIN;
    if (!fatbin_open(&fatbin, window, offset, window->source->size, error))
        return;
    while (fatbin_next(&fatbin, arena, module, error))
        continue;
    if (error->kind == PARSE_OK && window->source->size == SOURCE_SIZE_UNKNOWN && !window_at(window, fatbin.end - 1, 1))
        parse_error_set(error, PARSE_CORRUPT, "fatbin claims %" PRIu64 " bytes, but its end cannot be read",
                        fatbin.end - offset);
}

static void read_lone_image(struct arena *arena, const struct source *source, uint64_t offset, struct module *module,
                            struct parse_error *error)
{
    struct source rest = source_slice(source, offset, SOURCE_SIZE_UNKNOWN);
    struct image image;
    Elf64_Ehdr header;
    size_t length = source_read_some(&rest, 0, &header, sizeof header);
    if (bytecode_describe(&header, length, &image)) {
        module->format = image.kind == IMAGE_TILE ? MODULE_TILE : MODULE_LTO;
        image.offset = offset;
        image.stored_size = image.payload_size = rest.size;
        add_image(arena, module, &image, error);
        return;
    }
    module->format = is_cubin(&header, length) ? MODULE_CUBIN : MODULE_PTX;
    if (module->format == MODULE_CUBIN ? cubin_read(&rest, &image, NULL, error) : ptx_describe(&rest, &image, error)) {
        image.offset = offset;
        add_image(arena, module, &image, error);
    } else if (error->kind == PARSE_OK) {
        module->format = MODULE_UNRECOGNISED;
        parse_error_set(error, PARSE_CORRUPT, "%s",
                        length ? "the bytes are not a fatbin, a cubin or PTX" : "there are no bytes to read");
    }
}

bool module_read(struct arena *arena, const struct source *source, uint64_t offset, struct module *module)
{
    *module = (struct module){0};
    struct parse_error error = {0};
    struct window window = {.source = source};
    const unsigned char *magic = window_at(&window, offset, FATBIN_MAGIC_SIZE);
    if (magic && memcmp(magic, FATBIN_SIGNATURE, FATBIN_MAGIC_SIZE) == 0)
        read_fatbin(arena, &window, offset, module, &error);
    else
        read_lone_image(arena, source, offset, module, &error);

    if (error.kind == PARSE_UNSUPPORTED) {
        error.kind = PARSE_OK;
        add_image(arena, module, &(struct image){.kind = IMAGE_OTHER, .compression = COMPRESSION_OTHER}, &error);
    }
    module->corruption = parse_error_keep(arena, &error);
    return error.kind == PARSE_OK || module->corruption;
}

static bool copy_without_parts(struct arena *arena, const struct module *module, struct module *copy)
{
    struct module result = {.format = module->format, .image_count = module->image_count};
    if (module->image_count)
        result.images = arena_copy(arena, module->images, module->image_count, sizeof *module->images);
    result.corruption = arena_strdup(arena, module->corruption);
    if ((module->image_count && !result.images) || (module->corruption && !result.corruption))
        return false;
    *copy = result;
    return true;
}

bool module_copy(struct arena *arena, const struct module *module, struct module *copy)
{
    struct module result;
    if (!copy_without_parts(arena, module, &result))
        return false;
    if (module->part_count && !(result.parts = arena_alloc(arena, module->part_count, sizeof *result.parts)))
        return false;
    for (; result.part_count < module->part_count; result.part_count++)
        if (!copy_without_parts(arena, &module->parts[result.part_count], &result.parts[result.part_count]))
            return false;
    *copy = result;
    return true;
}

void module_set_toolkit(const struct module *module, unsigned toolkit)
{
    for (size_t i = 0; i < module->image_count; i++)
        if (module->images[i].kind == IMAGE_CUBIN)
            module->images[i].toolkit = toolkit;
}

/* Adds the image's name and offset to a parse error from its payload. */
static bool name_image_in_error(const struct image *image, struct parse_error *error)
{
    if (error->kind == PARSE_NO_MEMORY)
        return false;
    struct parse_error inner = *error;
    char name[IMAGE_NAME_SIZE];
    return parse_error_set(error, inner.kind, "%s image at 0x%" PRIx64 ": %s", image_name(image, name), image->offset,
                           inner.text);
}

bool image_read(const struct source *source, const struct image *image, struct image *described,
                const struct definition_visitor *visitor, struct parse_error *error)
{
    struct payload payload = {0};
    bool cubin = image->kind == IMAGE_CUBIN;
    bool read = cubin || image->kind == IMAGE_PTX
                    ? payload_open(&payload, source, image, error)
                    : parse_error_set(error, PARSE_UNSUPPORTED, "its format is not known");
    if (read)
        read = cubin ? cubin_read(&payload.source, described, visitor, error)
                     : ptx_describe(&payload.source, described, error);
    if (!read && error->kind == PARSE_OK)
        parse_error_set(error, PARSE_CORRUPT, "the text does not start with .version");
    if (read && visitor && !cubin)
        read = ptx_definitions(&payload.source, visitor, error);
    payload_close(&payload);
    return read || name_image_in_error(image, error);
}

struct kernel_search {
    const char *wanted;
    bool found;
};

static bool compare_kernel(void *context, const struct definition *definition, struct parse_error *error)
{
    (void)error;
    struct kernel_search *search = context;
    search->found = strcmp(definition->name, search->wanted) == 0;
    return !search->found;
}

const char *module_inspect(struct arena *arena, const struct source *source, struct image *image, const char *kernel)
{
    struct parse_error error = {0};
    struct image described = {0};
    struct kernel_search search = {.wanted = kernel};
    struct definition_visitor visitor = {compare_kernel, &search};
    if (!image_read(source, image, &described, kernel ? &visitor : NULL, &error))
        return error.kind == PARSE_UNSUPPORTED ? NULL : parse_error_keep(arena, &error);
    image->toolkit = described.toolkit;
    if (kernel)
        image->has_kernel = search.found ? PRESENCE_YES : PRESENCE_NO;
    return NULL;
}

static bool note_managed(void *context, const struct definition *definition, struct parse_error *error)
{
    (void)error;
    bool *found = context;
    *found = definition->kind == DEFINES_MANAGED_VARIABLE;
    return !*found;
}

bool module_has_managed_variable(const struct source *source, const struct module *module)
{
    struct parse_error error = {0};
    struct image described;
    bool found = false;
    const struct image *image = module_fullest_image(module);
    if (image)
        image_read(source, image, &described, &(struct definition_visitor){note_managed, &found}, &error);
    return found;
}

/* Only a toolkit's major release decides which drivers load its code. */
uint64_t image_signature(const struct image *image)
{
    return (uint64_t)image->version << 40 | (uint64_t)(image->toolkit / 10 & 0xff) << 32 | (image->sm & 0xffff) << 16 |
           (unsigned char)image->suffix << 8 | image->kind << 3 | image->compression << 1 | image->concatenated;
}

uint64_t module_signature(const struct module *module)
{
    uint64_t hash = fnv1a(FNV1A_START, &(uint64_t){module->part_count << 3 | module->format}, sizeof(uint64_t));
    for (size_t i = 0; i < module->image_count; i++)
        hash = fnv1a(hash, &(uint64_t){image_signature(&module->images[i])}, sizeof(uint64_t));
    return hash;
}

uint64_t module_generations(const struct module *module)
{
    uint64_t machine_code = 0, other = 0;
    for (const struct image *image = module->images; image && image < module->images + module->image_count; image++)
        if (image->kind != IMAGE_LTO)
            *(image->kind == IMAGE_CUBIN ? &machine_code : &other) |= UINT64_C(1) << (image->sm / 10 % 64);
    return machine_code ? machine_code : other;
}

/* One fatbin's images can hold different kernels, and the largest is the likeliest to hold them all. */
const struct image *module_fullest_image(const struct module *module)
{
    const struct image *fullest = NULL;
    for (size_t i = 0; i < module->image_count; i++) {
        const struct image *image = &module->images[i];
        if (image->compression == COMPRESSION_OTHER || (image->kind != IMAGE_CUBIN && image->kind != IMAGE_PTX))
            continue;
        if (!fullest ||
            (image->kind == fullest->kind ? image->payload_size > fullest->payload_size : image->kind == IMAGE_CUBIN))
            fullest = image;
    }
    return fullest;
}

struct kernel_list {
    struct arena *arena;
    struct strings *names;
    uint64_t bytes;
};

static bool list_kernel(void *context, const struct definition *definition, struct parse_error *error)
{
    struct kernel_list *list = context;
    if (definition->kind != DEFINES_KERNEL)
        return true;
    /* The total is limited, because many symbols can share one long name and so make a small image list gigabytes. */
    list->bytes += strlen(definition->name) + 32;
    if (list->bytes > KERNEL_NAMES_LIMIT)
        return parse_error_set(error, PARSE_UNSUPPORTED, "its kernels' names exceed the limit of %d MiB",
                               KERNEL_NAMES_LIMIT >> 20);
    return strings_add(list->arena, list->names, definition->name) || parse_error_no_memory(error);
}

bool image_kernels(struct arena *arena, const struct source *source, const struct image *image, struct strings *names,
                   struct parse_error *error)
{
    size_t count_before = names->count;
    struct kernel_list list = {.arena = arena, .names = names};
    struct image described = {0};
    if (image_read(source, image, &described, &(struct definition_visitor){list_kernel, &list}, error))
        return true;
    names->count = count_before;
    return false;
}

bool module_kernels(struct arena *arena, const struct source *source, const struct module *module,
                    struct strings *names)
{
    struct parse_error error = {0};
    const struct image *fullest = module_fullest_image(module);
    bool read = fullest && image_kernels(arena, source, fullest, names, &error);
    arena->exhausted |= error.kind == PARSE_NO_MEMORY;
    return read;
}

const char *image_name(const struct image *image, char name[IMAGE_NAME_SIZE])
{
    static const char *const prefixes[] = {[IMAGE_CUBIN] = "sm",
                                           [IMAGE_PTX] = "compute",
                                           [IMAGE_LTO] = "lto",
                                           [IMAGE_OTHER] = "unknown",
                                           [IMAGE_TILE] = "tile"};
    char suffix[] = {image->suffix, '\0'};
    if (image->kind == IMAGE_TILE && !image->sm)
        snprintf(name, IMAGE_NAME_SIZE, "%s_any", prefixes[image->kind]);
    else
        snprintf(name, IMAGE_NAME_SIZE, "%s_%u%s", prefixes[image->kind], image->sm, suffix);
    return name;
}

bool image_parse_architecture(const char *text, struct image *image)
{
    const char *suffix = parse_number(text, USUAL_DIGITS, &image->sm);
    if (!suffix || (*suffix && strcmp(suffix, "a") != 0 && strcmp(suffix, "f") != 0))
        return false;
    image->suffix = *suffix;
    return true;
}
