#include "kimgshim/check/scan/static_archive.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/check/input/archive_reader.h"
#include "kimgshim/check/input/spool.h"

#include <ar.h>

#define UNREAD_MEMBERS "some of its members are not 64-bit ELF objects"
#define UNREAD_THIN "it is a thin archive whose objects cannot all be read"

enum {
    NAME_TABLE_LIMIT = 16 << 20
};

/* False if the member may hold device code and was not read. */
static bool add_object(struct file_scan *scan, const struct input *object, const char *name)
{
    enum format format = format_of(&object->source);
    if (format == FORMAT_HOST_ELF)
        scan_add_elf(scan, object, name);
    else if (format == FORMAT_FOREIGN_ELF || format == FORMAT_FOREIGN_PROGRAM)
        return !may_hold_device_code(&object->source);
    return format == FORMAT_HOST_ELF || format == FORMAT_OTHER || format == FORMAT_SCRIPT;
}

const char *static_archive_scan(struct file_scan *scan, struct results *results, const struct input *input)
{
    struct archive_reader reader;
    struct member member;
    bool complete = true, open = reader_open(&reader, results, input, FORMAT_STATIC_ARCHIVE);
    /* The tables of symbols and names are called "/" and "//", which are empty once they are cleaned. */
    while (open && reader_next(&reader, &member))
        if (member.type == MEMBER_FILE && member.input.member[0])
            complete &= add_object(scan, &member.input, member.input.member);
    if (reader.error[0])
        scan->standard.error = arena_strdup(&scan->arena, reader.error);
    reader_close(&reader);
    return complete ? NULL : UNREAD_MEMBERS;
}

static ssize_t read_next(void *context, void *buffer, size_t size)
{
    struct source *rest = context;
    size_t count = source_read_some(rest, 0, buffer, size);
    *rest = source_slice(rest, count, rest->size);
    return (ssize_t)count;
}

/* The object is read as a stream, because a scan can go back only to the bytes of the archive itself. */
static bool add_thin_object(struct file_scan *scan, const char *archive, const char *name)
{
    int directory_length = name[0] == '/' ? 0 : (int)(file_name_of(archive) - archive);
    const char *path = arena_printf(&scan->arena, "%.*s%s", directory_length, archive, name);
    struct source file;
    if (!source_open(path, &file))
        return false;
    struct stream *stream = stream_new();
    struct source rest = file;
    scan->arena.exhausted |= !stream;
    bool read =
        stream &&
        add_object(scan, &(struct input){.path = path, .source = stream_start(stream, read_next, &rest, file.size)},
                   name);
    free(stream);
    source_close(&file);
    return read;
}

/* A member's header gives "/OFFSET", where its path lies in the table of names. Each path there ends with "/\n". */
static const char *thin_name(struct arena *arena, const struct text *names, const char *field)
{
    unsigned long offset = strtoul(field + 1, NULL, 10);
    const char *end = field[0] == '/' && offset < names->length ? strstr(names->data + offset, "/\n") : NULL;
    return end ? arena_strndup(arena, names->data + offset, (size_t)(end - names->data) - offset) : NULL;
}

const char *thin_archive_scan(struct file_scan *scan, const struct input *input)
{
    if (input->member || !input->seekable)
        return UNREAD_THIN;
    const char *archive = real_path(&scan->arena, input->path);
    struct text names = {0};
    struct ar_hdr header;
    bool complete = archive != NULL;
    uint64_t offset = SARMAG;
    while (archive && source_read(&input->source, offset, &header, sizeof header)) {
        offset += sizeof header;
        header.ar_date[0] = header.ar_fmag[0] = '\0'; /* these end the name and the size */
        if (header.ar_name[0] != '/' || is_in(header.ar_name[1], "0123456789")) {
            const char *name = thin_name(&scan->arena, &names, header.ar_name);
            complete &= name && add_thin_object(scan, archive, name);
            continue;
        }
        /* Only the tables of symbols and names have their bytes in the archive. */
        struct source table = source_slice(&input->source, offset, strtoull(header.ar_size, NULL, 10));
        if (header.ar_name[1] == '/' && !names.length)
            source_read_all(&table, NAME_TABLE_LIMIT, &names);
        offset += table.size + table.size % 2;
    }
    text_free(&names);
    return complete && offset == input->source.size ? NULL : UNREAD_THIN;
}
