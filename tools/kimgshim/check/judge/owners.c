/* Groups the records by the file tree that they lie in, the disk or one archive, and has package/ search each tree. */
#include "kimgshim/check/judge/owners.h"

#include "base/util.h"
#include "kimgshim/check/input/file.h"
#include "kimgshim/check/judge/archive_files.h"
#include "package/identify.h"

struct record_group {
    const char *archive; /* as printed, with "!/" at its end; "" for the disk */
    struct record **records;
    size_t count;
    UT_hash_handle hh;
};

/* How much of the path names the archive. The two tarballs in a .deb count as the .deb itself. */
static size_t archive_length_of(const char *path, const char *member)
{
    size_t length = member ? strlen(path) - strlen(member) : 0;
    const char *slash = length ? memrchr(path, '/', length - 1) : NULL;
    bool in_deb =
        slash && slash > path && (starts_with(slash - 1, "!/data.tar") || starts_with(slash - 1, "!/control.tar"));
    return in_deb ? (size_t)(slash + 1 - path) : length;
}

bool is_deb_control(const char *path, const char *member)
{
    return same_string(member, "control") && (strstr(path, "!/control.tar") || strstr(path, ".deb!/"));
}

static void add_to_group(struct arena *arena, struct record_group **groups, struct record *record)
{
    size_t length = archive_length_of(record->path, record->member);
    struct record_group *group;
    HASH_FIND(hh, *groups, record->path, length, group);
    if (!group) {
        group = arena_alloc(arena, 1, sizeof *group);
        if (!group || !(group->archive = arena_strndup(arena, record->path, length)))
            return;
        HASH_ADD_KEYPTR(hh, *groups, group->archive, length, group);
        arena->exhausted |= !HASH_ADDED(group);
    }
    struct record **records = arena_grow(arena, group->records, group->count, sizeof(struct record *));
    if (!records)
        return;
    records[group->count++] = record;
    group->records = records;
}

/* The members of a container image were read from its layers, and moved to the image afterwards. */
static bool shows_root_file_system(const struct record *record)
{
    return record->metadata->archive_length != strlen(record->path) - strlen(record->member) ||
           same_string(record->member, "usr/lib/os-release") || same_string(record->member, "etc/os-release");
}

static void build_tree(struct arena *arena, const struct record_group *group, struct kept_tree *kept)
{
    for (size_t i = 0; i < group->count; i++)
        kept->is_root |= group->records[i]->metadata && shows_root_file_system(group->records[i]);
    kept->files = arena_alloc(arena, group->count, sizeof *kept->files);
    for (size_t i = 0; kept->files && i < group->count; i++) {
        const struct record *record = group->records[i];
        const char *member = is_deb_control(record->path, record->member) ? DEB_CONTROL : record->member;
        const char *path = record->metadata ? path_in(arena, kept->is_root ? "" : ".", member) : NULL;
        if (path)
            kept->files[kept->count++] = (struct kept_file){path, record->metadata};
    }
    kept_tree_finish(arena, kept);
}

/* The last directory that was resolved. Resolving is slow, and the files of one directory come together. */
struct resolved_directory {
    const char *printed, *real;
    size_t length;
};

/* A link in an environment keeps its own name, because uv and conda can install files as links into their caches. */
static const char *path_on_disk(struct arena *arena, const struct record *record, struct resolved_directory *last)
{
    const char *name = file_name_of(record->path);
    size_t length = (size_t)(name - record->path);
    if (!last->printed || length != last->length || memcmp(record->path, last->printed, length) != 0)
        *last = (struct resolved_directory){record->path, parent_of(arena, clean_path(arena, record->path)), length};
    const char *path = path_in(arena, last->real, name);
    bool installed = record->installed || path_is_in_packages(record->path);
    const char *target = installed ? NULL : tree_link_target(&disk_tree, arena, path);
    return target ? target : path;
}

static const char *printed_root(struct arena *arena, const char *archive, const char *root)
{
    if (!root || !*archive)
        return root && !*root ? "/" : root;
    const char *inside = strchr(root, '/');
    return inside ? arena_printf(arena, "%s%s", archive, inside + 1)
                  : arena_strndup(arena, archive, strlen(archive) - strlen("!/"));
}

static void assign_group(struct arena *arena, const struct record_group *group)
{
    bool on_disk = !*group->archive;
    struct kept_tree kept = {0};
    if (!on_disk)
        build_tree(arena, group, &kept);
    struct owned_file *files = arena_alloc(arena, group->count, sizeof *files);
    struct resolved_directory last = {0};
    size_t count = 0;
    for (size_t i = 0; files && i < group->count; i++) {
        struct record *record = group->records[i];
        if (record->metadata)
            continue;
        const char *path =
            on_disk ? path_on_disk(arena, record, &last) : path_in(arena, kept.is_root ? "" : ".", record->member);
        bool has_place = path && !same_string(record->path, "-");
        record->library.path = has_place ? path : record->path;
        if (has_place) {
            group->records[count] = record;
            files[count++].library = &record->library;
        }
    }
    libraries_identify(arena, on_disk ? &disk_tree : &kept.tree, files, count);
    for (size_t i = 0; i < count; i++) {
        struct record *record = group->records[i];
        bool same = i && files[i].root == files[i - 1].root;
        record->package_root =
            same ? group->records[i - 1]->package_root : printed_root(arena, group->archive, files[i].root);
        /* An archive that is itself the target, such as a wheel that was packed from an installed copy, is no place to
         * install into. */
        if (ends_with(group->archive, ".whl!/") || same_string(record->library.target, "."))
            record->library.target = NULL;
    }
}

void owners_assign(struct results *results)
{
    struct record_group *groups = NULL;
    for (size_t i = 0; i < results->record_count; i++)
        add_to_group(results->arena, &groups, &results->records[i]);
    for (const struct record_group *group = groups; group; group = group->hh.next)
        assign_group(results->arena, group);
    HASH_CLEAR(hh, groups);

    size_t kept = 0;
    for (size_t i = 0; i < results->record_count; i++)
        if (!results->records[i].metadata)
            results->records[kept++] = results->records[i];
    results->record_count = kept;
}
