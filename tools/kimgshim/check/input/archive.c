#include "kimgshim/check/input/archive.h"

#include "kimgshim/check/input/file.h"
#include "kimgshim/check/input/keep.h"
#include "kimgshim/check/input/names.h"

#define UNREAD_DATA "it is an archive whose files are not installed"
#define UNREAD_DATA_SET "it is a large tarball that begins with no code"
#define UNREAD_DEEP "it is inside too many archives"
#define UNREAD_ENCRYPTED "it is encrypted"

enum {
    ARCHIVE_DEPTH_LIMIT = 3,    /* an image's layers, a conda package's parts and static archives do not count */
    PROBE_LIMIT = 4 << 20,      /* bytes that are unpacked to show that a data archive has no device code */
    DATA_SET_LIMIT = 256 << 20, /* bytes that are unpacked of a tarball in which no code has appeared */
};

/* An archive that is being read. */
struct archive_walk {
    struct reading *reading;
    struct archive_reader reader;
    struct contents *contents;   /* of the archive itself */
    struct changes *changes;     /* takes its members */
    struct container *container; /* the image that this archive may be; or NULL */
    bool is_data;                /* see read_archive */
    bool has_code;               /* a member was a program, a library or a layer, or gave something to remember */
    bool has_matter;             /* a member had device code, or was not read */
    bool has_damage;             /* a member could not be decompressed */
    bool single;                 /* it is one compressed file */
};

static bool is_code(enum format format)
{
    return format == FORMAT_HOST_ELF || format == FORMAT_STATIC_ARCHIVE || format == FORMAT_BARE;
}

/* In a tarball even an ignored file is read, because its bytes do not come again with a hard link to it. */
static void take_file(struct archive_walk *walk, struct archive_member *member, struct contents *contents)
{
    struct inputs *inputs = walk->reading->inputs;
    struct input *input = &member->input;
    bool may_be_linked = reader_is_tar(&walk->reader) && !input->probed;
    if (!may_be_linked && input->installed && name_is_plain_data(input->member)) {
        inputs->files_seen++;
        return;
    }
    member->ignored =
        !input->ignored && (reading_ignores(walk->reading, input->path) || name_in_conda_cache(input->member));
    input->ignored |= member->ignored;
    if (member->ignored && !may_be_linked)
        return;
    if (member->encrypted) {
        contents->unread = UNREAD_ENCRYPTED;
        return;
    }
    bool code = (input->probed || !walk->has_code) && is_code(format_of(&input->source));
    walk->has_code |= code;
    size_t seen = inputs->files_seen;
    if (code && input->probed && input->source.size > PROBE_LIMIT)
        contents->unread = UNREAD_DATA;
    else
        read_file(walk->reading, *input, contents);
    if (member->ignored)
        inputs->files_seen = seen;
}

static void take_decompressed(struct archive_walk *walk, const struct input *input)
{
    struct contents *contents = walk->contents, before = *contents;
    walk->single = true;
    bool expected = name_is_archive(input->path) || (input->named && !name_is_ptx(input->path));
    if (expected && format_of(&input->source) == FORMAT_OTHER) {
        contents_fail(walk->reading->arena, contents, "once decompressed, it is neither an archive nor device code");
    } else {
        read_file(walk->reading, *input, contents);
        walk->reading->inputs->files_seen--; /* the file was counted before it was decompressed */
    }
    reader_confirm(&walk->reader, input, contents);
    if (walk->reader.spool.failed)
        *contents = before;
    walk->has_matter |= contents_matter(contents);
}

static void take_member(struct archive_walk *walk, struct archive_member *member)
{
    struct reading *reading = walk->reading;
    struct input *input = &member->input;
    if (member->type == MEMBER_DECOMPRESSED) {
        take_decompressed(walk, input);
        return;
    }
    if (walk->changes->is_layer && changes_add_whiteout(walk->changes, member))
        return;
    struct contents contents = {0};
    input->installed |= path_is_in_packages(input->member);
    if (input->in_debian && same_string(input->member, "control"))
        input->member = DEBIAN_CONTROL;
    if (member->type == MEMBER_FILE && same_string(name_in_conda_cache(input->member), "info/index.json"))
        contents.unread = UNREAD_CONDA_CACHE;
    else if (member->type == MEMBER_FILE && !member->encrypted && keep_record(reading->arena, input, &contents))
        reading->inputs->files_seen++;
    else if (member->type == MEMBER_FILE && (!walk->container || member->encrypted ||
                                             !container_add_document(walk->container, input->member, &input->source)))
        take_file(walk, member, &contents);
    reader_confirm(&walk->reader, input, &contents);
    bool empty = contents_are_empty(&contents);
    contents.installed = input->installed;
    walk->has_code |= !empty;
    walk->has_damage |= walk->reader.spool.failed;
    walk->has_matter |= !walk->reader.spool.failed && contents_matter(&contents);
    changes_add(walk->changes, member,
                empty || walk->is_data ? NULL : arena_copy(reading->arena, &contents, 1, sizeof contents));
}

/* Reads an archive that is a part of its parent's format, such as a layer. It is not searched for further parts. */
static void read_part(struct archive_walk *part, const struct input *input, enum format format)
{
    struct archive_member member;
    bool open = reader_open(&part->reader, part->reading, input, format);
    while (open && reader_next(&part->reader, &member))
        take_member(part, &member);
    if (part->reader.error[0] && !(input->spool && input->spool->failed)) /* else the parent reports the damage */
        contents_fail(part->reading->arena, part->contents, "%s", part->reader.error);
    reader_close(&part->reader);
}

/* A tar file without members is all zeros. */
static bool is_empty_layer(const struct head *head)
{
    static const char zeros[HEAD_SIZE];
    return head->format == FORMAT_OTHER && memcmp(head->bytes, zeros, head->size) == 0;
}

void read_layer(struct reading *reading, struct container *container, const char *name, const struct input *input,
                struct contents *contents)
{
    struct layer *layer = container_add_layer(container, name, contents);
    struct archive_walk part = {reading, .contents = contents, .changes = &layer->changes};
    struct head head;
    head_read(&head, &input->source, 0);
    bool is_tarball = head.format == FORMAT_TAR || head.format == FORMAT_COMPRESSED;
    if (is_tarball) {
        struct input tarball = *input;
        tarball.installed = true;
        tarball.depth -= tarball.depth > 0;
        read_part(&part, &tarball, head.format);
    } else {
        read_file(reading, *input, contents);
    }
    layer->readable = is_tarball ? !part.single : is_empty_layer(&head);
}

static bool is_conda_part(const struct archive_walk *walk, const char *name)
{
    return reader_is_zip(&walk->reader) && (starts_with(name, "pkg-") || starts_with(name, "info-")) &&
           ends_with(name, ".tar.zst") && !strchr(name, '/');
}

/* The members of a conda package's inner archive become members of the package itself. */
static void take_conda_part(struct archive_walk *walk, struct input input)
{
    struct archive_walk part = {walk->reading, .contents = walk->contents, .changes = walk->changes};
    const char *name = input.member;
    input.path = walk->reader.input->path;
    input.member = walk->reader.input->member;
    input.depth--;
    enum format format = format_of(&input.source);
    if (format_is_archive(format))
        read_part(&part, &input, format);
    else
        contents_fail(walk->reading->arena, walk->contents, "its member %s is not an archive", name);
}

/* The parts of a data archive are read as ordinary members, so that the limit on probing applies to them. */
static void take_outer_member(struct archive_walk *walk, struct archive_member *member)
{
    struct input *input = &member->input;
    bool link = member->type == MEMBER_HARD_LINK || member->type == MEMBER_SYMBOLIC_LINK;
    bool may_be_part = (link || member->type == MEMBER_FILE) && !walk->is_data && !member->encrypted;
    struct contents *contents = NULL;
    if (may_be_part && container_names_layer(input->member)) {
        walk->has_code = true;
        if (link)
            container_add_link(walk->container, input->member, member->target);
        else if (!container_add_document(walk->container, input->member, &input->source))
            read_layer(walk->reading, walk->container, input->member, input,
                       contents = arena_alloc(walk->reading->arena, 1, sizeof *contents));
    } else if (may_be_part && !link && is_conda_part(walk, input->member)) {
        take_conda_part(walk, *input);
    } else {
        take_member(walk, member);
        return;
    }
    if (!contents && walk->reader.spool.failed)
        contents = arena_alloc(walk->reading->arena, 1, sizeof *contents);
    reader_confirm(&walk->reader, input, contents);
    if (contents)
        changes_add(walk->changes, member, contents);
}

/* Returns why no further member should be read, or NULL. */
static const char *reason_to_stop(const struct archive_walk *walk)
{
    const struct archive_reader *reader = &walk->reader;
    bool solid = reader_is_compressed_tar(reader); /* a member can be skipped only by unpacking it */
    uint64_t size = reader->input->source.size;
    if (walk->is_data && (reader->cost > PROBE_LIMIT || walk->has_matter ||
                          (solid && size > PROBE_LIMIT && size != SOURCE_SIZE_UNKNOWN)))
        return UNREAD_DATA;
    if (solid && !walk->has_code && !reader->input->named && reader->cost > DATA_SET_LIMIT)
        return UNREAD_DATA_SET;
    return NULL;
}

/* Returns why the reading stopped early, or NULL. */
static const char *read_members(struct archive_walk *walk, bool runnable)
{
    const struct input *input = walk->reader.input;
    const char *why = NULL;
    for (struct archive_member member; !why && reader_next(&walk->reader, &member); why = reason_to_stop(walk)) {
        bool single = member.type == MEMBER_DECOMPRESSED;
        if (input->depth >= ARCHIVE_DEPTH_LIMIT + (unsigned)single)
            return UNREAD_DEEP;
        walk->is_data = input->probed || (input->installed && !runnable && !single);
        if (walk->is_data)
            walk->container = NULL;
        member.input.probed = walk->is_data;
        /* A lone compressed file that was not named is usually a log or a data set. */
        member.input.head_only |= walk->is_data || reason_to_stop(walk) || (single && !input->named);
        take_outer_member(walk, &member);
    }
    return why;
}

/* Damage is an error only in a file that is meant to be checked, because test data is often damaged on purpose. A plain
 * tar file without one readable member, such as CPython's recursion.tar, counts as test data. */
static bool is_expected_to_be_readable(const struct archive_reader *reader, enum format format)
{
    const struct input *input = reader->input;
    return input->named ||
           (!input->installed && name_is_archive(input->path) && (format != FORMAT_TAR || reader->members_read));
}

/* Only the directory at its end says what a zip file holds. One that is data, or too large to copy, is read in order.
 */
static bool needs_to_seek(const struct input *input, enum format format, bool runnable)
{
    bool too_large = input->source.size > SPOOL_LIMIT && input->source.size != SOURCE_SIZE_UNKNOWN;
    return format == FORMAT_ZIP && !too_large && !input->probed && (!input->installed || runnable);
}

void read_archive(struct reading *reading, struct input input, enum format format, bool runnable,
                  struct contents *contents)
{
    if (needs_to_seek(&input, format, runnable) && !input_make_seekable(&input))
        return;
    struct container container = {0};
    struct changes changes = {.arena = &container.arena};
    struct archive_walk walk = {reading, .contents = contents, .changes = &changes, .container = &container};
    struct contents before = *contents;
    size_t seen = reading->inputs->files_seen;
    input.in_debian |= format == FORMAT_DEBIAN_PACKAGE;
    const char *stopped = reader_open(&walk.reader, reading, &input, format) ? read_members(&walk, runnable) : NULL;
    struct tree *members = changes_apply(reading->arena, (const struct changes *[]){&changes}, 1);
    if (members)
        members->is_debian = format == FORMAT_DEBIAN_PACKAGE;
    contents_add_tree(contents, members);
    container_finish(&container, reading, contents);
    if (walk.is_data) {
        *contents = before;
        reading->inputs->files_seen = seen;
    }
    bool expected = is_expected_to_be_readable(&walk.reader, format);
    if (expected && same_string(stopped, UNREAD_DEEP))
        contents_fail(reading->arena, contents, "archives inside archives are read only %d deep", ARCHIVE_DEPTH_LIMIT);
    else if (stopped)
        contents->unread = stopped;
    else if (walk.reader.error[0])
        contents_fail(reading->arena, contents, "%s", walk.reader.error);
    else if (walk.is_data && walk.has_damage)
        contents->unread = UNREAD_DAMAGED;
    contents->tolerant |= !expected && !before.code.summary.error;
    reader_close(&walk.reader);
}
