/* A module is what the driver loads in one piece: a fatbin with its images, or one lone image. */
#pragma once

#include "base/arena.h"
#include "base/source.h"
#include "image/body.h"
#include "image/parse_error.h"

enum image_kind {
    IMAGE_CUBIN = 0,
    IMAGE_PTX,
    IMAGE_LTO,   /* needs an explicit link; never loads by itself */
    IMAGE_OTHER, /* a kind that we cannot read, which might load */
    IMAGE_TILE,  /* Tile IR, which the driver compiles */
};

/* The order in which the kinds are listed in messages and in JSON. */
extern const enum image_kind image_kind_order[5];

enum image_compression {
    COMPRESSION_NONE = 0,
    COMPRESSION_LZ4,
    COMPRESSION_ZSTD,
    COMPRESSION_OTHER,
};

enum presence {
    PRESENCE_UNKNOWN = 0,
    PRESENCE_YES,
    PRESENCE_NO,
};

enum {
    IMAGE_SIZE_LIMIT = 1 << 30,    /* decompressed; the largest seen in real libraries has 98 MiB */
    KERNEL_NAMES_LIMIT = 64 << 20, /* of one image, in bytes */
    IMAGE_SM_LIMIT = 9999,
    CODE_VERSION_ABI_8 = 108, /* the `version` of a cubin with ELF ABI 8 */
    FIRST_ABI_8_SM = 100,     /* CUDA 12 uses ELF ABI 8 from this architecture up, and CUDA 13 for all */
};

struct image {
    enum image_kind kind;
    unsigned sm;       /* 86 for sm_86; 0 for lone Tile IR, which names no architecture */
    char suffix;       /* 'a', 'f' or 0 */
    bool concatenated; /* it is compressed together with other images, as by nvcc --concat */
    bool relocatable;  /* a cubin that is meant to be linked; known only for a lone one */
    unsigned version;  /* major * 100 + minor: of the PTX ISA (808), a cubin's code (107) or Tile IR (1305) */
    unsigned toolkit;  /* of a cubin, major * 10 + minor (129); 0 if it has not been read */
    enum image_compression compression;
    enum presence has_kernel;                   /* whether the kernel given to module_inspect is in this image */
    uint64_t offset, stored_size, payload_size; /* where the payload is, and its size before and after decompression */
    /* If `concatenated`, then `offset` and `stored_size` are those of the whole group. These two give the group's size
     * after decompression, and the payload's place in it. */
    uint32_t group_size, offset_in_group;
    enum body body; /* of one kernel, in a copy of the module that image/stubs.h has made */
};

/* How many bytes must be decompressed to read the image. */
static inline uint64_t image_unpacked_size(const struct image *image)
{
    return image->concatenated ? image->group_size : image->payload_size;
}

/* Whether the driver must compile the image as it loads. */
static inline bool image_needs_jit(const struct image *image)
{
    return image->kind == IMAGE_PTX || image->kind == IMAGE_TILE;
}

enum module_format {
    MODULE_FATBIN = 0,
    MODULE_CUBIN,
    MODULE_PTX,
    MODULE_UNRECOGNISED,
    MODULE_TILE,
    MODULE_LTO,
};

struct module {
    enum module_format format;
    struct image *images;
    size_t image_count;
    /* Of a device-linked (-rdc) fatbin: the parts that the driver can link again. They hold its PTX. */
    struct module *parts;
    size_t part_count;
    const char *corruption; /* what is wrong and where, or NULL; `images` has those read up to there */
};

/* Whether these first bytes of a file are those of a fatbin, a cubin, Tile IR or link-time code. PTX has no signature.
 * The first 20 bytes are enough. */
bool module_has_signature(const void *bytes, size_t size);

/* Reads the headers of the module at `offset`, decompressing nothing. False only when memory ran out. Bytes that are no
 * image give MODULE_UNRECOGNISED and `corruption`. A format newer than we know gives one IMAGE_OTHER. Lone PTX in a
 * source of unknown size has SOURCE_SIZE_UNKNOWN for its sizes. */
bool module_read(struct arena *arena, const struct source *source, uint64_t offset, struct module *module);

/* These two return false when memory ran out. The copy is deep. */
bool module_add_image(struct arena *arena, struct module *module, const struct image *image);
bool module_copy(struct arena *arena, const struct module *module, struct module *copy);

/* All the cubins of a module come from one toolkit, so this gives it to each. */
void module_set_toolkit(const struct module *module, unsigned toolkit);

/* Decompresses one image to learn its `toolkit`, and `has_kernel` if `kernel` is not NULL. `kernel` may also name a
 * variable. Returns what is corrupt in the payload, or NULL. An image in an unsupported format is left unchanged. */
const char *module_inspect(struct arena *arena, const struct source *source, struct image *image, const char *kernel);

/* Appends the mangled names of the module's kernels, decompressing one image. False if they could not be read. */
bool module_kernels(struct arena *arena, const struct source *source, const struct module *module,
                    struct strings *names);

/* Whether the module defines a __managed__ variable, decompressing one image. False also if that could not be read. */
bool module_has_managed_variable(const struct source *source, const struct module *module);

/* Equal for images, or modules, that differ only in their kernels, and so load on the same GPUs and drivers. */
uint64_t image_signature(const struct image *image);
uint64_t module_signature(const struct module *module);

/* One bit for each major architecture that the module has machine code for; if it has none, any loadable image. */
uint64_t module_generations(const struct module *module);

/* The image to take a module's kernels from: its largest cubin, or else its largest PTX. NULL if it has neither. */
const struct image *module_fullest_image(const struct module *module);

/* As module_kernels, for one image. */
bool image_kernels(struct arena *arena, const struct source *source, const struct image *image, struct strings *names,
                   struct parse_error *error);

enum {
    IMAGE_NAME_SIZE = 32
};

/* Writes "sm_90a", "compute_80" or the like, and returns `name`. */
const char *image_name(const struct image *image, char name[IMAGE_NAME_SIZE]);

/* Reads the "90a" of such a name into `sm` and `suffix`. False if the text is anything else. */
bool image_parse_architecture(const char *text, struct image *image);

enum definition_kind {
    DEFINES_KERNEL,
    DEFINES_VARIABLE,
    DEFINES_MANAGED_VARIABLE,
};

/* Reads the code of the kernel that is being visited. It may be used once. Unless `whole` is set, it stops as soon as
 * the kernel is no stub, and gives BODY_UNCLEAR. */
struct body_reader {
    enum body (*read)(void *context, bool whole);
    void *context;
};

struct definition {
    enum definition_kind kind;
    const char *name;        /* mangled */
    struct body_reader body; /* only of a kernel */
};

/* `visit` gets each definition in an image, which is valid during the call. It returns whether to go on, and may set
 * `error`. */
struct definition_visitor {
    bool (*visit)(void *context, const struct definition *definition, struct parse_error *error);
    void *context;
};

/* Decompresses the image, and fills `described` from the payload's own header. `visitor` may be NULL. */
bool image_read(const struct source *source, const struct image *image, struct image *described,
                const struct definition_visitor *visitor, struct parse_error *error);
