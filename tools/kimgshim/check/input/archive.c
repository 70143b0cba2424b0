/* Checks archives of many files: wheels, conda packages, tarballs and container images. */
#include "base/util.h"
#include "kimgshim/check/input/archive_reader.h"
#include "kimgshim/check/input/file.h"
#include "kimgshim/check/input/input.h"
#include "kimgshim/check/input/oci.h"
#include "kimgshim/check/owners.h"
#include "kimgshim/check/results.h"

enum {
    ARCHIVE_DEPTH_LIMIT = 3 /* an image's layers, a conda package's parts and static archives do not count */
};

/* The records that each member of an archive gave, by the member's name. `tar --append` can repeat a name, and
 * extracting keeps only the last member of that name. */
struct member_records {
    struct arena arena;
    struct record_range *by_name;
};

/* The records that one member gave. */
struct record_range {
    size_t first, end;
    UT_hash_handle hh;
};

static struct record_range *add_range(struct member_records *members, const char *name)
{
    struct record_range *range = arena_alloc(&members->arena, 1, sizeof *range);
    const char *key = arena_strdup(&members->arena, name);
    if (!range || !key)
        return NULL;
    HASH_ADD_KEYPTR(hh, members->by_name, key, strlen(key), range);
    return HASH_ADDED(range) ? range : NULL;
}

/* Notes that the member of this name gave the records from `first` on, and supersedes those of an earlier member. */
static void member_records_note(struct member_records *members, struct results *results, const char *name, size_t first)
{
    struct record_range *range;
    HASH_FIND_STR(members->by_name, name, range);
    if (!range && first == results->record_count)
        return;
    if (!range && !(range = add_range(members, name))) {
        results->arena->exhausted = true;
        return;
    }
    for (size_t i = range->first; i < range->end; i++)
        results->records[i].superseded = true;
    range->first = first;
    range->end = results->record_count;
}

static void member_records_free(struct member_records *members)
{
    HASH_CLEAR(hh, members->by_name);
    arena_free(&members->arena);
}

/* An archive that is being checked, with the metadata that its members have given so far. */
struct archive_check {
    struct results *results;
    struct archive_reader reader;
    struct owners *owners;
    struct container *container; /* the image that this archive may be, or be a layer of */
    struct layer *layer;         /* set if this archive is a layer */
    struct member_records members;
};

static void take_member(struct archive_check *check, struct member *member)
{
    struct results *results = check->results;
    struct input *input = &member->input;
    if (check->layer && !layer_note(&check->container->arena, check->layer, member))
        return;
    if (member->type != MEMBER_FILE)
        return;
    input->installed |= path_is_in_packages(input->member);
    if (owners_read(check->owners, input) || name_is_plain_data(input->member))
        results->files_seen++;
    else if (!results_ignore_path(results, input->path))
        check_file(results, input);
}

/* Reads an archive that is a part of its parent's format, such as a layer. It is not searched for further parts. */
static void read_part(struct archive_check *part, const struct input *input)
{
    struct member member;
    for (bool open = reader_open(&part->reader, part->results, input); open && reader_next(&part->reader, &member);)
        take_member(part, &member);
    if (part->reader.error[0])
        results_add_error(part->results, input, "%s", part->reader.error);
    reader_close(&part->reader);
}

/* A tar file without members is all zeros. */
static bool is_empty_layer(const struct source *source)
{
    static const char zeros[512];
    char head[sizeof zeros];
    return memcmp(head, zeros, source_read_some(source, 0, head, sizeof head)) == 0;
}

static void take_layer(struct archive_check *check, struct input *input)
{
    struct results *results = check->results;
    struct owners owners = {0};
    struct archive_check part = {.results = results, .owners = &owners, .container = check->container};
    part.layer = container_add_layer(check->container, input->member, results->record_count);
    if (!part.layer)
        return;
    input->installed = true;
    input->depth--;
    size_t first = results->record_count;
    read_part(&part, input);
    layer_end(part.layer, results->record_count, !part.reader.unrecognised || is_empty_layer(&input->source));
    owners_finish(&owners, results, first);
}

static bool is_conda_part(const struct archive_check *check, const char *name)
{
    return reader_is_zip(&check->reader) && (starts_with(name, "pkg-") || starts_with(name, "info-")) &&
           ends_with(name, ".tar.zst") && !strchr(name, '/');
}

/* The members of a conda package's inner archive are shown as members of the package itself. */
static void take_conda_part(struct archive_check *check, struct input *input)
{
    struct archive_check part = {.results = check->results, .owners = check->owners};
    const char *name = input->member;
    input->path = check->reader.input->path;
    input->member = check->reader.input->member;
    input->depth--;
    read_part(&part, input);
    if (part.reader.unrecognised)
        results_add_error(check->results, input, "its member %s is not an archive", name);
}

static void take_outer_member(struct archive_check *check, struct member *member)
{
    const char *name = member->input.member;
    if (container_note(check->container, member))
        return;
    if (member->type == MEMBER_FILE && container_names_layer(name)) {
        take_layer(check, &member->input);
    } else if (member->type == MEMBER_FILE && is_conda_part(check, name)) {
        take_conda_part(check, &member->input);
    } else {
        size_t first = check->results->record_count;
        take_member(check, member);
        member_records_note(&check->members, check->results, name, first);
    }
}

bool check_archive(struct results *results, const struct input *input)
{
    struct owners owners = {0};
    struct container container = {0};
    struct archive_check check = {.results = results, .owners = &owners, .container = &container};
    struct member member;
    size_t first = results->record_count;
    bool open = reader_open(&check.reader, results, input);
    if (open && input->depth >= ARCHIVE_DEPTH_LIMIT) {
        results_add_error(results, input, "archives inside archives are read only %d deep", ARCHIVE_DEPTH_LIMIT);
        open = false;
    }
    while (open && reader_next(&check.reader, &member))
        take_outer_member(&check, &member);
    owners_finish(&owners, results, first);
    container_finish(&container, results, input);
    if (check.reader.error[0])
        results_add_error(results, input, "%s", check.reader.error);
    reader_close(&check.reader);
    member_records_free(&check.members);
    return !check.reader.unrecognised;
}
