/* libarchive cannot read thin archives, and the two kinds have the same headers, so both are read here. */
#include "kimgshim/check/scan/static_archive.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/check/scan/format.h"

#include <ar.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

struct archive_listing {
    struct arena *arena;
    const struct source *source;
    const char *path;
    bool thin;
    struct source names; /* GNU's table of long names */
    uint64_t thin_size;  /* of a thin archive's objects so far */
    struct elf_objects objects;
};

static bool open_thin_object(const struct archive_listing *listing, const char *name, struct source *file)
{
    char path[PATH_MAX];
    int directory = name[0] == '/' ? 0 : (int)(file_name_of(listing->path) - listing->path);
    return snprintf(path, sizeof path, "%.*s%s", directory, listing->path, name) < PATH_MAX && source_open(path, file);
}

/* The object is opened for each read, because an archive may have more objects than a process has descriptors. */
static size_t read_thin(const struct source *source, uint64_t position, void *buffer, size_t length)
{
    const struct archive_listing *listing = source->context;
    const struct elf_object *object = listing->objects.items;
    for (size_t count = listing->objects.count; count > 1; count -= count / 2)
        object += object[count / 2].base <= position ? count / 2 : 0;
    struct source file;
    if (!open_thin_object(listing, object->name, &file))
        return 0;
    length = source_read_some(&file, position - object->base, buffer, length);
    source_close(&file);
    return length;
}

/* False if the member may hold device code and cannot be read. */
static bool add_member(struct archive_listing *listing, const struct source *bytes, uint64_t base, const char *name)
{
    enum format format = format_of(bytes);
    if (format == FORMAT_FOREIGN_ELF || format == FORMAT_FOREIGN_PROGRAM)
        return !may_hold_device_code(bytes);
    if (format != FORMAT_HOST_ELF)
        return format == FORMAT_OTHER || format == FORMAT_SCRIPT;
    ARENA_APPEND(listing->arena, listing->objects.items, listing->objects.count,
                 (struct elf_object){base, bytes->size, arena_strdup(listing->arena, name)});
    return true;
}

static bool add_thin_member(struct archive_listing *listing, const char *name)
{
    struct source file;
    if (!open_thin_object(listing, name, &file))
        return false;
    bool read = add_member(listing, &file, listing->thin_size, name);
    listing->thin_size += file.size;
    source_close(&file);
    return read;
}

/* GNU writes a long name as "/OFFSET" into its table, where it ends with "/\n". BSD writes "#1/LENGTH", and puts the
 * name in front of the member's bytes. Returns how many bytes it takes there. */
static uint64_t read_name(const struct archive_listing *listing, const char *field, const struct source *bytes,
                          char name[PATH_MAX])
{
    size_t length = 0, in_front = 0;
    if (starts_with(field, "#1/")) {
        in_front = strtoul(field + strlen("#1/"), NULL, 10);
        length = source_read_some(bytes, 0, name, in_front < PATH_MAX ? in_front : PATH_MAX - 1);
    } else if (field[0] == '/') {
        length = source_read_some(&listing->names, strtoul(field + 1, NULL, 10), name, PATH_MAX - 1);
    } else {
        memcpy(name, field, length = strlen(field));
    }
    name[length] = '\0';
    for (length = strcspn(name, "\n"); length && is_in(name[length - 1], " /");)
        length--;
    name[length] = '\0';
    return in_front;
}

static uint64_t fail(struct archive_listing *listing, uint64_t offset, const char *what)
{
    listing->objects.error =
        arena_printf(listing->arena, "archive is damaged or cut short near byte %" PRIu64 ", in %s", offset, what);
    return UINT64_MAX;
}

/* Returns where the next header is, or UINT64_MAX after an error. */
static uint64_t read_member(struct archive_listing *listing, uint64_t offset)
{
    struct ar_hdr header;
    size_t length = source_read_some(listing->source, offset, &header, sizeof header);
    if (length == 1 && header.ar_name[0] == '\n') /* ar accepts this padding at the end */
        return offset + 1;
    if (length < sizeof header || memcmp(header.ar_fmag, ARFMAG, 2) != 0)
        return fail(listing, offset, "a header");
    offset += sizeof header;
    header.ar_date[0] = header.ar_fmag[0] = '\0'; /* these end the name and the size */
    bool is_table = header.ar_name[0] == '/' && !is_in(header.ar_name[1], "0123456789");
    uint64_t size = listing->thin && !is_table ? 0 : strtoull(header.ar_size, NULL, 10);
    struct source bytes = source_slice(listing->source, offset, size);
    if (is_table && header.ar_name[1] == '/')
        listing->names = bytes;
    char name[PATH_MAX] = "a table";
    uint64_t in_front = is_table ? 0 : read_name(listing, header.ar_name, &bytes, name);
    if (bytes.size < size)
        return fail(listing, offset, name);
    bytes = source_slice(&bytes, in_front, size);
    if (!is_table &&
        !(listing->thin ? add_thin_member(listing, name) : add_member(listing, &bytes, offset + in_front, name)))
        listing->objects.unread = listing->thin ? UNREAD_THIN : "some of its members are not 64-bit ELF objects";
    return offset + size + size % 2;
}

struct elf_objects static_archive_list(struct arena *arena, struct source *source, const char *path)
{
    bool thin = format_of(source) == FORMAT_THIN_ARCHIVE;
    struct archive_listing *listing = arena_alloc(arena, 1, sizeof *listing);
    if (thin && !path)
        return (struct elf_objects){.unread = UNREAD_THIN};
    *listing = (struct archive_listing){arena, source, path, .thin = thin};
    for (uint64_t offset = SARMAG; offset < source->size;)
        offset = read_member(listing, offset);
    if (thin)
        *source = (struct source){.read = read_thin, .context = listing, .fd = -1, .size = listing->thin_size};
    return listing->objects;
}
