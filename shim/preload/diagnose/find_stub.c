#include "diagnose/find_stub.h"

#include "host/cuda_api.h"
#include "image/bytes.h"
#include "loaded/peek.h"
#include "runtime/isolate.h"
#include "track/registry.h"

enum {
    SEARCH_BUDGET = 16 << 20, /* the bytes that may be decompressed to find a kernel among a library's modules */
};

struct kernel_lookup {
    struct arena *arena;
    const struct target *target;
    const char *name;
    struct object object;     /* in which the name lies, if there is no load */
    uintptr_t start;          /* the address of the source's first byte */
    struct source memory;     /* that holds the modules */
    uint64_t largest, budget; /* of one decompressed image, and of all */
    bool is_harmless;         /* some module has the kernel and gives no finding, or could not be searched */
    struct found_stub found;
};

static void take_stub(struct kernel_lookup *lookup, const struct stub *stub, const void *address)
{
    enum stub_verdict verdict = judge_stub(stub, lookup->target);
    if (verdict)
        lookup->found = (struct found_stub){verdict, *stub, address};
    lookup->is_harmless |= !verdict;
}

/* Returns whether the module has an image for the GPU. */
static bool search_module(struct kernel_lookup *lookup, const void *address)
{
    struct source bytes = source_slice(&lookup->memory, (uintptr_t)address - lookup->start, SOURCE_SIZE_UNKNOWN);
    struct source headers = bytes;
    struct module module;
    size_t chosen;
    headers.no_read_ahead = true;
    if (!module_read(lookup->arena, &headers, 0, &module) || !chosen_image(&module, lookup->target, &chosen))
        return false;
    const struct image *image = &module.images[chosen];
    uint64_t size = image->compression ? image_unpacked_size(image) : 0;
    if (size > lookup->largest || __builtin_sub_overflow(lookup->budget, size, &lookup->budget))
        lookup->is_harmless = true;
    if (lookup->is_harmless)
        return true;
    struct stubs stubs = stubs_find(lookup->arena, &bytes, &module, chosen, lookup->name);
    stubs_compare(&bytes, &stubs, chosen);
    if (stubs.count)
        take_stub(lookup, stubs.items, address);
    else
        lookup->is_harmless = stubs.saw_kernel;
    return true;
}

static bool read_at(const struct kernel_lookup *lookup, const void *address, void *buffer, size_t size)
{
    return source_read(&lookup->memory, (uintptr_t)address - lookup->start, buffer, size);
}

/* The driver has linked the parts again if the linked fatbin has no image for the GPU. */
static void search_wrapper(struct kernel_lookup *lookup, const void *address)
{
    struct fatbin_wrapper wrapper;
    if (!read_at(lookup, address, &wrapper, sizeof wrapper) || search_module(lookup, wrapper.fatbin) ||
        wrapper.version != FATBIN_WRAPPER_LINKED)
        return;
    const void *part;
    for (const void *const *next = wrapper.parts; read_at(lookup, next, &part, sizeof part) && part; next++)
        search_module(lookup, part);
}

/* The wrappers are among a library's initialised variables. */
static void search_segment(struct kernel_lookup *lookup, uintptr_t start, uint64_t size)
{
    struct window window = {.source = &lookup->memory};
    const unsigned char *word;
    for (uintptr_t at = (start + 7) / 8 * 8; at < start + size && (word = window_at(&window, at - lookup->start, 4));
         at += 8)
        if (le32(word) == FATBIN_WRAPPER_MAGIC && !lookup->is_harmless)
            search_wrapper(lookup, (const void *)at);
}

/* A runtime up to 11.8 shows only the kernel's name, which lies in the library that has the kernel. A shared runtime
 * has registered that name. Otherwise every module of the library is searched, and all that have the kernel must agree.
 * The driver may not have read these bytes, so they are read with peek. */
static void search_by_name(void *context)
{
    struct kernel_lookup *lookup = context;
    const struct object object = lookup->object;
    struct registrations registered = registrations_of(lookup->arena, lookup->name);
    struct source whole = peek_source((const void *)object.start);
    lookup->memory = source_slice(&whole, 0, object.end - object.start);
    lookup->start = object.start;
    if (!(lookup->name = peek_string(lookup->arena, lookup->name)))
        return;
    for (size_t i = 0; i < registered.count; i++)
        search_wrapper(lookup, registered_wrapper(registered.items[i].handle));

    struct program_headers segments;
    if (registered.count || !program_headers_read(&whole, &segments))
        return;
    lookup->budget = SEARCH_BUDGET;
    for (const ElfW(Phdr) *segment = segments.items; segment < segments.items + segments.count; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            search_segment(lookup, object.dynamic.bias + segment->p_vaddr, segment->p_filesz);
}

/* The driver has read only the headers of an image that the program preserves. */
static void search_preserved(void *context)
{
    struct kernel_lookup *lookup = context;
    lookup->memory = peek_source((const void *)lookup->start);
    search_module(lookup, (const void *)lookup->start);
}

static void search_load(struct kernel_lookup *lookup, const struct load *load)
{
    const void *address = load->wrapper ? load->wrapper : load->ref.address;
    if (load->preserved) {
        lookup->start = (uintptr_t)address;
        run_isolated(search_preserved, lookup);
    } else if (load->home.end && routes_span_at(address).serial == load->home.serial && address_is_loaded(address)) {
        lookup->start = load->home.start;
        lookup->memory = source_of_bytes((const void *)lookup->start, load->home.end - load->home.start);
        if (load->wrapper)
            search_wrapper(lookup, address);
        else
            search_module(lookup, address);
    }
    for (size_t i = 0; i < load->stubs.count; i++)
        take_stub(lookup, &load->stubs.items[i], address);
}

struct found_stub find_stub(struct arena *arena, const void *handle, const struct target *target, uint64_t largest)
{
    struct found_kernel kernel;
    if (!kernel_find(arena, handle, &kernel))
        return (struct found_stub){0};
    struct kernel_lookup lookup = {
        .arena = arena, .target = target, .name = kernel.name, .largest = largest, .budget = UINT64_MAX};
    if (kernel.has_load)
        search_load(&lookup, &kernel.load);
    else if (object_at(kernel.name, &lookup.object) && !name_suggests_multi_arch(lookup.object.name))
        run_isolated(search_by_name, &lookup);
    return lookup.is_harmless || arena->exhausted ? (struct found_stub){0} : lookup.found;
}
