#include "kimgshim/check/input/appended.h"

#include "image/elf.h"
#include "kimgshim/check/input/archive.h"
#include "kimgshim/check/input/file.h"
#include "kimgshim/check/input/spool.h"

#define UNREAD_UNKNOWN "data of an unknown format is appended to it"
#define UNREAD_STREAMED "an archive is appended to it, which can be read only on disk"
#define UNREAD_PYINSTALLER "kimgshim cannot read PyInstaller bundles"

enum {
    TAIL_SIZE = 16 * 1024,     /* libarchive looks this far back for the end of a zip file */
    CHUNK_SIZE = 32 * 1024,    /* of a script; a stream can go back over several */
    TRAILER_LIMIT = 64 * 1024, /* signatures and padding after a program are smaller */
};

enum tail {
    TAIL_OTHER,
    TAIL_ZIP,
    TAIL_PYINSTALLER,
};

/* Whether the record that ends a zip file is at `offset`. The directory, or zip64's locator, must come just before. */
static bool ends_zip(const struct source *source, uint64_t offset)
{
    const uint64_t directory_size_field = 12, locator_size = 20;
    uint32_t size;
    char magic[4];
    if (source_read(source, offset - locator_size, magic, sizeof magic) && memcmp(magic, "PK\6\7", 4) == 0)
        return true;
    return source_read(source, offset + directory_size_field, &size, sizeof size) && size <= offset &&
           source_read(source, offset - size, magic, sizeof magic) && memcmp(magic, "PK\1\2", 4) == 0;
}

static enum tail read_tail(const struct source *source, uint64_t size)
{
    char tail[TAIL_SIZE];
    uint64_t start = size > sizeof tail ? size - sizeof tail : 0;
    const char *end = tail + source_read_some(source, start, tail, (size_t)(size - start));
    for (const char *at = tail; (at = memchr(at, 'P', (size_t)(end - at))); at++)
        if (end - at >= 4 && memcmp(at, "PK\5\6", 4) == 0 && ends_zip(source, start + (uint64_t)(at - tail)))
            return TAIL_ZIP;
    return memmem(tail, (size_t)(end - tail), "MEI\014\013\012\013\016", 8) ? TAIL_PYINSTALLER : TAIL_OTHER;
}

/* Checks what `head` found at `offset`. A zip file behind a program or a script is run where it lies. */
static void check_payload(struct results *results, const struct input *input, uint64_t offset, const struct head *head)
{
    struct input payload = *input;
    payload.source = source_slice(&input->source, offset, SOURCE_SIZE_UNKNOWN);
    if (format_is_archive(head->format))
        check_archive(results, &payload, head->format, head->format == FORMAT_ZIP);
    else
        file_pass_over(results, input, head->unsupported ? head->unsupported : UNREAD_UNKNOWN);
}

/* A script has a payload if it holds a NUL byte. The payload starts a line, at or before that byte. */
static bool check_script(struct results *results, const struct input *input)
{
    char text[CHUNK_SIZE];
    const char *nul;
    uint64_t offset = 0;
    size_t size = source_read_some(&input->source, 0, text, sizeof text);
    while (!(nul = memchr(text, 0, size))) {
        if (size < sizeof text)
            return false;
        offset += sizeof text / 2; /* the chunks overlap, so that the payload's line starts in the chunk with the NUL */
        size = source_read_some(&input->source, offset, text, sizeof text);
    }
    struct head head = {0};
    const char *line = text;
    while ((line = memchr(line, '\n', (size_t)(nul - line))))
        if (head_read(&head, &input->source, offset + (uint64_t)(++line - text)) == FORMAT_UNSUPPORTED ||
            format_is_archive(head.format))
            break;
    check_payload(results, input, line ? offset + (uint64_t)(line - text) : 0, &head);
    return true;
}

bool appended_check(struct results *results, const struct input *input, const struct head *head)
{
    bool runnable = head->format == FORMAT_SCRIPT || name_is_runnable_zip(input->path);
    /* The zip file is given whole, because its offsets may count the bytes in front of it. */
    if (input->seekable && read_tail(&input->source, input->source.size) == TAIL_ZIP) {
        check_archive(results, input, FORMAT_ZIP, runnable);
        return true;
    }
    if (head->format == FORMAT_SCRIPT)
        return check_script(results, input);
    /* A stream's end is costly to reach, so only a short prefix is allowed for, as in a .jmod file or pip's cache. */
    const char *zip = input->seekable ? NULL : memmem(head->bytes, head->size, "PK\3\4", 4);
    if (zip) {
        struct input payload = *input;
        payload.source = source_slice(&input->source, (uint64_t)(zip - head->bytes), SOURCE_SIZE_UNKNOWN);
        check_archive(results, &payload, FORMAT_ZIP, runnable);
    }
    return zip != NULL;
}

static uint64_t extend(uint64_t end, uint64_t offset, uint64_t size)
{
    return size > UINT64_MAX - offset ? UINT64_MAX : offset + size > end ? offset + size : end;
}

/* Returns where the section table and the segments end. */
uint64_t appended_prepare(const struct input *input)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[64];
    if (!source_read(&input->source, 0, &header, sizeof header))
        return UINT64_MAX;
    uint64_t end = extend(sizeof header, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    bool within_reach = input->seekable || header.e_phoff < STREAM_LOOKBACK / 2;
    if (end != input->source.size && within_reach && header.e_phnum <= COUNT_OF(segments) &&
        source_read(&input->source, header.e_phoff, segments, header.e_phnum * sizeof *segments))
        for (size_t i = 0; i < header.e_phnum; i++)
            end = extend(end, segments[i].p_offset, segments[i].p_filesz);
    if (!input->seekable)
        stream_keep(&input->source, end);
    return end;
}

/* Some linkers put sections after the section table. Returns UINT64_MAX if the table is corrupt. */
static uint64_t extend_over_sections(const struct source *source, uint64_t end)
{
    struct parse_error error = {0};
    struct sections sections;
    if (!sections_open(&sections, source, &error))
        end = UINT64_MAX;
    for (size_t i = 0; end != UINT64_MAX && i < sections.count; i++) {
        end = extend(end, sections.header.e_shoff, (i + 1) * sizeof(Elf64_Shdr));
        if (sections.table[i].sh_type != SHT_NOBITS && sections.table[i].sh_type != SHT_NULL)
            end = extend(end, sections.table[i].sh_offset, sections.table[i].sh_size);
    }
    sections_close(&sections);
    return end;
}

void appended_check_program(struct results *results, const struct input *input, uint64_t end)
{
    /* The program itself has been read, so what follows it is no error even if the user named the file. */
    struct input rest = *input;
    rest.named = false;
    uint64_t size = input->seekable ? input->source.size : stream_size(&input->source);
    if (input->seekable && end < size)
        end = extend_over_sections(&input->source, end);
    uint64_t left = end < size ? size - end : 0;
    enum tail tail = read_tail(&input->source, size);
    struct head head = {0};
    if (left)
        head_read(&head, &input->source, end);

    if (tail == TAIL_PYINSTALLER)
        results_add_unread(results, input, UNREAD_PYINSTALLER);
    else if (tail == TAIL_ZIP && input->seekable)
        check_archive(results, &rest, FORMAT_ZIP, true);
    else if (!input->seekable && (format_is_archive(head.format) ? left > STREAM_LOOKBACK : tail == TAIL_ZIP))
        results_add_unread(results, input, UNREAD_STREAMED);
    else if (head.format != FORMAT_OTHER || (input->seekable && left > TRAILER_LIMIT))
        check_payload(results, &rest, end, &head);
}
