#include "package/identify.h"

#include "base/util.h"
#include "image/elf.h"
#include "package/search.h"

static bool read_elf(struct arena *arena, struct library *library)
{
    struct source source;
    if (!source_open(library->path, &source))
        return false;
    struct elf_identity identity = {0};
    if (elf_identify(arena, &source, &identity))
        library->build_id = identity.build_id;
    struct elf_links links = elf_read_links(arena, &source);
    library->links_libtorch = links_libtorch(&links);
    source_close(&source);
    return true;
}

/* Adds what depends on the file as well as on its package, which is NULL if no record lists the file. */
static struct package describe_file(struct owner_search *search, const struct library *file,
                                    const struct package *listed)
{
    struct package owner = listed ? *listed : (struct package){0};
    struct library *library = &owner.facts;
    library->path = file->path;
    library->links_libtorch = file->links_libtorch;
    if (!listed) {
        /* A CMake build inside an editable project counts as the user's own build, because pip would not rebuild it. */
        bool built = owner_find_build(search, library);
        bool found = (!library->cmake_build && owner_find_editable(search, &owner)) || built;
        if (!found && may_be_from_rpm(search, library->path))
            library->installer = INSTALLER_RPM;
        else
            library->unclaimed = !found;
    }
    owner_inspect_source(search, library);
    if (installed_by_python(library))
        owner_find_python_facts(search, &owner);
    return owner;
}

/* Files of the same kind in one package, or else in one directory, share the result of describe_file. */
struct description {
    struct package owner;
    UT_hash_handle hh;
};

static const struct package *shared_description(struct owner_search *search, struct description **table,
                                                const struct library *file, const struct package *listed)
{
    struct arena *arena = search->arena;
    int directory_length = listed ? 0 : (int)(file_name_of(file->path) - file->path);
    const char *key = arena_printf(arena, "%p %d %d %.*s", (const void *)listed, file->links_libtorch,
                                   is_for_python(file), directory_length, file->path);
    struct description *description = NULL;
    if (key)
        HASH_FIND_STR(*table, key, description);
    if (key && !description && (description = arena_alloc(arena, 1, sizeof *description))) {
        description->owner = describe_file(search, file, listed);
        HASH_ADD_KEYPTR(hh, *table, key, strlen(key), description);
    }
    return description ? &description->owner : NULL;
}

static void find_owners(struct owner_search *search, struct owned_file *files, size_t count)
{
    const char **paths = arena_alloc(search->arena, count, sizeof *paths);
    const struct package **listed = arena_alloc(search->arena, 2 * count, sizeof(const struct package *));
    if (!paths || !listed)
        return;
    for (size_t i = 0; i < count; i++)
        paths[i] = files[i].library->path;
    packages_find(search, paths, listed, count);
    /* No package may list a link, although one lists the file that it points to. */
    for (size_t i = 0; i < count; i++)
        paths[i] = listed[i] ? NULL : tree_link_target(search->tree, search->arena, paths[i]);
    packages_find(search, paths, listed + count, count);

    struct description *table = NULL;
    for (size_t i = 0; i < count; i++) {
        struct library *library = files[i].library, file = *library;
        const struct package *owner = shared_description(search, &table, &file, listed[paths[i] ? count + i : i]);
        if (!owner)
            break;
        *library = owner->facts;
        library->path = file.path;
        library->build_id = file.build_id;
        library->state = file.state;
        files[i].root = owner->root;
    }
    HASH_CLEAR(hh, table);
}

void libraries_identify(struct arena *arena, const struct file_tree *tree, struct owned_file *files, size_t count)
{
    find_owners(&(struct owner_search){.arena = arena, .tree = tree}, files, count);
}

void library_identify(struct arena *arena, struct library *library)
{
    /* The search lists whole directories, so it uses a scratch arena, and only its results are copied out. */
    struct arena scratch = {0};
    struct library found = {.path = library->path, .state = library->state};
    if (!library->path || !read_elf(&scratch, &found))
        return;
    struct owner_search search = {.arena = &scratch, .tree = &disk_tree, .in_process = true};
    find_owners(&search, &(struct owned_file){.library = &found}, 1);

    const char **strings[] = {&found.build_id,    &found.package,    &found.version,    &found.environment,
                              &found.python,      &found.target,     &found.source,     &found.setuptools_build,
                              &found.cmake_build, &found.pinned_in,  &found.other_copy, &found.torch,
                              &found.manifest,    &found.uv_project, &found.client,     &found.cmake_nvcc};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = arena_strdup(arena, *strings[i]);
    /* If memory ran out the result is discarded, because an incomplete search could name the wrong owner. */
    arena->exhausted |= scratch.exhausted;
    if (!arena->exhausted)
        *library = found;
    arena_free(&scratch);
}

const char *package_at(struct arena *arena, const char *path)
{
    struct library identified = {.path = path};
    library_identify(arena, &identified);
    return identified.package;
}
