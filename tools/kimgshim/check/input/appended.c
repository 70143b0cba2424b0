#include "kimgshim/check/input/appended.h"

#include "image/elf.h"
#include "kimgshim/check/input/archive.h"
#include "kimgshim/check/input/file.h"
#include "kimgshim/check/input/names.h"
#include "kimgshim/check/scan/search.h"

#define UNREAD_UNKNOWN "data of an unknown format is appended to it"
#define UNREAD_PYINSTALLER "kimgshim cannot read PyInstaller bundles"

enum {
    TAIL_SIZE = 16 * 1024,     /* libarchive looks this far back for the end of a zip file */
    CHUNK_SIZE = 32 * 1024,    /* of a script */
    TRAILER_LIMIT = 64 * 1024, /* signatures and padding after a program are smaller */
    NAMED_STREAM_LIMIT = 1 << 30,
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

static enum tail read_tail(const struct source *source)
{
    uint64_t size = source->size;
    char tail[TAIL_SIZE];
    uint64_t start = size > sizeof tail ? size - sizeof tail : 0;
    const char *end = tail + source_read_some(source, start, tail, (size_t)(size - start));
    for (const char *at = tail; (at = memchr(at, 'P', (size_t)(end - at))); at++)
        if (end - at >= 4 && memcmp(at, "PK\5\6", 4) == 0 && ends_zip(source, start + (uint64_t)(at - tail)))
            return TAIL_ZIP;
    return memmem(tail, (size_t)(end - tail), "MEI\014\013\012\013\016", 8) ? TAIL_PYINSTALLER : TAIL_OTHER;
}

/* Reads what `head` found at `offset`. A zip file behind a program or a script is run where it lies. */
static void read_payload(struct reading *reading, struct input input, uint64_t offset, const struct head *head,
                         struct contents *contents)
{
    input.source = source_slice(&input.source, offset, SOURCE_SIZE_UNKNOWN);
    if (format_is_archive(head->format))
        read_archive(reading, input, head->format, head->format == FORMAT_ZIP, contents);
    else
        file_pass_over(&input, head->unsupported ? head->unsupported : UNREAD_UNKNOWN, contents);
}

/* A script has a payload if it holds a NUL byte. The payload starts a line, at or before that byte. */
static bool read_script(struct reading *reading, const struct input *input, struct contents *contents)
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
    read_payload(reading, *input, line ? offset + (uint64_t)(line - text) : 0, &head, contents);
    return true;
}

/* Moves along a stream to the first header of a zip file's member, and drops the bytes before it. So a large file of
 * data is not copied only to look at its end. False if there is no such header. */
static bool skip_to_zip(const struct input *input)
{
    static const struct pattern start = PATTERN("PK\3\4");
    const uint64_t step = input->head_only ? HEAD_SIZE : 4 * SEARCH_CHUNK_LIMIT;
    unsigned char header[10];
    /* A stream that was named may never end, and is refused if no header is found. */
    uint64_t limit = input->named ? NAMED_STREAM_LIMIT : UINT64_MAX;
    for (uint64_t from = 0; from < limit && source_read(&input->source, from, header, 1); from += step) {
        struct search search;
        spool_forget(input->spool, &input->source, from);
        search_start(&search, &input->source, &start, 1, from + step + start.size - 1);
        /* The high bytes of the version and of the method are zero, which is rare in other data. */
        for (uint64_t offset = from; search_next(&search, &offset); offset++)
            if (source_read(&input->source, offset, header, sizeof header) && !header[5] && !header[9])
                return true;
        if (input->head_only)
            break;
    }
    return false;
}

bool read_appended(struct reading *reading, struct input input, const struct head *head, struct contents *contents)
{
    bool script = head->format == FORMAT_SCRIPT;
    if (input.spool && !script && !skip_to_zip(&input))
        return false;
    if (!input_make_seekable(&input))
        return true;
    if (read_tail(&input.source) != TAIL_ZIP)
        return script && read_script(reading, &input, contents);
    /* The zip file is given whole, because its offsets may count the bytes in front of it. */
    read_archive(reading, input, FORMAT_ZIP, script || name_is_runnable_zip(input.path), contents);
    return true;
}

static uint64_t extend(uint64_t end, uint64_t offset, uint64_t size)
{
    return size > UINT64_MAX - offset ? UINT64_MAX : offset + size > end ? offset + size : end;
}

/* Where the sections, the segments and their tables end; UINT64_MAX if the section table is corrupt. */
static uint64_t end_of_program(const struct source *source)
{
    Elf64_Ehdr header;
    if (!source_read(source, 0, &header, sizeof header))
        return UINT64_MAX;
    uint64_t end = extend(sizeof header, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    if (end >= source->size)
        return end;
    Elf64_Phdr segment;
    for (size_t i = 0;
         i < header.e_phnum && source_read(source, header.e_phoff + i * sizeof segment, &segment, sizeof segment); i++)
        end = extend(end, segment.p_offset, segment.p_filesz);
    struct sections sections;
    if (!sections_open(&sections, source, &(struct parse_error){0}))
        end = UINT64_MAX;
    end = extend(end, header.e_shoff, sections.count * sizeof(Elf64_Shdr));
    for (size_t i = 0; i < sections.count; i++)
        if (sections.table[i].sh_type != SHT_NOBITS && sections.table[i].sh_type != SHT_NULL)
            end = extend(end, sections.table[i].sh_offset, sections.table[i].sh_size);
    sections_close(&sections);
    return end;
}

void read_appended_to_program(struct reading *reading, struct input input, struct contents *contents)
{
    /* The program itself has been read, so what follows it is no error even if the user named the file. */
    input.named = false;
    uint64_t end = end_of_program(&input.source), left = end < input.source.size ? input.source.size - end : 0;
    enum tail tail = read_tail(&input.source);
    struct head head = {0};
    if (left)
        head_read(&head, &input.source, end);
    if (tail == TAIL_PYINSTALLER)
        contents->unread = UNREAD_PYINSTALLER;
    else if (tail == TAIL_ZIP)
        read_archive(reading, input, FORMAT_ZIP, true, contents);
    else if (head.format != FORMAT_OTHER || left > TRAILER_LIMIT)
        read_payload(reading, input, end, &head, contents);
}
