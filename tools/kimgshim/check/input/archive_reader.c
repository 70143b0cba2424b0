#include "kimgshim/check/input/archive_reader.h"

#include "base/util.h"
#include "kimgshim/check/input/names.h"
#include "kimgshim/common/env.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define INTO_ARCHIVE "!/"

enum {
    BLOCK_SIZE = 64 * 1024,
    HEADER_COST = 512, /* a tar header */
    /* A compressed file inside another can be slow to read and give no bytes. A real one is about as large as the part
     * of the input that holds it, so the budget still has ample room. */
    RECOMPRESSED_COST = 16,
};

static la_ssize_t read_block(struct archive *archive, void *context, const void **block)
{
    struct archive_reader *reader = context;
    const struct source *source = &reader->input->source;
    struct reading *reading = reader->reading;
    progress_show(&reading->progress, CHECKING_FILE, reading->inputs->files_seen,
                  file_name_of(reader->path.length ? text_str(&reader->path) : reader->input->path));
    /* After a skip the next member may again be far away, so only a small block is read. */
    size_t size = !reader->input->spool && reader->just_skipped ? 4096 : BLOCK_SIZE;
    if (reader->input->spool)
        spool_forget(reader->input->spool, source, reader->position);
    size_t count = source_read_some(source, reader->position, reader->block, size);
    if (count == 0 && !reader->input->spool && reader->position < source->size) {
        archive_set_error(archive, EIO, "cannot read it");
        return ARCHIVE_FATAL;
    }
    if (!reader->input->unpacked)
        reading->budget.read += count;
    else if (archive_filter_count(archive) > 1)
        budget_spend(&reading->budget, RECOMPRESSED_COST * count, 0);
    reader->just_skipped = false;
    reader->position += count;
    *block = reader->block;
    return (la_ssize_t)count;
}

/* Stops at the end of the file, so that libarchive notices one that is cut short. */
static la_int64_t skip_bytes(struct archive *archive, void *context, la_int64_t count)
{
    (void)archive;
    struct archive_reader *reader = context;
    if (count < 0 || !source_holds(&reader->input->source, reader->position, (uint64_t)count))
        return 0;
    reader->position += (uint64_t)count;
    reader->just_skipped = true;
    return count;
}

static la_int64_t seek_to(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    (void)archive;
    struct archive_reader *reader = context;
    uint64_t from = whence == SEEK_END ? reader->input->source.size : whence == SEEK_CUR ? reader->position : 0;
    if (from + (uint64_t)offset > INT64_MAX)
        return ARCHIVE_FATAL;
    reader->position = from + (uint64_t)offset;
    reader->just_skipped = true;
    return (la_int64_t)reader->position;
}

static ssize_t read_member(void *context, void *buffer, size_t size)
{
    struct archive_reader *reader = context;
    ssize_t count = archive_read_data(reader->archive, buffer, size);
    if (count > 0 && !reader_is_compressed_tar(reader))
        reader->cost += (uint64_t)count;
    return count <= 0 || budget_spend(&reader->reading->budget, (uint64_t)count, 0) ? count : -1;
}

/* libarchive can skip the rest of a compressed tarball's member only by unpacking it, so that is counted too. */
static bool skip_member(struct archive_reader *reader)
{
    const void *block;
    size_t size;
    la_int64_t offset;
    int status = ARCHIVE_EOF;
    while (reader_is_compressed_tar(reader) && !reader->spool.ended &&
           (status = archive_read_data_block(reader->archive, &block, &size, &offset)) == ARCHIVE_OK &&
           budget_spend(&reader->reading->budget, size, 0))
        continue;
    return status >= ARCHIVE_WARN;
}

/* Only the format that was recognised is enabled, so that libarchive cannot choose another. It gets one decompressor,
 * since the budget would not see the bytes that pass between two. If that one is not built in, libarchive would run a
 * program instead and returns a warning. That counts as failure. */
static bool enable_format(struct archive *archive, enum format format, int filter)
{
    if (format == FORMAT_ZIP)
        return archive_read_support_format_zip(archive) == ARCHIVE_OK;
    if (format == FORMAT_DEBIAN_PACKAGE)
        return archive_read_support_format_ar(archive) == ARCHIVE_OK;
    if (format == FORMAT_COMPRESSED && (archive_read_append_filter(archive, filter) != ARCHIVE_OK ||
                                        archive_read_support_format_empty(archive) != ARCHIVE_OK ||
                                        archive_read_support_format_raw(archive) != ARCHIVE_OK))
        return false;
    return archive_read_support_format_tar(archive) == ARCHIVE_OK;
}

/* libarchive also calls a stream empty if its decompressor fails at once, and for gzip and bzip2 it may then set no
 * error. An empty gzip file is short, and ends with a checksum and a size of zero. bzip2 is recognised by a block. */
static bool may_be_empty(const struct head *head)
{
    static const char trailer[8];
    if (head->filter != ARCHIVE_FILTER_GZIP)
        return head->filter != ARCHIVE_FILTER_BZIP2;
    return head->size < HEAD_SIZE && head->size > sizeof trailer &&
           memcmp(head->bytes + head->size - sizeof trailer, trailer, sizeof trailer) == 0;
}

static const char *current_member(const struct archive_reader *reader)
{
    return reader->path.length ? reader->path.data + strlen(reader->input->path) + strlen(INTO_ARCHIVE) : NULL;
}

static const char *reason_of(const struct archive_reader *reader)
{
    /* A lack of memory must not be taken for damage, which is tolerated in test data. */
    if (archive_errno(reader->archive) == ENOMEM)
        out_of_memory();
    const char *reason = archive_error_string(reader->archive);
    return reason ? reason : "its data cannot be unpacked";
}

static bool fail(struct archive_reader *reader, const char *relation)
{
    const char *member = current_member(reader);
    snprintf(reader->error, sizeof reader->error, "archive is damaged or cut short near byte %lld%s%.512s: %s",
             (long long)archive_filter_bytes(reader->archive, -1), member ? relation : "", member ? member : "",
             reason_of(reader));
    return false;
}

static bool fail_with(struct archive_reader *reader, const char *reason)
{
    snprintf(reader->error, sizeof reader->error, "%s", reason);
    return false;
}

bool reader_open(struct archive_reader *reader, struct reading *reading, const struct input *input, enum format format)
{
    *reader = (struct archive_reader){.reading = reading, .input = input, .spool = {read_member, reader, .fd = -1}};
    reader->archive = or_exit(archive_read_new());
    reader->block = or_exit(malloc(BLOCK_SIZE));
    struct head head;
    head_read(&head, &input->source, 0);
    reader->may_be_empty = may_be_empty(&head);
    if (!enable_format(reader->archive, format, head.filter))
        return fail_with(reader, "this build's libarchive lacks gzip, bzip2, xz or zstd");
    archive_read_set_callback_data(reader->archive, reader);
    archive_read_set_read_callback(reader->archive, read_block);
    if (!input->spool) {
        archive_read_set_skip_callback(reader->archive, skip_bytes);
        archive_read_set_seek_callback(reader->archive, seek_to);
    }
    if (archive_read_open1(reader->archive) == ARCHIVE_OK &&
        (format != FORMAT_COMPRESSED || !archive_error_string(reader->archive)))
        return true;
    snprintf(reader->error, sizeof reader->error, "cannot read it as an archive: %s", reason_of(reader));
    return false;
}

void reader_close(struct archive_reader *reader)
{
    archive_read_free(reader->archive);
    spool_free(&reader->spool);
    free(reader->block);
    text_free(&reader->path);
    text_free(&reader->target);
}

bool reader_is_zip(const struct archive_reader *reader)
{
    return (archive_format(reader->archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP;
}

bool reader_is_tar(const struct archive_reader *reader)
{
    return (archive_format(reader->archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
}

bool reader_is_compressed_tar(const struct archive_reader *reader)
{
    return reader_is_tar(reader) && archive_filter_count(reader->archive) > 1;
}

/* Cleans the text from `start` on. */
static void clean_from(struct text *text, size_t start)
{
    path_clean(text->data + start);
    text->length = start + strlen(text->data + start);
}

static void name_member(struct archive_reader *reader, struct archive_entry *entry)
{
    const char *name = archive_entry_pathname(entry);
    if (!name)
        name = archive_entry_pathname_utf8(entry);
    reader->path.length = 0;
    text_addf(&reader->path, "%s" INTO_ARCHIVE, reader->input->path);
    size_t start = reader->path.length;
    if (name)
        text_add(&reader->path, name);
    else
        text_addf(&reader->path, "(member %zu, whose name cannot be decoded)", reader->members_read);
    clean_from(&reader->path, start);
}

static enum member_type read_type(struct archive_reader *reader, struct archive_entry *entry, const char *name)
{
    const char *hard = archive_entry_hardlink(entry), *symbolic = archive_entry_symlink(entry);
    reader->target.length = 0;
    if (symbolic && !hard && *symbolic != '/')
        text_add_bytes(&reader->target, name, (size_t)(file_name_of(name) - name));
    text_add(&reader->target, hard ? hard : symbolic ? symbolic : "");
    clean_from(&reader->target, 0);
    if (hard)
        return MEMBER_HARD_LINK;
    switch (archive_entry_filetype(entry)) {
    case AE_IFREG:
    case 0: /* ar records only the permissions */
        return MEMBER_FILE;
    case AE_IFDIR:
        return MEMBER_DIRECTORY;
    case AE_IFLNK:
        return MEMBER_SYMBOLIC_LINK;
    default:
        return MEMBER_SPECIAL;
    }
}

/* Whether the member is stored uncompressed in a seekable tar or ar file, so that it can be read in place. */
static bool lies_in_place(const struct archive_reader *reader, struct archive_entry *entry)
{
    return !reader->input->spool && archive_filter_count(reader->archive) == 1 && !reader_is_zip(reader) &&
           archive_entry_sparse_count(entry) == 0;
}

static void open_bytes(struct archive_reader *reader, struct archive_entry *entry, struct input *input)
{
    bool sized = archive_entry_size_is_set(entry) && archive_entry_size(entry) >= 0;
    uint64_t size = sized ? (uint64_t)archive_entry_size(entry) : SOURCE_SIZE_UNKNOWN;
    uint64_t cost = HEADER_COST + (sized && reader_is_compressed_tar(reader) ? size : 0);
    if (__builtin_add_overflow(reader->cost, cost, &reader->cost))
        reader->cost = INT64_MAX;
    input->source = spool_start(&reader->spool, size);
    input->spool = lies_in_place(reader, entry) ? NULL : &reader->spool;
    if (!input->spool)
        input->source = source_slice(&reader->input->source, (uint64_t)archive_filter_bytes(reader->archive, 0), size);
    input->unpacked |= input->spool != NULL;
    input->head_only = archive_entry_sparse_count(entry) > 0; /* its holes may add up to terabytes */
    input->real_path = NULL;
}

/* libarchive accepts a zip file whose central directory is missing, but pip and unzip refuse it. */
static bool has_zip_directory(struct archive_reader *reader)
{
    const struct source *source = &reader->input->source;
    uint64_t offset = source->size > BLOCK_SIZE ? source->size - BLOCK_SIZE : 0;
    const size_t end_record_size = 22, after_magic = end_record_size - 4;
    size_t size = source_read_some(source, offset, reader->block, BLOCK_SIZE);
    return size >= end_record_size && memmem(reader->block, size - after_magic, "PK\5\6", 4);
}

void reader_confirm(struct archive_reader *reader, const struct input *member, struct contents *contents)
{
    reading_confirm_spool(reader->reading, member, &reader->spool);
    if (!reader->spool.failed)
        return;
    *contents = (struct contents){0};
    if (reader->input->spool || !reader_is_zip(reader))
        fail(reader, ", in ");
    else
        contents_fail(reader->reading->arena, contents, "its packed data are damaged near byte %lld of the archive: %s",
                      (long long)archive_filter_bytes(reader->archive, -1), reason_of(reader));
}

bool reader_next(struct archive_reader *reader, struct archive_member *member)
{
    if (reader->error[0])
        return false;
    if (reader->members_read && !skip_member(reader))
        return fail(reader, ", at or after ");
    if (!budget_spend(&reader->reading->budget, 0, 1))
        return false;
    struct archive_entry *entry;
    int status = archive_read_next_header(reader->archive, &entry);
    if (status == ARCHIVE_EOF && !reader->input->spool && reader_is_zip(reader) && !has_zip_directory(reader))
        return fail_with(reader, "archive is cut short: the directory that ends a zip file is missing");
    if (status == ARCHIVE_EOF && archive_format(reader->archive) == ARCHIVE_FORMAT_EMPTY && !reader->may_be_empty)
        return fail(reader, "");
    if (status == ARCHIVE_EOF)
        return false;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
        return fail(reader, ", at or after ");

    reader->members_read++;
    *member = (struct archive_member){.type = MEMBER_DECOMPRESSED, .input = *reader->input, .target = ""};
    member->input.depth++;
    open_bytes(reader, entry, &member->input);
    if (archive_format(reader->archive) == ARCHIVE_FORMAT_RAW)
        return true;

    name_member(reader, entry);
    member->input.path = reader->path.data;
    member->input.member = current_member(reader);
    member->input.named = false;
    member->encrypted = archive_entry_is_data_encrypted(entry);
    member->type = read_type(reader, entry, member->input.member);
    member->target = text_str(&reader->target);
    return true;
}
