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
    ENTRY_KIND = 0x00,          /* u16 */
    ENTRY_HEADER_SIZE = 0x04,   /* u32 */
    ENTRY_STORED_SIZE = 0x08,   /* u64, with padding */
    ENTRY_PACKED_SIZE = 0x10,   /* u32, exact; 0 if not packed */
    ENTRY_VERSION_MINOR = 0x18, /* u16 */
    ENTRY_VERSION_MAJOR = 0x1a, /* u16 */
    ENTRY_SM = 0x1c,            /* u32 */
    ENTRY_FLAGS = 0x28,         /* u64 */
    ENTRY_UNPACKED_SIZE = 0x38, /* u64; 0 if not packed */
};

enum entry_kind {
    KIND_PTX = 0x01,
    KIND_CUBIN = 0x02,
    KIND_LTO = 0x08,
};

enum entry_flag {
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAGS_OTHER_PACKING = 0x1000 | 0x4000 | 0x10000, /* the last is an obfuscated payload */
    FLAG_ARCH_SPECIFIC = 0x100000,
    FLAG_FAMILY_SPECIFIC = 0x200000,
};

enum {
    ENTRY_LIMIT = 65536 /* real fatbins have a few dozen */
};

bool fatbin_open(struct fatbin *fatbin, struct window *window, uint64_t offset, uint64_t limit, struct fault *fault)
{
    *fatbin = (struct fatbin){.window = window, .offset = offset};
    uint64_t room = offset < limit ? limit - offset : 0;
    const unsigned char *header = room < FATBIN_HEADER_SIZE ? NULL : window_at(window, offset, FATBIN_HEADER_SIZE);
    if (!header)
        return fault_set(fault, FAULT_DAMAGE, "fatbin header at 0x%" PRIx64 " is cut short", offset);
    if (memcmp(header, FATBIN_SIGNATURE, FATBIN_MAGIC_SIZE) != 0)
        return fault_set(fault, FAULT_DAMAGE, "fatbin at 0x%" PRIx64 " lacks its magic number", offset);
    if (memcmp(header, FATBIN_SIGNATURE, FATBIN_SIGNATURE_SIZE) != 0)
        return fault_set(fault, FAULT_UNSUPPORTED,
                         "fatbin at 0x%" PRIx64 " has version %u and a header of %u bytes; only 1 and 16 are known",
                         offset, le16(header + HEADER_VERSION), le16(header + HEADER_SIZE));
    uint64_t size = le64(header + HEADER_ENTRIES_SIZE);
    room -= FATBIN_HEADER_SIZE;
    if (size > room && limit == SOURCE_SIZE_UNKNOWN)
        return fault_set(fault, FAULT_DAMAGE, "fatbin at 0x%" PRIx64 " claims %" PRIu64 " bytes", offset, size);
    if (size > room)
        return fault_set(fault, FAULT_DAMAGE, "fatbin at 0x%" PRIx64 " claims %" PRIu64 " bytes, %" PRIu64 " remain",
                         offset, size, room);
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

static enum image_packing packing_of(uint64_t flags)
{
    if (flags & FLAGS_OTHER_PACKING)
        return PACKING_OTHER;
    if (flags & FLAG_ZSTD)
        return PACKING_ZSTD;
    return flags & FLAG_LZ4 ? PACKING_LZ4 : PACKING_NONE;
}

static struct image image_of(const unsigned char *entry, uint64_t offset)
{
    uint64_t flags = le64(entry + ENTRY_FLAGS);
    struct image image = {
        .kind = kind_of(le16(entry + ENTRY_KIND)),
        .sm = le32(entry + ENTRY_SM),
        .version = le16(entry + ENTRY_VERSION_MAJOR) * 100U + le16(entry + ENTRY_VERSION_MINOR),
        .packing = packing_of(flags),
        .offset = offset + le32(entry + ENTRY_HEADER_SIZE),
        .stored_size = le64(entry + ENTRY_STORED_SIZE),
        .payload_size = le64(entry + ENTRY_STORED_SIZE),
    };
    if (flags & (FLAG_ARCH_SPECIFIC | FLAG_FAMILY_SPECIFIC))
        image.suffix = flags & FLAG_ARCH_SPECIFIC ? 'a' : 'f';
    if (image.packing == PACKING_LZ4 || image.packing == PACKING_ZSTD) {
        image.stored_size = le32(entry + ENTRY_PACKED_SIZE);
        image.payload_size = le64(entry + ENTRY_UNPACKED_SIZE);
    }
    return image;
}

static bool check_sizes(const unsigned char *entry, uint64_t offset, uint64_t room, struct fault *fault)
{
    uint32_t header_size = le32(entry + ENTRY_HEADER_SIZE);
    uint64_t stored_size = le64(entry + ENTRY_STORED_SIZE);
    if (header_size < FATBIN_ENTRY_HEADER_SIZE || header_size > room)
        return fault_set(fault, FAULT_DAMAGE,
                         "fatbin entry at 0x%" PRIx64 " claims a header of %u bytes, not between %d and %" PRIu64,
                         offset, header_size, FATBIN_ENTRY_HEADER_SIZE, room);
    if (stored_size > room - header_size)
        return fault_set(fault, FAULT_DAMAGE,
                         "fatbin entry at 0x%" PRIx64 " claims %" PRIu64 " bytes, %" PRIu64 " remain", offset,
                         stored_size, room - header_size);
    if (le64(entry + ENTRY_FLAGS) & (FLAG_LZ4 | FLAG_ZSTD) && le32(entry + ENTRY_PACKED_SIZE) > stored_size)
        return fault_set(fault, FAULT_DAMAGE,
                         "fatbin entry at 0x%" PRIx64 " claims %u packed bytes, but stores %" PRIu64, offset,
                         le32(entry + ENTRY_PACKED_SIZE), stored_size);
    return true;
}

bool fatbin_next(struct fatbin *fatbin, struct arena *arena, struct module *module, struct fault *fault)
{
    uint64_t offset = fatbin->next, room = fatbin->end - offset;
    if (room == 0)
        return false;
    if (fatbin->entries_read++ == ENTRY_LIMIT)
        return fault_set(fault, FAULT_UNSUPPORTED, "fatbin at 0x%" PRIx64 " has more entries than the limit of %d",
                         fatbin->offset, ENTRY_LIMIT);
    const unsigned char *entry =
        room < FATBIN_ENTRY_HEADER_SIZE ? NULL : window_at(fatbin->window, offset, FATBIN_ENTRY_HEADER_SIZE);
    if (!entry)
        return fault_set(fault, FAULT_DAMAGE, "fatbin entry at 0x%" PRIx64 " is cut short", offset);
    if (!check_sizes(entry, offset, room, fault))
        return false;
    struct image image = image_of(entry, offset);
    if (image.kind != IMAGE_OTHER && image.sm > IMAGE_SM_LIMIT)
        return fault_set(fault, FAULT_DAMAGE, "fatbin entry at 0x%" PRIx64 " claims architecture %u", offset, image.sm);

    struct image *images = arena_grow(arena, module->images, module->image_count, sizeof *images);
    if (!images)
        return fault_no_memory(fault);
    images[module->image_count++] = image;
    module->images = images;
    fatbin->next = image.offset + le64(entry + ENTRY_STORED_SIZE);
    return true;
}

static bool decode(const struct image *image, const void *packed, void *unpacked, struct fault *fault)
{
    if (image->packing == PACKING_LZ4) {
        int size = LZ4_decompress_safe(packed, unpacked, (int)image->stored_size, (int)image->payload_size);
        if (size >= 0 && (uint64_t)size == image->payload_size)
            return true;
    } else {
        size_t size = ZSTD_decompress(unpacked, image->payload_size, packed, image->stored_size);
        if (size == image->payload_size)
            return true;
        if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
            return fault_no_memory(fault);
    }
    return fault_set(fault, FAULT_DAMAGE, "its %s data do not unpack to the %" PRIu64 " bytes claimed",
                     image->packing == PACKING_LZ4 ? "LZ4" : "zstd", image->payload_size);
}

static bool unpack(struct payload *payload, const struct source *source, const struct image *image, struct fault *fault)
{
    void *packed = malloc(image->stored_size + 1);
    payload->unpacked = malloc(image->payload_size + 1);
    bool done;
    if (!packed || !payload->unpacked)
        done = fault_no_memory(fault);
    else if (!source_read(source, image->offset, packed, image->stored_size))
        done = fault_set(fault, FAULT_DAMAGE, "its %" PRIu64 " bytes are cut short", image->stored_size);
    else
        done = decode(image, packed, payload->unpacked, fault);
    free(packed);
    if (done)
        payload->source = source_of_bytes(payload->unpacked, image->payload_size);
    return done;
}

bool payload_open(struct payload *payload, const struct source *source, const struct image *image, struct fault *fault)
{
    *payload = (struct payload){0};
    if (image->packing == PACKING_NONE) {
        payload->source = source_slice(source, image->offset, image->stored_size);
        return true;
    }
    if (image->packing == PACKING_OTHER)
        return fault_set(fault, FAULT_UNSUPPORTED, "it is packed in an unknown way");
    if (image->payload_size > IMAGE_SIZE_LIMIT || image->stored_size > IMAGE_SIZE_LIMIT)
        return fault_set(fault, FAULT_UNSUPPORTED, "it is larger than the limit of 1 GiB");
    return unpack(payload, source, image, fault);
}

void payload_close(struct payload *payload)
{
    free(payload->unpacked);
    *payload = (struct payload){0};
}
