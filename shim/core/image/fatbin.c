/* NVIDIA does not publish this format. The layout below was worked out from its compilers' output. */
#include "image/fatbin.h"

#include "image/bytes.h"
#include "image/cubin.h"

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
    ENTRY_OPTIONS = 0x14,           /* u32, the offset of two more u32: the options' offset and length; or 0 */
    ENTRY_VERSION_MINOR = 0x18,     /* u16 */
    ENTRY_VERSION_MAJOR = 0x1a,     /* u16 */
    ENTRY_SM = 0x1c,                /* u32 */
    ENTRY_NAME = 0x20,              /* u32, the offset of the source file's name; or 0 */
    ENTRY_NAME_LENGTH = 0x24,       /* u32 */
    ENTRY_FLAGS = 0x28,             /* u64 */
    ENTRY_DECOMPRESSED_SIZE = 0x38, /* u64; 0 if not compressed */
};

/* A concatenated entry is a group of images that were compressed as one. Its header ends with a table that has an entry
 * header for each member. */
enum group_field {
    GROUP_MEMBER_COUNT = 0x40, /* u32 */
    GROUP_MEMBERS = 0x48,
    MEMBER_PAYLOAD_OFFSET = ENTRY_HEADER_SIZE, /* u32, in the decompressed group */
};

enum entry_kind {
    KIND_PTX = 0x01,
    KIND_CUBIN = 0x02,
    KIND_LTO = 0x08,
    KIND_TILE = 0x80,
    KIND_GROUP = 0x100,
};

enum entry_flag {
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAGS_OTHER_COMPRESSION = 0x1000 | 0x4000 | 0x10000, /* 0x10000 marks an obfuscated payload */
    FLAG_ARCH_SPECIFIC = 0x100000,
    FLAG_FAMILY_SPECIFIC = 0x200000,
};

enum {
    ENTRY_LIMIT = 65536,            /* real fatbins have a few dozen */
    GROUP_HEADER_LIMIT = 64 * 1024, /* a real member takes under 200 bytes, plus the name of its source file */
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
    case KIND_TILE:
        return IMAGE_TILE;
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
    if (image.kind == IMAGE_TILE) /* the major version's field holds both numbers, one in each byte */
        image.version = entry[ENTRY_VERSION_MAJOR + 1] * 100U + entry[ENTRY_VERSION_MAJOR];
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

/* Appends the image of the entry or member whose header is at `offset`. */
static bool add_image(struct fatbin *fatbin, struct arena *arena, struct module *module, const struct image *image,
                      uint64_t offset, struct parse_error *error)
{
    if (fatbin->entries_read++ == ENTRY_LIMIT)
        return parse_error_set(error, PARSE_UNSUPPORTED,
                               "fatbin at 0x%" PRIx64 " has more entries than the limit of %d", fatbin->offset,
                               ENTRY_LIMIT);
    if (image->kind != IMAGE_OTHER && image->sm > IMAGE_SM_LIMIT)
        return parse_error_set(error, PARSE_CORRUPT, "fatbin entry at 0x%" PRIx64 " claims architecture %u", offset,
                               image->sm);
    return module_add_image(arena, module, image) || parse_error_no_memory(error);
}

/* The `size` bytes at `offset`; NULL unless they lie before `end`. */
static const unsigned char *bytes_before(struct window *window, uint64_t offset, size_t size, uint64_t end)
{
    return offset <= end && size <= end - offset ? window_at(window, offset, size) : NULL;
}

/* A member's header does not store its own size. It ends after the options, or else after the name, each of which has
 * a NUL. Returns 0 if the header does not fit before `end`. */
static uint64_t member_header_size(struct window *window, const unsigned char *member, uint64_t offset, uint64_t end)
{
    uint64_t size = FATBIN_ENTRY_HEADER_SIZE;
    if (le32(member + ENTRY_OPTIONS)) {
        const unsigned char *options = bytes_before(window, offset + le32(member + ENTRY_OPTIONS), 8, end);
        size = options ? (uint64_t)le32(options) + le32(options + 4) + 1 : 0;
    } else if (le32(member + ENTRY_NAME)) {
        size = (uint64_t)le32(member + ENTRY_NAME) + le32(member + ENTRY_NAME_LENGTH) + 1;
    }
    size = (size + 7) / 8 * 8;
    return size >= FATBIN_ENTRY_HEADER_SIZE && size <= end - offset ? size : 0;
}

static struct image image_of_member(const unsigned char *member, const struct image *group)
{
    struct image image = image_of(member, 0);
    image.concatenated = true;
    image.compression = group->compression;
    image.offset = group->offset;
    image.stored_size = group->stored_size;
    image.payload_size = le64(member + ENTRY_STORED_SIZE);
    image.group_size = group->payload_size < UINT32_MAX ? (uint32_t)group->payload_size : UINT32_MAX;
    image.offset_in_group = le32(member + MEMBER_PAYLOAD_OFFSET);
    return image;
}

/* `group` describes the concatenated entry at fatbin->next as if it were one image. */
static bool add_members(struct fatbin *fatbin, struct arena *arena, struct module *module, const struct image *group,
                        struct parse_error *error)
{
    const unsigned char *bytes = bytes_before(fatbin->window, fatbin->next + GROUP_MEMBER_COUNT, 8, group->offset);
    uint32_t count = bytes ? le32(bytes) : 0;
    if (count == 0)
        return parse_error_set(error, PARSE_CORRUPT, "concatenated fatbin entry at 0x%" PRIx64 " lists no images",
                               fatbin->next);
    for (uint64_t offset = fatbin->next + GROUP_MEMBERS, size; count > 0; count--, offset += size) {
        unsigned char member[FATBIN_ENTRY_HEADER_SIZE];
        bytes = bytes_before(fatbin->window, offset, sizeof member, group->offset);
        if (bytes)
            memcpy(member, bytes, sizeof member);
        size = bytes ? member_header_size(fatbin->window, member, offset, group->offset) : 0;
        if (size == 0)
            return parse_error_set(error, PARSE_CORRUPT, "concatenated image's header at 0x%" PRIx64 " is cut short",
                                   offset);
        struct image image = image_of_member(member, group);
        if (image.offset_in_group > group->payload_size ||
            image.payload_size > group->payload_size - image.offset_in_group)
            return parse_error_set(error, PARSE_CORRUPT,
                                   "concatenated image at 0x%" PRIx64 " lies outside the %" PRIu64
                                   " bytes of its entry",
                                   offset, group->payload_size);
        if (!add_image(fatbin, arena, module, &image, offset, error))
            return false;
    }
    return true;
}

/* A concatenated entry in any other form than nvcc's counts as one image of an unknown kind. */
static bool is_readable_group(const unsigned char *entry)
{
    enum image_compression compression = compression_of(le64(entry + ENTRY_FLAGS));
    return le16(entry + ENTRY_KIND) == KIND_GROUP && le32(entry + ENTRY_HEADER_SIZE) <= GROUP_HEADER_LIMIT &&
           (compression == COMPRESSION_LZ4 || compression == COMPRESSION_ZSTD);
}

bool fatbin_next(struct fatbin *fatbin, struct arena *arena, struct module *module, struct parse_error *error)
{
    uint64_t offset = fatbin->next;
    if (offset == fatbin->end)
        return false;
    const unsigned char *entry = bytes_before(fatbin->window, offset, FATBIN_ENTRY_HEADER_SIZE, fatbin->end);
    if (!entry)
        return parse_error_set(error, PARSE_CORRUPT, "fatbin entry at 0x%" PRIx64 " is cut short", offset);
    if (!check_sizes(entry, offset, fatbin->end - offset, error))
        return false;
    struct image image = image_of(entry, offset);
    uint64_t next = image.offset + le64(entry + ENTRY_STORED_SIZE);
    if (is_readable_group(entry) ? !add_members(fatbin, arena, module, &image, error)
                                 : !add_image(fatbin, arena, module, &image, offset, error))
        return false;
    fatbin->next = next;
    return true;
}

unsigned fatbin_peek_toolkit(struct window *window, const struct image *image)
{
    enum {
        STORED_SIZE = 2 * sizeof(Elf64_Ehdr) /* LZ4 never needs more than this for the header */
    };
    bool can_peek = image->kind == IMAGE_CUBIN && image->version < CODE_VERSION_ABI_8 && !image->concatenated &&
                    image->compression <= COMPRESSION_LZ4 && image->stored_size >= STORED_SIZE;
    const unsigned char *stored = can_peek ? window_at(window, image->offset, STORED_SIZE) : NULL;
    Elf64_Ehdr header = {0};
    if (stored && image->compression == COMPRESSION_LZ4)
        LZ4_decompress_safe_partial((const char *)stored, (char *)&header, STORED_SIZE, sizeof header, sizeof header);
    else if (stored)
        memcpy(&header, stored, sizeof header);
    return is_cubin(&header, sizeof header) ? cubin_header_toolkit(&header) : 0;
}

static bool decode(const struct image *image, const void *compressed, void *decompressed, struct parse_error *error)
{
    uint64_t expected = image_unpacked_size(image);
    if (image->compression == COMPRESSION_LZ4) {
        int size = LZ4_decompress_safe(compressed, decompressed, (int)image->stored_size, (int)expected);
        if (size >= 0 && (uint64_t)size == expected)
            return true;
    } else {
        size_t size = ZSTD_decompress(decompressed, expected, compressed, image->stored_size);
        if (size == expected)
            return true;
        if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
            return parse_error_no_memory(error);
    }
    return parse_error_set(error, PARSE_CORRUPT, "its %s data do not unpack to the %" PRIu64 " bytes claimed",
                           image->compression == COMPRESSION_LZ4 ? "LZ4" : "zstd", expected);
}

static bool decompress(struct payload *payload, const struct source *source, const struct image *image,
                       struct parse_error *error)
{
    void *compressed = malloc(image->stored_size + 1);
    payload->decompressed = malloc(image_unpacked_size(image) + 1);
    bool done;
    if (!compressed || !payload->decompressed)
        done = parse_error_no_memory(error);
    else if (!source_read(source, image->offset, compressed, image->stored_size))
        done = parse_error_set(error, PARSE_CORRUPT, "its %" PRIu64 " bytes are cut short", image->stored_size);
    else
        done = decode(image, compressed, payload->decompressed, error);
    free(compressed);
    if (done)
        payload->source = source_of_bytes((char *)payload->decompressed + image->offset_in_group, image->payload_size);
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
    if (image_unpacked_size(image) > IMAGE_SIZE_LIMIT || image->stored_size > IMAGE_SIZE_LIMIT)
        return parse_error_set(error, PARSE_UNSUPPORTED, "it is larger than the limit of 1 GiB");
    return decompress(payload, source, image, error);
}

void payload_close(struct payload *payload)
{
    free(payload->decompressed);
    *payload = (struct payload){0};
}
