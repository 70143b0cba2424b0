#include "kimgshim/check/input/file.h"

#include "base/util.h"
#include "image/cubin.h"
#include "image/fatbin.h"
#include "image/sections.h"
#include "kimgshim/check/input/archive.h"
#include "kimgshim/check/input/archive_reader.h"
#include "kimgshim/check/input/names.h"
#include "kimgshim/check/judge.h"

enum format {
    FORMAT_OTHER,
    FORMAT_HOST_ELF,
    FORMAT_FOREIGN_ELF,
    FORMAT_BARE,
    FORMAT_STATIC_ARCHIVE,
};

struct head {
    char bytes[32];
    size_t size;
};

static bool begins(const struct head *head, const char *magic, size_t size)
{
    return head->size >= size && memcmp(head->bytes, magic, size) == 0;
}

static enum format format_of(const struct input *input)
{
    static const char archive[] = "!<arch>\n", debian_package[] = "!<arch>\ndebian-binary";
    struct head head;
    head.size = source_read_some(&input->source, 0, head.bytes, sizeof head.bytes);
    if (is_cubin(head.bytes, head.size) || begins(&head, FATBIN_SIGNATURE, FATBIN_MAGIC_SIZE))
        return FORMAT_BARE;
    if (begins(&head, ELFMAG, SELFMAG))
        return is_elf64(head.bytes, head.size) || head.size <= EI_DATA ? FORMAT_HOST_ELF : FORMAT_FOREIGN_ELF;
    if (begins(&head, archive, strlen(archive)) && !begins(&head, debian_package, strlen(debian_package)))
        return FORMAT_STATIC_ARCHIVE;
    return FORMAT_OTHER;
}

static void add_objects(struct survey *survey, const struct input *input, struct code *code)
{
    struct reader reader;
    struct member member;
    for (bool open = reader_open(&reader, survey, input); open && reader_next(&reader, &member);)
        if (member.type == MEMBER_FILE && format_of(&member.input) == FORMAT_HOST_ELF)
            code_add_elf(code, &member.input, member.input.member);
    if (reader.trouble[0])
        code->standard.trouble = arena_strdup(&code->arena, reader.trouble);
    reader_close(&reader);
}

/* False if a bare file turns out to be no image. */
static bool check_code(struct survey *survey, const struct input *input, enum format format)
{
    struct code code;
    bool recognised = true;
    code_start(&code, survey, input);
    if (format == FORMAT_HOST_ELF)
        code_add_elf(&code, input, NULL);
    else if (format == FORMAT_STATIC_ARCHIVE)
        add_objects(survey, input, &code);
    else
        recognised = code_add_bare(&code, input);
    judge_code(survey, input, &code);
    code_free(&code);
    return recognised;
}

static void check_other(struct survey *survey, const struct input *input)
{
    bool archive_by_name = !input->installed && name_is_packed_archive(input->path);
    if ((input->named || archive_by_name) && bundle_check(survey, input))
        return;
    if ((input->named || ends_with(input->path, ".ptx")) && check_code(survey, input, FORMAT_BARE))
        return;
    char first;
    bool empty = !source_read(&input->source, 0, &first, 1);
    const char *promise = input->installed && name_is_packed_archive(input->path) ? NULL : name_promises(input->path);
    if (empty && (input->named || promise))
        survey_trouble(survey, input, "%s", input->source.size && input->seekable ? "cannot read it" : "it is empty");
    else if (promise)
        survey_trouble(survey, input, "its first bytes are not those of %s", promise);
    else if (input->named)
        survey_trouble(survey, input, "not an ELF file, a fatbin, a cubin, PTX or an archive");
}

void check_file(struct survey *survey, const struct input *input)
{
    progress_show(&survey->progress, ++survey->files_seen, input->path);
    enum format format = format_of(input);
    if (format == FORMAT_OTHER)
        check_other(survey, input);
    else if (format != FORMAT_FOREIGN_ELF)
        check_code(survey, input, format);
    else if (input->named)
        survey_trouble(survey, input, "an ELF file, but not a 64-bit little-endian one");
}
