#include "package/identify.h"

#include "base/files.h"
#include "base/util.h"
#include "image/elf.h"

static bool read_elf(struct arena *arena, struct library *library)
{
    struct source source;
    if (!source_open(library->path, &source))
        return false;
    struct elf_identity identity = {0};
    if (elf_identify(arena, &source, &identity)) {
        library->build_id = identity.build_id;
        for (size_t i = 0; i < identity.needed.count; i++)
            library->links_libtorch |=
                starts_with(identity.needed.items[i], "libtorch") || starts_with(identity.needed.items[i], "libc10");
    }
    source_close(&source);
    return true;
}

/* dpkg's lists are slow to search, so they are searched only for directories where dpkg installs. */
static bool is_system_path(const char *path)
{
    return starts_with(path, "/usr/") || starts_with(path, "/opt/") || starts_with(path, "/lib") ||
           starts_with(path, "/bin/");
}

static bool find_package(struct arena *arena, const char *path, struct library *library)
{
    return owner_find_wheel(arena, path, library) || owner_find_conda(arena, path, library) ||
           (is_system_path(path) && owner_find_dpkg(arena, "/var/lib/dpkg", path, library));
}

/* No package may list a link, although one lists the file that it points to. */
static bool find_package_of_link_target(struct arena *arena, struct library *library)
{
    const char *real = real_path(arena, library->path);
    return real && !same_string(real, library->path) && find_package(arena, real, library);
}

static void find_owner(struct arena *arena, struct library *library)
{
    if (!find_package(arena, library->path, library) && !find_package_of_link_target(arena, library)) {
        /* A CMake build inside an editable project counts as the user's own build, because pip would not rebuild it. */
        bool built = owner_find_build(arena, library);
        if (library->cmake_build || !owner_find_editable(arena, library->path, library))
            library->unclaimed = !built;
    }
    owner_inspect_source(arena, library);
    if (library->installer == INSTALLER_CONDA || library->installer == INSTALLER_DPKG)
        return;
    owner_find_interpreter(arena, library);
    owner_find_torch(arena, library);
    owner_find_other_copy(arena, library);
}

void library_identify(struct arena *arena, struct library *library)
{
    /* The search lists whole directories, so it uses a scratch arena, and only its results are copied out. */
    struct arena scratch = {0};
    struct library found = {.path = library->path, .state = library->state};
    if (!library->path || !read_elf(&scratch, &found))
        return;
    find_owner(&scratch, &found);

    const char **strings[] = {&found.build_id,    &found.package,   &found.version,    &found.environment,
                              &found.python,      &found.target,    &found.source,     &found.setuptools_build,
                              &found.cmake_build, &found.pinned_in, &found.other_copy, &found.torch};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = arena_strdup(arena, *strings[i]);
    /* If memory ran out the result is discarded, because an incomplete search could name the wrong owner. */
    arena->exhausted |= scratch.exhausted;
    if (!arena->exhausted)
        *library = found;
    arena_free(&scratch);
}
