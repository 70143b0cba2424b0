/* NVIDIA does not publish this format. The layout below was worked out from its compilers' output. */
#include "image/fatbin.h"

#include "image/bytes.h"

#include <inttypes.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

enum header_field {
    HEADER_VERSION = 0x04,      /* u16 */
    HEADER_SIZE = 0x06,         /* u16 */
    HEADER_ENTRIES_SIZE = 0x08, /* u64; there is no count and no terminator */
};

enum entry_field {
    ENTRY_KIND = 0x00,              /* u16 */
    ENTRY_HEADER_SIZE = 0x04,       /* u32 */
    ENTRY_STORED_SIZE = 0x08,       /* u64, with padding */
    ENTRY_COMPRESSED_SIZE = 0x10,   /* u32, exact; 0 if not compressed */
    ENTRY_VERSION_MINOR = 0x18,     /* u16 */
    ENTRY_VERSION_MAJOR = 0x1a,     /* u16 */
    ENTRY_SM = 0x1c,                /* u32 */
    ENTRY_FLAGS = 0x28,             /* u64 */
    ENTRY_DECOMPRESSED_SIZE = 0x38, /* u64; 0 if not compressed */
};

enum entry_kind {
    KIND_PTX = 0x01,
    KIND_CUBIN = 0x02,
    KIND_LTO = 0x08,
};

enum entry_flag {
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAGS_OTHER_COMPRESSION = 0x1000 | 0x4000 | 0x10000, /* 0x10000 marks an obfuscated payload */
    FLAG_ARCH_SPECIFIC = 0x100000,
    FLAG_FAMILY_SPECIFIC = 0x200000,
};

enum {
    ENTRY_LIMIT = 65536 /* real fatbins have a few dozen */
};

bool fatbin_open(struct fatbin *fatbin, struct window *window, uint64_t offset, uint64_t limit,
                 struct parse_error *error)
{
    *fatbin = (struct fatbin){.window = window, .offset = offset};
    uint64_t room = offset < limit ? limit - offset : 0;
    const unsigned char *header = room < FATBIN_HEADER_SIZE ? NULL : window_at(window, offset, FATBIN_HEADER_SIZE);
    if (!header)
        return parse_error_set(error, PARSE_CORRUPT, "fatbin header at 0x%" PRIx64 " is cut short", offset);
    if (memcmp(header, FATBIN_SIGNATURE, FATBIN_MAGIC_SIZE) != 0)
        return parse_error_set(error, PARSE_CORRUPT, "fatbin at 0x%" PRIx64 " lacks its magic number", offset);
    if (memcmp(header, FATBIN_SIGNATURE, FATBIN_SIGNATURE_SIZE) != 0)
        return parse_error_set(error, PARSE_UNSUPPORTED,
                               "fatbin at 0x%" PRIx64
                               " has version %u and a header of %u bytes; only 1 and 16 are known",
                               offset, le16(header + HEADER_VERSION), le16(header + HEADER_SIZE));
    uint64_t size = le64(header + HEADER_ENTRIES_SIZE);
    room -= FATBIN_HEADER_SIZE;
    if (size > room && limit == SOURCE_SIZE_UNKNOWN)
        return parse_error_set(error, PARSE_CORRUPT, "fatbin at 0x%" PRIx64 " claims %" PRIu64 " bytes", offset, size);
    if (size > room)
        return parse_error_set(error, PARSE_CORRUPT,
                               "fatbin at 0x%" PRIx64 " claims %" PRIu64 " bytes, %" PRIu64 " remain", offset, size,
                               room);
    fatbin->next = offset + FATBIN_HEADER_SIZE;
    fatbin->end = fatbin->next + size;
    return true;
}

static enum image_kind kind_of(unsigned kind)
{
    switch (kind) {
    case KIND_PTX:
        return IMAGE_PTX;
    case KIND_CUBIN:
        return IMAGE_CUBIN;
    case KIND_LTO:
        return IMAGE_LTO;
    default:
        return IMAGE_OTHER;
    }
}

static enum image_compression compression_of(uint64_t flags)
{
    if (flags & FLAGS_OTHER_COMPRESSION)
        return COMPRESSION_OTHER;
    if (flags & FLAG_ZSTD)
        return COMPRESSION_ZSTD;
    return flags & FLAG_LZ4 ? COMPRESSION_LZ4 : COMPRESSION_NONE;
}

static struct image image_of(const unsigned char *entry, uint64_t offset)
{
    uint64_t flags = le64(entry + ENTRY_FLAGS);
    struct image image = {
        .kind = kind_of(le16(entry + ENTRY_KIND)),
        .sm = le32(entry + ENTRY_SM),
        .version = le16(entry + ENTRY_VERSION_MAJOR) * 100U + le16(entry + ENTRY_VERSION_MINOR),
        .compression = compression_of(flags),
        .offset = offset + le32(entry + ENTRY_HEADER_SIZE),
        .stored_size = le64(entry + ENTRY_STORED_SIZE),
        .payload_size = le64(entry + ENTRY_STORED_SIZE),
    };
    if (flags & (FLAG_ARCH_SPECIFIC | FLAG_FAMILY_SPECIFIC))
        image.suffix = flags & FLAG_ARCH_SPECIFIC ? 'a' : 'f';
    if (image.compression == COMPRESSION_LZ4 || image.compression == COMPRESSION_ZSTD) {
        image.stored_size = le32(entry + ENTRY_COMPRESSED_SIZE);
        image.payload_size = le64(entry + ENTRY_DECOMPRESSED_SIZE);
    }
    return image;
}

static bool check_sizes(const unsigned char *entry, uint64_t offset, uint64_t room, struct parse_error *error)
{
    uint32_t header_size = le32(entry + ENTRY_HEADER_SIZE);
    uint64_t stored_size = le64(entry + ENTRY_STORED_SIZE);
    if (header_size < FATBIN_ENTRY_HEADER_SIZE || header_size > room)
        return parse_error_set(error, PARSE_CORRUPT,
                               "fatbin entry at 0x%" PRIx64 " claims a header of %u bytes, not between %d and %" PRIu64,
                               offset, header_size, FATBIN_ENTRY_HEADER_SIZE, room);
    if (stored_size > room - header_size)
        return parse_error_set(error, PARSE_CORRUPT,
                               "fatbin entry at 0x%" PRIx64 " claims %" PRIu64 " bytes, %" PRIu64 " remain", offset,
                               stored_size, room - header_size);
    if (le64(entry + ENTRY_FLAGS) & (FLAG_LZ4 | FLAG_ZSTD) && le32(entry + ENTRY_COMPRESSED_SIZE) > stored_size)
        return parse_error_set(error, PARSE_CORRUPT,
                               "fatbin entry at 0x%" PRIx64 " claims %u packed bytes, but stores %" PRIu64, offset,
                               le32(entry + ENTRY_COMPRESSED_SIZE), stored_size);
    return true;
}

bool fatbin_next(struct fatbin *fatbin, struct arena *arena, struct module *module, struct parse_error *error)
{
    uint64_t offset = fatbin->next, room = fatbin->end - offset;
    if (room == 0)
        return false;
    if (fatbin->entries_read++ == ENTRY_LIMIT)
        return parse_error_set(error, PARSE_UNSUPPORTED,
                               "fatbin at 0x%" PRIx64 " has more entries than the limit of %d", fatbin->offset,
                               ENTRY_LIMIT);
    const unsigned char *entry =
        room < FATBIN_ENTRY_HEADER_SIZE ? NULL : window_at(fatbin->window, offset, FATBIN_ENTRY_HEADER_SIZE);
    if (!entry)
        return parse_error_set(error, PARSE_CORRUPT, "fatbin entry at 0x%" PRIx64 " is cut short", offset);
    if (!check_sizes(entry, offset, room, error))
        return false;
    struct image image = image_of(entry, offset);
    if (image.kind != IMAGE_OTHER && image.sm > IMAGE_SM_LIMIT)
        return parse_error_set(error, PARSE_CORRUPT, "fatbin entry at 0x%" PRIx64 " claims architecture %u", offset,
                               image.sm);

    struct image *images = arena_grow(arena, module->images, module->image_count, sizeof *images);
    if (!images)
        return parse_error_no_memory(error);
    images[module->image_count++] = image;
    module->images = images;
    fatbin->next = image.offset + le64(entry + ENTRY_STORED_SIZE);
    return true;
}

static bool decode(const struct image *image, const void *compressed, void *decompressed, struct parse_error *error)
{
    if (image->compression == COMPRESSION_LZ4) {
        int size = LZ4_decompress_safe(compressed, decompressed, (int)image->stored_size, (int)image->payload_size);
        if (size >= 0 && (uint64_t)size == image->payload_size)
            return true;
    } else {
        size_t size = ZSTD_decompress(decompressed, image->payload_size, compressed, image->stored_size);
        if (size == image->payload_size)
            return true;
        if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
            return parse_error_no_memory(error);
    }
    return parse_error_set(error, PARSE_CORRUPT, "its %s data do not unpack to the %" PRIu64 " bytes claimed",
                           image->compression == COMPRESSION_LZ4 ? "LZ4" : "zstd", image->payload_size);
}

static bool decompress(struct payload *payload, const struct source *source, const struct image *image,
                       struct parse_error *error)
{
    void *compressed = malloc(image->stored_size + 1);
    payload->decompressed = malloc(image->payload_size + 1);
    bool done;
    if (!compressed || !payload->decompressed)
        done = parse_error_no_memory(error);
    else if (!source_read(source, image->offset, compressed, image->stored_size))
        done = parse_error_set(error, PARSE_CORRUPT, "its %" PRIu64 " bytes are cut short", image->stored_size);
    else
        done = decode(image, compressed, payload->decompressed, error);
    free(compressed);
    if (done)
        payload->source = source_of_bytes(payload->decompressed, image->payload_size);
    return done;
}

bool payload_open(struct payload *payload, const struct source *source, const struct image *image,
                  struct parse_error *error)
{
    *payload = (struct payload){0};
    if (image->compression == COMPRESSION_NONE) {
        payload->source = source_slice(source, image->offset, image->stored_size);
        return true;
    }
    if (image->compression == COMPRESSION_OTHER)
        return parse_error_set(error, PARSE_UNSUPPORTED, "it is packed in an unknown way");
    if (image->payload_size > IMAGE_SIZE_LIMIT || image->stored_size > IMAGE_SIZE_LIMIT)
        return parse_error_set(error, PARSE_UNSUPPORTED, "it is larger than the limit of 1 GiB");
    return decompress(payload, source, image, error);
}

void payload_close(struct payload *payload)
{
    free(payload->decompressed);
    *payload = (struct payload){0};
}
