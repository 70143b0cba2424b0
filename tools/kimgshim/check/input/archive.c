#include "kimgshim/check/input/archive.h"

#include "kimgshim/check/input/file.h"
#include "kimgshim/check/judge/owners.h"

#define UNREAD_DATA "it is an archive whose files are not installed"
#define UNREAD_DATA_SET "it is a large tarball that begins with no code"
#define UNREAD_DEEP "it is inside too many archives"
#define UNREAD_ENCRYPTED "it is encrypted"

enum {
    ARCHIVE_DEPTH_LIMIT = 3,    /* an image's layers, a conda package's parts and static archives do not count */
    PROBE_LIMIT = 4 << 20,      /* bytes that are unpacked to show that a data archive has no device code */
    DATA_SET_LIMIT = 256 << 20, /* bytes that are unpacked of a tarball in which no code has appeared */
};

/* An archive that is being checked. */
struct archive_check {
    struct results *results;
    struct archive_reader reader;
    struct container *container; /* the image that this archive may be, or be a layer of */
    struct layer *layer;         /* set if this archive is a layer */
    struct members *members;
    bool is_data;  /* see check_archive */
    bool has_code; /* a member was a program, a library or a layer, or gave a record */
    bool single;   /* it is one compressed file */
};

static bool is_code(enum format format)
{
    return format == FORMAT_HOST_ELF || format == FORMAT_STATIC_ARCHIVE || format == FORMAT_BARE;
}

/* In a tarball even an ignored file is read, because its bytes do not come again with a hard link to it. */
static void take_file(struct archive_check *check, struct member *member)
{
    struct results *results = check->results;
    struct input *input = &member->input;
    bool may_be_linked = reader_is_tar(&check->reader) && !input->probed;
    if (!may_be_linked && input->installed && name_is_plain_data(input->member)) {
        results->files_seen++;
        return;
    }
    member->ignored =
        !input->ignored && (results_ignore_path(results, input->path) || name_in_conda_cache(input->member));
    input->ignored |= member->ignored;
    if (member->ignored && !may_be_linked)
        return;
    if (member->encrypted) {
        results_add_unread(results, input, UNREAD_ENCRYPTED);
        return;
    }
    bool code = (input->probed || !check->has_code) && is_code(format_of(&input->source));
    check->has_code |= code;
    size_t seen = results->files_seen;
    if (code && input->probed && input->source.size > PROBE_LIMIT)
        results_add_unread(results, input, UNREAD_DATA);
    else
        check_file(results, input);
    if (member->ignored)
        results->files_seen = seen;
}

/* A named file of no known format is refused here, because check_file would take it into memory to look for PTX. */
static void take_decompressed(struct archive_check *check, const struct input *input)
{
    check->single = true;
    bool expected = name_is_archive(input->path) || (input->named && !name_is_ptx(input->path));
    if (expected && format_of(&input->source) == FORMAT_OTHER) {
        results_add_error(check->results, input, "once decompressed, it is neither an archive nor device code");
    } else {
        check_file(check->results, input);
        check->results->files_seen--; /* the file was counted before it was decompressed */
    }
}

static void take_member(struct archive_check *check, struct member *member)
{
    struct results *results = check->results;
    struct input *input = &member->input;
    if (member->type == MEMBER_DECOMPRESSED) {
        take_decompressed(check, input);
        return;
    }
    if (check->layer && !layer_note(&check->container->arena, check->layer, member))
        return;
    size_t first = results->record_count;
    input->installed |= path_is_in_packages(input->member);
    if (member->type == MEMBER_HARD_LINK)
        member->ignored = !input->ignored && (options_ignore(results->options, input->path, results->ignore_from) ||
                                              name_in_conda_cache(input->member));
    else if (member->type == MEMBER_FILE && same_string(name_in_conda_cache(input->member), "info/index.json"))
        results_add_unread(results, input, UNREAD_CONDA_CACHE);
    else if (member->type == MEMBER_FILE && !member->encrypted && owners_keep(results, input))
        results->files_seen++;
    else if (member->type == MEMBER_FILE && (check->layer || !check->container || member->encrypted ||
                                             !container_add_document(check->container, input->member, &input->source)))
        take_file(check, member);
    members_note(check->members, results, member, first);
}

/* Reads an archive that is a part of its parent's format, such as a layer. It is not searched for further parts. */
static void read_part(struct archive_check *part, const struct input *input, enum format format)
{
    struct member member;
    bool open = reader_open(&part->reader, part->results, input, format);
    while (open && reader_next(&part->reader, &member))
        take_member(part, &member);
    if (part->reader.error[0])
        results_add_error(part->results, input, "%s", part->reader.error);
    reader_close(&part->reader);
}

/* A tar file without members is all zeros. */
static bool is_empty_layer(const struct head *head)
{
    static const char zeros[HEAD_SIZE];
    return head->format == FORMAT_OTHER && memcmp(head->bytes, zeros, head->size) == 0;
}

void check_layer(struct results *results, struct container *container, const char *name, const struct input *input)
{
    struct archive_check part = {.results = results, .container = container};
    part.layer = container_add_layer(container, name, input);
    if (!part.layer)
        return;
    part.members = &part.layer->members;
    struct input layer = *input;
    layer.installed = true;
    struct head head;
    head_read(&head, &input->source, 0);
    bool is_tarball = head.format == FORMAT_TAR || head.format == FORMAT_COMPRESSED;
    if (is_tarball) {
        layer.depth -= layer.depth > 0;
        read_part(&part, &layer, head.format);
    } else {
        check_file(results, input);
    }
    layer_end(part.layer, is_tarball ? !part.single : is_empty_layer(&head));
}

static bool is_conda_part(const struct archive_check *check, const char *name)
{
    return reader_is_zip(&check->reader) && (starts_with(name, "pkg-") || starts_with(name, "info-")) &&
           ends_with(name, ".tar.zst") && !strchr(name, '/');
}

/* The members of a conda package's inner archive are shown as members of the package itself. */
static void take_conda_part(struct archive_check *check, struct input *input)
{
    struct members members = {0};
    struct archive_check part = {.results = check->results, .members = &members};
    const char *name = input->member;
    input->path = check->reader.input->path;
    input->member = check->reader.input->member;
    input->depth--;
    enum format format = format_of(&input->source);
    if (format_is_archive(format))
        read_part(&part, input, format);
    else
        results_add_error(check->results, input, "its member %s is not an archive", name);
    members_settle(&members, check->results, input->path);
    members_free(&members, check->results);
}

/* The parts of a data archive are read as ordinary members, so that the limit on probing applies to them. */
static void take_outer_member(struct archive_check *check, struct member *member)
{
    struct input *input = &member->input;
    bool link = member->type == MEMBER_HARD_LINK || member->type == MEMBER_SYMBOLIC_LINK;
    bool may_be_part = (link || member->type == MEMBER_FILE) && !check->is_data && !member->encrypted;
    if (may_be_part && container_names_layer(input->member)) {
        check->has_code = true;
        if (link)
            container_add_link(check->container, input->member, member->target);
        else if (!container_add_document(check->container, input->member, &input->source))
            check_layer(check->results, check->container, input->member, input);
    } else if (may_be_part && !link && is_conda_part(check, input->member)) {
        take_conda_part(check, input);
    } else {
        take_member(check, member);
    }
}

static bool any_record_matters(const struct results *results, size_t first)
{
    for (size_t i = first; i < results->record_count; i++)
        if (record_matters(&results->records[i]))
            return true;
    return false;
}

/* Returns why no more should be read after a member that gave the records from `first` on, or NULL. */
static const char *reason_to_stop(struct archive_check *check, size_t first)
{
    const struct archive_reader *reader = &check->reader;
    bool solid = reader_is_compressed_tar(reader); /* a member can be skipped only by unpacking it */
    uint64_t size = reader->input->source.size;
    check->has_code |= first < check->results->record_count;
    if (check->is_data && (reader->cost > PROBE_LIMIT || any_record_matters(check->results, first) ||
                           (solid && size > PROBE_LIMIT && size != SOURCE_SIZE_UNKNOWN)))
        return UNREAD_DATA;
    if (solid && !check->has_code && !reader->input->named && reader->cost > DATA_SET_LIMIT)
        return UNREAD_DATA_SET;
    return NULL;
}

/* Returns why the reading stopped early, or NULL. */
static const char *read_members(struct archive_check *check, bool runnable)
{
    const struct input *input = check->reader.input;
    struct member member;
    while (reader_next(&check->reader, &member)) {
        bool single = member.type == MEMBER_DECOMPRESSED;
        if (input->depth >= ARCHIVE_DEPTH_LIMIT + (unsigned)single)
            return UNREAD_DEEP;
        check->is_data = input->probed || (input->installed && !runnable && !single);
        member.input.probed = check->is_data;
        if (check->is_data)
            check->container = NULL;
        size_t first = check->results->record_count;
        take_outer_member(check, &member);
        const char *why = reason_to_stop(check, first);
        if (why)
            return why;
    }
    return NULL;
}

void pass_over_errors(struct results *results, size_t first_record)
{
    for (size_t i = first_record; i < results->record_count; i++) {
        struct record *record = &results->records[i];
        if (record->error && !record->gpu_results) {
            record->error = NULL;
            record->unread = UNREAD_DAMAGED;
        }
    }
}

/* Damage is an error only in a file that is meant to be checked, because test data is often damaged on purpose. A plain
 * tar file without one readable member, such as CPython's recursion.tar, counts as test data. */
static bool is_expected_to_be_readable(const struct archive_reader *reader, enum format format)
{
    const struct input *input = reader->input;
    return input->named ||
           (!input->installed && name_is_archive(input->path) && (format != FORMAT_TAR || reader->members_read));
}

void check_archive(struct results *results, const struct input *input, enum format format, bool runnable)
{
    struct container container = {0};
    struct members members = {0};
    struct archive_check check = {.results = results, .container = &container, .members = &members};
    size_t first = results->record_count, seen = results->files_seen;
    const char *stopped = reader_open(&check.reader, results, input, format) ? read_members(&check, runnable) : NULL;
    members_settle(&members, results, input->path);
    container_finish(&container, results, input);
    if (check.is_data) {
        for (size_t i = first; i < results->record_count; i++)
            results->records[i].superseded = true;
        results->files_seen = seen;
    }
    bool expected = is_expected_to_be_readable(&check.reader, format);
    if (expected && same_string(stopped, UNREAD_DEEP))
        results_add_error(results, input, "archives inside archives are read only %d deep", ARCHIVE_DEPTH_LIMIT);
    else if (stopped)
        results_add_unread(results, input, stopped);
    else if (check.reader.error[0])
        results_add_error(results, input, "%s", check.reader.error);
    else if (check.is_data && check.reader.skipped_corrupt)
        results_add_unread(results, input, UNREAD_DAMAGED);
    if (!expected)
        pass_over_errors(results, first);
    reader_close(&check.reader);
    members_free(&members, results);
}
