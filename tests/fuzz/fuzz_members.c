/* What archives hold: manifests, layers, whiteouts, links, and the records that name each file's package.
 *
 * Checksums would stop nearly every mutation of a real tar file, so the input is a list that is converted to one. A
 * member is "\n@", a letter for its type, its name, a newline, and its bytes or its link's target. In a member of type
 * 'a', which is an archive itself, "\n#" starts the inner members. */
#include "support/fuzz.h"

#include "base/text.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

static la_ssize_t append(struct archive *archive, void *text, const void *bytes, size_t size)
{
    (void)archive;
    text_add_bytes(text, bytes, size);
    return (la_ssize_t)size;
}

static void write_member(struct archive *archive, int type, const char *name, const void *bytes, size_t size)
{
    struct archive_entry *entry = archive_entry_new();
    char *target = string_of(bytes, size);
    bool has_bytes = type != 'd' && type != 's' && type != 'h';
    archive_entry_set_pathname(entry, name);
    archive_entry_set_filetype(entry, type == 'd' ? AE_IFDIR : type == 's' ? AE_IFLNK : AE_IFREG);
    archive_entry_set_size(entry, has_bytes ? (la_int64_t)size : 0);
    if (type == 's' || type == 'h')
        (type == 's' ? archive_entry_set_symlink : archive_entry_set_hardlink)(entry, target);
    if (archive_write_header(archive, entry) >= ARCHIVE_WARN && has_bytes)
        archive_write_data(archive, bytes, size);
    archive_entry_free(entry);
    free(target);
}

/* NOLINTNEXTLINE(misc-no-recursion): two levels, one for each mark */
static void write_tar(struct text *tar, const uint8_t *data, size_t size, const char *mark)
{
    struct archive *archive = archive_write_new();
    archive_write_set_format_gnutar(archive);
    archive_write_set_bytes_per_block(archive, 0);
    REQUIRE(archive_write_open(archive, tar, NULL, append, NULL) == ARCHIVE_OK);
    const uint8_t *end = data + size;
    for (const uint8_t *at = memmem(data, size, mark, 2), *next; at; at = next) {
        at += 2;
        next = memmem(at, (size_t)(end - at), mark, 2);
        size_t left = (size_t)((next ? next : end) - at);
        char *line = take_line(&at, &left);
        struct text inner = {0};
        if (line[0] == 'a' && mark[1] == '@')
            write_tar(&inner, at, left, "\n#");
        if (line[0] && line[1])
            write_member(archive, line[0], line + 1, inner.data ? (void *)inner.data : at,
                         inner.data ? inner.length : left);
        text_free(&inner);
        free(line);
    }
    archive_write_free(archive);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text tar = {0};
    write_tar(&tar, data, size, "\n@");
    check_bytes(text_str(&tar), tar.length);
    text_free(&tar);
    return 0;
}
