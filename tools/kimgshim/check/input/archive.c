#include "base/util.h"
#include "kimgshim/check/input/archive_reader.h"
#include "kimgshim/check/input/file.h"
#include "kimgshim/check/input/input.h"
#include "kimgshim/check/input/oci.h"
#include "kimgshim/check/owners.h"
#include "kimgshim/check/results.h"

enum {
    BUNDLE_DEPTH_LIMIT = 3 /* an image's layers, a conda package's parts and static archives add nothing to it */
};

/* `tar --append` adds a member under a name that is already there, and unpacking keeps only the last. */
struct yields {
    struct arena arena;
    struct yield *by_name;
};

/* The records that one member gave. */
struct yield {
    size_t first, end;
    UT_hash_handle hh;
};

static struct yield *add_yield(struct yields *yields, const char *name)
{
    struct yield *yield = arena_alloc(&yields->arena, 1, sizeof *yield);
    const char *key = arena_strdup(&yields->arena, name);
    if (!yield || !key)
        return NULL;
    HASH_ADD_KEYPTR(hh, yields->by_name, key, strlen(key), yield);
    return HASH_ADDED(yield) ? yield : NULL;
}

/* Notes that the member of this name gave the records from `first` on, and supersedes those of an earlier member. */
static void yields_note(struct yields *yields, struct survey *survey, const char *name, size_t first)
{
    struct yield *yield;
    HASH_FIND_STR(yields->by_name, name, yield);
    if (!yield && first == survey->record_count)
        return;
    if (!yield && !(yield = add_yield(yields, name))) {
        survey->arena->exhausted = true;
        return;
    }
    for (size_t i = yield->first; i < yield->end; i++)
        survey->records[i].superseded = true;
    yield->first = first;
    yield->end = survey->record_count;
}

static void yields_free(struct yields *yields)
{
    HASH_CLEAR(hh, yields->by_name);
    arena_free(&yields->arena);
}

/* An archive that is being read, and what its members have said about each other. */
struct bundle {
    struct survey *survey;
    struct reader reader;
    struct owners *owners;
    struct container *container; /* the image that this archive may be, or be a layer of */
    struct layer *layer;         /* if this archive is one */
    struct yields yields;
};

static void take_member(struct bundle *bundle, struct member *member)
{
    struct survey *survey = bundle->survey;
    struct input *input = &member->input;
    if (bundle->layer && !layer_note(&bundle->container->arena, bundle->layer, member))
        return;
    if (member->type != MEMBER_FILE)
        return;
    input->installed |= path_is_in_packages(input->member);
    if (owners_read(bundle->owners, input) || name_is_plain_data(input->member))
        survey->files_seen++;
    else if (!survey_ignores(survey, input->path))
        check_file(survey, input);
}

/* Reads an archive that is only a part of its parent's format, and so has no such parts itself. */
static void read_part(struct bundle *part, const struct input *input)
{
    struct member member;
    for (bool open = reader_open(&part->reader, part->survey, input); open && reader_next(&part->reader, &member);)
        take_member(part, &member);
    if (part->reader.trouble[0])
        survey_trouble(part->survey, input, "%s", part->reader.trouble);
    reader_close(&part->reader);
}

/* A tar file without members is all zeros. */
static bool is_empty_layer(const struct source *source)
{
    static const char zeros[512];
    char head[sizeof zeros];
    return memcmp(head, zeros, source_read_some(source, 0, head, sizeof head)) == 0;
}

static void take_layer(struct bundle *bundle, struct input *input)
{
    struct survey *survey = bundle->survey;
    struct owners owners = {0};
    struct bundle part = {.survey = survey, .owners = &owners, .container = bundle->container};
    part.layer = container_add_layer(bundle->container, input->member, survey->record_count);
    if (!part.layer)
        return;
    input->installed = true;
    input->depth--;
    size_t first = survey->record_count;
    read_part(&part, input);
    layer_end(part.layer, survey->record_count, !part.reader.unrecognised || is_empty_layer(&input->source));
    owners_finish(&owners, survey, first);
}

static bool is_conda_part(const struct bundle *bundle, const char *name)
{
    return reader_is_zip(&bundle->reader) && (starts_with(name, "pkg-") || starts_with(name, "info-")) &&
           ends_with(name, ".tar.zst") && !strchr(name, '/');
}

/* Its members are shown as the package's own. */
static void take_conda_part(struct bundle *bundle, struct input *input)
{
    struct bundle part = {.survey = bundle->survey, .owners = bundle->owners};
    const char *name = input->member;
    input->path = bundle->reader.input->path;
    input->member = bundle->reader.input->member;
    input->depth--;
    read_part(&part, input);
    if (part.reader.unrecognised)
        survey_trouble(bundle->survey, input, "its member %s is not an archive", name);
}

static void take_outer_member(struct bundle *bundle, struct member *member)
{
    const char *name = member->input.member;
    if (container_note(bundle->container, member))
        return;
    if (member->type == MEMBER_FILE && container_names_layer(name)) {
        take_layer(bundle, &member->input);
    } else if (member->type == MEMBER_FILE && is_conda_part(bundle, name)) {
        take_conda_part(bundle, &member->input);
    } else {
        size_t first = bundle->survey->record_count;
        take_member(bundle, member);
        yields_note(&bundle->yields, bundle->survey, name, first);
    }
}

bool bundle_check(struct survey *survey, const struct input *input)
{
    struct owners owners = {0};
    struct container container = {0};
    struct bundle bundle = {.survey = survey, .owners = &owners, .container = &container};
    struct member member;
    size_t first = survey->record_count;
    bool open = reader_open(&bundle.reader, survey, input);
    if (open && input->depth >= BUNDLE_DEPTH_LIMIT) {
        survey_trouble(survey, input, "archives inside archives are read only %d deep", BUNDLE_DEPTH_LIMIT);
        open = false;
    }
    while (open && reader_next(&bundle.reader, &member))
        take_outer_member(&bundle, &member);
    owners_finish(&owners, survey, first);
    container_finish(&container, survey, input);
    if (bundle.reader.trouble[0])
        survey_trouble(survey, input, "%s", bundle.reader.trouble);
    reader_close(&bundle.reader);
    yields_free(&bundle.yields);
    return !bundle.reader.unrecognised;
}
