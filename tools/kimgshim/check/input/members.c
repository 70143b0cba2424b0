#include "kimgshim/check/input/members.h"

#include "base/util.h"

struct member_name {
    const char *name;
    bool visible; /* it is not ignored, and no later member has taken it */
    struct stored_file *file;
    struct member_name *next; /* of the same file */
    UT_hash_handle hh;
};

struct stored_file {
    size_t first_record, end_record;
    size_t path_length; /* each record's path begins with the file's; it goes on if the file is an archive */
    struct member_name *first_name, *last_name;
    struct stored_file *next;
};

bool record_matters(const struct record *record)
{
    return !record->superseded && !record->retracted && (record->gpu_results || record->error || record->unread);
}

static struct stored_file *add_file(struct members *members, const char *path, size_t first_record, size_t end_record)
{
    struct stored_file *file = arena_alloc(&members->arena, 1, sizeof *file);
    if (!file)
        return NULL;
    *file = (struct stored_file){.first_record = first_record, .end_record = end_record, .path_length = strlen(path)};
    *(members->last ? &members->last->next : &members->first) = file;
    members->last = file;
    return file;
}

static void add_name(struct members *members, struct stored_file *file, const struct input *input, bool visible)
{
    struct member_name *name = arena_alloc(&members->arena, 1, sizeof *name);
    if (!name || !(name->name = arena_strdup(&members->arena, input->member)))
        return;
    name->visible = visible;
    name->file = file;
    *(file->last_name ? &file->last_name->next : &file->first_name) = name;
    file->last_name = name;
    HASH_ADD_KEYPTR(hh, members->by_name, name->name, strlen(name->name), name);
    members->arena.exhausted |= !HASH_ADDED(name);
}

static struct member_name *find_name(const struct members *members, const char *name)
{
    struct member_name *found;
    HASH_FIND_STR(members->by_name, name, found);
    return found;
}

void members_note(struct members *members, const struct results *results, const struct member *member,
                  size_t first_record)
{
    const struct input *input = &member->input;
    const struct member_name *target = member->type == MEMBER_HARD_LINK ? find_name(members, member->target) : NULL;
    struct stored_file *file = target ? target->file : NULL;
    struct member_name *replaced = find_name(members, input->member);
    if (replaced) {
        replaced->visible = false;
        HASH_DEL(members->by_name, replaced);
    }
    if (first_record < results->record_count)
        file = add_file(members, input->path, first_record, results->record_count);
    if (file)
        add_name(members, file, input, !member->ignored);
}

/* The new path is tested against --ignore, because it has parts that the old one lacked. */
static void copy_record(struct results *results, const struct record original, size_t path_length,
                        const struct view *view, const char *name)
{
    const char *rest = original.path + path_length;
    const char *path = arena_printf(results->arena, "%s!/%s%s", view->path, name, rest);
    if (!path || (!original.metadata && results_ignore_path(results, path)))
        return;
    struct record *copy = results_add(results, &(struct input){.path = path});
    if (!copy)
        return;
    *copy = original;
    copy->path = path;
    copy->member = path + strlen(path) - strlen(*rest ? original.member : name);
    if (view->platform)
        copy->platform = view->platform;
    if (original.gpu_results)
        copy->gpu_results = arena_copy(results->arena, original.gpu_results, results->options->machine.device_count,
                                       sizeof *copy->gpu_results);
}

/* A file is reported under one name. Metadata is copied for each name, since each may be in another environment. */
static void copy_file(const struct stored_file *file, struct results *results, const struct view *view)
{
    bool copied = false;
    for (const struct member_name *name = file->first_name; name; name = name->next) {
        if (!name->visible || (view->hides && view->hides(view->context, name->name)))
            continue;
        for (size_t i = file->first_record; i < file->end_record; i++) {
            const struct record *record = &results->records[i];
            if (!record->superseded && !record->retracted && (!copied || record->metadata))
                copy_record(results, *record, file->path_length, view, name->name);
        }
        copied = true;
    }
}

static bool supersede_file(const struct stored_file *file, struct results *results)
{
    bool mattered = false;
    for (size_t i = file->first_record; i < file->end_record; i++) {
        mattered |= record_matters(&results->records[i]);
        results->records[i].superseded = true;
    }
    return mattered;
}

void members_settle(const struct members *members, struct results *results, const char *archive_path)
{
    for (const struct stored_file *file = members->first; file; file = file->next) {
        if (file->first_name && file->first_name->visible && !file->first_name->next)
            continue;
        copy_file(file, results, &(struct view){.path = archive_path});
        supersede_file(file, results);
    }
}

void members_copy(const struct members *members, struct results *results, const struct view *view)
{
    for (const struct stored_file *file = members->first; file; file = file->next)
        copy_file(file, results, view);
}

bool members_supersede(const struct members *members, struct results *results)
{
    bool mattered = false;
    for (const struct stored_file *file = members->first; file; file = file->next)
        mattered |= supersede_file(file, results);
    return mattered;
}

void members_free(struct members *members, struct results *results)
{
    results->arena->exhausted |= members->arena.exhausted;
    HASH_CLEAR(hh, members->by_name);
    arena_free(&members->arena);
}
