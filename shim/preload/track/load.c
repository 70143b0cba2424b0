#include "track/load.h"

#include "base/files.h"
#include "base/util.h"
#include "image/bytes.h"
#include "image/cubin.h"
#include "image/fatbin.h"
#include "loaded/peek.h"
#include "runtime/isolate.h"
#include "runtime/settings.h"
#include "track/devices.h"
#include "verdict/stub.h"

#include <limits.h>
#include <sys/stat.h>

enum {
    LONGEST_PTX_START = 1 << 20 /* more than the comments and directives that start any real PTX text */
};

static bool fits_some_gpu(const Elf64_Ehdr *header, const void *driver)
{
    const struct report *machine = devices_learn(driver);
    struct image image = {.kind = IMAGE_CUBIN, .sm = cubin_sm(header)};
    const struct module module = {.format = MODULE_CUBIN, .images = &image, .image_count = 1};
    for (size_t i = 0; machine && i < machine->device_count; i++) {
        struct target target = device_target(&machine->devices[i]);
        if (module_loads(&module, &target))
            return true;
    }
    return false;
}

static uint64_t size_of_cubin(const char *image, const void *driver)
{
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    if (!fits_some_gpu(&header, driver))
        return 0;
    /* A count that is too large for the header is in the first section. */
    bool many = !header.e_shnum && header.e_shoff;
    const char *first_size = image + header.e_shoff + offsetof(Elf64_Shdr, sh_size);
    return cubin_size(&header, many ? le64((const unsigned char *)first_size) : header.e_shnum);
}

/* The size of an image whose headers the driver has read, so that they are safe to read directly; or else 0. The driver
 * reads every entry header of a fatbin, and all of a PTX text. Of a cubin that fits no GPU it reads only the start. */
static uint64_t accepted_size(const char *image, const void *driver)
{
    if (strncmp(image, FATBIN_SIGNATURE, FATBIN_MAGIC_SIZE) == 0)
        return FATBIN_HEADER_SIZE + le64((const unsigned char *)image + FATBIN_SIGNATURE_SIZE);
    if (strncmp(image, ELFMAG, SELFMAG) == 0)
        return size_of_cubin(image, driver);
    return strnlen(image, LONGEST_PTX_START);
}

struct careful_read {
    struct arena *arena;
    const void *image;
    struct module_ref *ref;
    bool done;
};

static void read_with_peek(void *context)
{
    struct careful_read *read = context;
    read->done = module_ref_read(read->arena, read->image, NULL, read->ref);
}

static bool read_headers(struct arena *arena, const void *image, uint64_t size, struct module_ref *ref)
{
    if (!size) {
        struct careful_read read = {arena, image, ref, false};
        run_isolated(read_with_peek, &read);
        return read.done;
    }
    struct source source = source_of_bytes(image, size);
    source.no_read_ahead = true;
    ref->address = image;
    if (!module_read(arena, &source, 0, &ref->module))
        return false;
    /* Only the start of a PTX text was measured. */
    if (ref->module.format == MODULE_PTX && ref->module.image_count)
        ref->module.images->stored_size = ref->module.images->payload_size = SOURCE_SIZE_UNKNOWN;
    return true;
}

static void keep_stubs_for(struct arena *arena, const struct source *source, const struct module *module,
                           const struct device *device, struct load *load)
{
    struct arena scratch = {0};
    struct target target = device_target(device);
    size_t chosen;
    struct stubs found = {0};
    if (chosen_image(module, &target, &chosen))
        found = stubs_find(&scratch, source, module, chosen, NULL);
    if (found.count && module->image_count > 1 && peek_begin()) {
        struct source unread = peek_source(load->ref.address);
        stubs_compare(&unread, &found, chosen);
        peek_end();
    }
    for (size_t i = 0; i < found.count; i++)
        if (judge_stub(&found.items[i], &target))
            stubs_add_copy(arena, &load->stubs, &found.items[i]);
    arena_free(&scratch);
}

/* The driver may have read only the image for the current GPU. So that image is read directly if all the GPUs would get
 * it, and every other with peek. */
static void keep_stubs(struct arena *arena, uint64_t size, const void *driver, struct load *load)
{
    const struct report *machine = devices_learn(driver);
    struct module module = load->ref.module;
    struct image text;
    if (module.format == MODULE_PTX && module.image_count) {
        text = *module.images;
        size = text.stored_size = text.payload_size = strlen(load->ref.address);
        module.images = &text;
    }
    if (!machine)
        return;
    bool mixed =
        module.format == MODULE_FATBIN && (size_t)__builtin_popcountll(devices_alike(0)) < machine->device_count;
    if (mixed && !peek_begin())
        return;
    struct source source = mixed ? peek_source(load->ref.address) : source_of_bytes(load->ref.address, size);
    for (int i = 0; (size_t)i < machine->device_count; i++)
        if (__builtin_ctzll(devices_alike(i)) == i)
            keep_stubs_for(arena, &source, &module, &machine->devices[i], load);
    if (mixed)
        peek_end();
}

static bool describe_image(struct arena *arena, const void *image, const struct load_request *request,
                           struct load *load)
{
    uint64_t size = accepted_size(image, request->driver);
    if (!read_headers(arena, image, size, &load->ref))
        return false;
    if (!size || request->for_link)
        return true;
    load->home = routes_span_at(image);
    if (load->home.end || !settings()->stubs)
        return true;
    load->preserved = request->preserved && load->ref.module.format != MODULE_PTX;
    if (!load->preserved)
        keep_stubs(arena, size, request->driver, load);
    return true;
}

bool load_describe(struct arena *arena, const struct load_request *request, struct load *load)
{
    const void *image = request->image;
    *load = (struct load){0};
    if (!image) {
        load->time = time_of_day();
        return (load->path = arena_strdup(arena, request->path));
    }
    struct fatbin_wrapper wrapper;
    memcpy(&wrapper.magic, image, sizeof wrapper.magic);
    if (wrapper.magic != FATBIN_WRAPPER_MAGIC)
        return describe_image(arena, image, request, load);
    if (routes_know_address(image)) {
        load->wrapper = image;
        load->home = routes_span_at(image);
        return true;
    }
    /* The driver reads the parts of a linked fatbin only if it needs them. */
    memcpy(&wrapper, image, offsetof(struct fatbin_wrapper, parts));
    if (wrapper.version == FATBIN_WRAPPER_LINKED)
        return read_headers(arena, image, 0, &load->ref);
    return describe_image(arena, wrapper.fatbin, request, load);
}

bool load_copy(struct arena *arena, const struct load *load, struct load *copy)
{
    *copy = *load;
    copy->stubs = (struct stubs){0};
    copy->path = arena_strdup(arena, load->path);
    return module_ref_copy(arena, &load->ref, &copy->ref);
}

static char first_directory[PATH_MAX];

void loads_note_first_directory(void)
{
    if (!getcwd(first_directory, sizeof first_directory))
        first_directory[0] = '\0';
}

/* A relative path is tried in the current directory and in the one that the process started in. NULL if neither has the
 * file, or if they have different files. */
static const char *find_loaded_file(struct arena *arena, const char *path)
{
    const char *now = clean_path(arena, path);
    if (path[0] == '/')
        return now;
    const char *first = first_directory[0] ? clean_path(arena, path_in(arena, first_directory, path)) : NULL;
    if (!path_exists(now))
        return path_exists(first) ? first : NULL;
    return same_string(now, first) || !path_exists(first) ? now : NULL;
}

static bool read_loaded_file(struct arena *arena, const struct load *load, struct module_ref *ref)
{
    const char *path = find_loaded_file(arena, load->path);
    struct stat status;
    if (path && stat(path, &status) == 0 && nanoseconds_of(status.st_ctim) <= load->time &&
        module_ref_read(arena, NULL, path, ref))
        return true;
    *ref = (struct module_ref){.origin = ORIGIN_FILE, .path = path};
    return !arena->exhausted;
}

bool load_read(struct arena *arena, const struct load *load, struct module_ref *ref)
{
    if (load->wrapper)
        return module_ref_read(arena, load->wrapper, NULL, ref);
    if (load->path)
        return read_loaded_file(arena, load, ref);
    *ref = load->ref;
    if (ref->origin == ORIGIN_FILE)
        return true;
    /* Another library may have been loaded at the address since, so the image must still be there. */
    struct source source;
    if (module_ref_open(arena, ref, &source))
        module_ref_find_origin(arena, ref);
    else
        *ref = (struct module_ref){.origin = ORIGIN_RUN_TIME, .address = ref->address, .module = ref->module};
    return !arena->exhausted;
}
