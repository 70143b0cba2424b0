#include "kimgshim/check/scan/format.h"

#include "base/util.h"
#include "image/elf.h"
#include "image/fatbin.h"
#include "kimgshim/check/scan/search.h"

#include <archive.h>

#define BYTES(literal) literal, sizeof(literal) - 1
#define UNSUPPORTED(what) FORMAT_UNSUPPORTED, .unsupported = "kimgshim cannot read " what
#define COMPRESSED(name) FORMAT_COMPRESSED, .filter = ARCHIVE_FILTER_##name

/* The first row that matches decides. */
static const struct magic {
    size_t offset;
    const char *bytes;
    size_t size;
    enum format format;
    int filter;
    const char *unsupported;
} magics[] = {
    {257, BYTES("ustar\0"), .format = FORMAT_TAR},
    {257, BYTES("ustar  \0"), .format = FORMAT_TAR},
    {0, BYTES("!<arch>\ndebian-binary"), .format = FORMAT_DEBIAN_PACKAGE},
    {0, BYTES("!<arch>\n"), .format = FORMAT_STATIC_ARCHIVE},
    {0, BYTES("!<thin>\n"), .format = FORMAT_THIN_ARCHIVE},
    {0, BYTES("PK\3\4"), .format = FORMAT_ZIP},
    {0, BYTES("PK\5\6"), .format = FORMAT_ZIP},
    {0, BYTES("\x1f\x8b\x08"), COMPRESSED(GZIP)},
    {4, BYTES("1AY&SY"), COMPRESSED(BZIP2)}, /* the first block of bzip2 */
    {0, BYTES("\xfd\x37zXZ"), COMPRESSED(XZ)},
    {0, BYTES("\x28\xb5\x2f\xfd"), COMPRESSED(ZSTD)},
    {1, BYTES("\x2a\x4d\x18"), COMPRESSED(ZSTD)}, /* a skippable frame of zstd */
    {0, BYTES("7z\xbc\xaf\x27\x1c"), UNSUPPORTED("7z archives")},
    {0, BYTES("Rar!\x1a\x07"), UNSUPPORTED("rar archives")},
    {0, BYTES("\xed\xab\xee\xdb"), UNSUPPORTED("rpm packages")},
    {0, BYTES("MSCF\0\0\0\0"), UNSUPPORTED("cab archives")},
    {0, BYTES("xar!\0"), UNSUPPORTED("xar archives")},
    {0, BYTES("PK\7\10PK"), UNSUPPORTED("split zip archives")},
    {0, BYTES("070701"), UNSUPPORTED("cpio archives")},
    {0, BYTES("070702"), UNSUPPORTED("cpio archives")},
    {0, BYTES("070707"), UNSUPPORTED("cpio archives")},
    {0, BYTES("hsqs"), UNSUPPORTED("squashfs images")},
    {32, BYTES("SIF_MAGIC"), UNSUPPORTED("SIF images")},
    {0, BYTES("QFI\xfb"), UNSUPPORTED("disk images")},
    {0, BYTES("KDMV"), UNSUPPORTED("disk images")},
    {0, BYTES("\x04\x22\x4d\x18"), UNSUPPORTED("lz4 files")},
    {0, BYTES("\x02\x21\x4c\x18"), UNSUPPORTED("lz4 files")},
    {0, BYTES("LZIP\1"), UNSUPPORTED("lzip files")},
    {0, BYTES("\x89LZO\0"), UNSUPPORTED("lzop files")},
    {0, BYTES("\x1f\x9d\x90"), UNSUPPORTED(".Z files")},
    {0, BYTES("MZ"), .format = FORMAT_FOREIGN_PROGRAM},
    {0, BYTES("\x64\x86"), .format = FORMAT_FOREIGN_PROGRAM}, /* an x86-64 COFF object */
    {0, BYTES("\xcf\xfa\xed\xfe"), .format = FORMAT_FOREIGN_PROGRAM},
    {0, BYTES("#!"), .format = FORMAT_SCRIPT},
};

/* File systems leave their first bytes to a boot loader, so their magic numbers lie beyond the head. */
static const struct magic file_systems[] = {
    {1024, BYTES("\xe2\xe1\xf5\xe0"), UNSUPPORTED("disk images")}, /* EROFS */
    {1080, BYTES("\x53\xef"), UNSUPPORTED("disk images")},         /* ext4 */
    {32769, BYTES("CD001"), UNSUPPORTED("disk images")},           /* ISO 9660 */
};

static bool holds(const struct head *head, size_t offset, const char *bytes, size_t size)
{
    return head->size >= offset + size && memcmp(head->bytes + offset, bytes, size) == 0;
}

/* The oldest tar format has no magic number, so it is recognised by its header's checksum. */
static bool has_tar_checksum(const struct head *head)
{
    const size_t field = 148, field_size = 8;
    if (head->size < HEAD_SIZE || head->bytes[field + 6] != '\0' || head->bytes[field + 7] != ' ')
        return false;
    unsigned long sum = 0;
    for (size_t i = 0; i < HEAD_SIZE; i++)
        sum += i - field < field_size ? ' ' : (unsigned char)head->bytes[i];
    return strtoul(head->bytes + field, NULL, 8) == sum;
}

static const struct magic *find_magic(const struct head *head, const struct source *source, uint64_t offset)
{
    static const char zeros[HEAD_SIZE];
    for (size_t i = 0; i < COUNT_OF(magics); i++)
        if (holds(head, magics[i].offset, magics[i].bytes, magics[i].size))
            return &magics[i];
    /* lzma has no magic number. Its presets differ only in the dictionary's size, and store no length after that. */
    static const struct magic lzma = {0, BYTES("\x5d\0\0"), COMPRESSED(LZMA)};
    if (holds(head, lzma.offset, lzma.bytes, lzma.size) && holds(head, 5, BYTES("\xff\xff\xff\xff")))
        return &lzma;
    char bytes[8];
    for (size_t i = 0; i < COUNT_OF(file_systems) && holds(head, 0, zeros, sizeof zeros); i++)
        if (source_read(source, offset + file_systems[i].offset, bytes, file_systems[i].size) &&
            memcmp(bytes, file_systems[i].bytes, file_systems[i].size) == 0)
            return &file_systems[i];
    return NULL;
}

static enum format recognise(struct head *head, const struct source *source, uint64_t offset)
{
    if (module_has_signature(head->bytes, head->size))
        return FORMAT_BARE;
    if (holds(head, 0, ELFMAG, SELFMAG))
        return is_elf64(head->bytes, head->size) || head->size <= EI_DATA ? FORMAT_HOST_ELF : FORMAT_FOREIGN_ELF;
    if (has_tar_checksum(head))
        return FORMAT_TAR;
    const struct magic *magic = find_magic(head, source, offset);
    head->unsupported = magic ? magic->unsupported : NULL;
    head->filter = magic ? magic->filter : ARCHIVE_FILTER_NONE;
    return magic ? magic->format : FORMAT_OTHER;
}

enum format head_read(struct head *head, const struct source *source, uint64_t offset)
{
    head->size = source_read_some(source, offset, head->bytes, sizeof head->bytes);
    head->unsupported = NULL;
    head->filter = ARCHIVE_FILTER_NONE;
    head->format = recognise(head, source, offset);
    return head->format;
}

enum format format_of(const struct source *source)
{
    struct head head;
    return head_read(&head, source, 0);
}

bool format_is_archive(enum format format)
{
    return format == FORMAT_ZIP || format == FORMAT_TAR || format == FORMAT_DEBIAN_PACKAGE ||
           format == FORMAT_COMPRESSED;
}

bool may_hold_device_code(const struct source *source)
{
    static const struct pattern signs[] = {
        {FATBIN_SIGNATURE, FATBIN_SIGNATURE_SIZE}, PATTERN(".target sm_"), PATTERN("\0.nv.info\0")};
    /* A larger file is not searched. It may be an installer, whose compressed files a search cannot see. */
    const uint64_t limit = 16 << 20;
    if (source->size > limit && source->size != SOURCE_SIZE_UNKNOWN)
        return true;
    struct search search;
    uint64_t offset = 0;
    char beyond;
    search_start(&search, source, signs, COUNT_OF(signs), limit);
    return search_next(&search, &offset) || source_read(source, limit, &beyond, 1);
}
