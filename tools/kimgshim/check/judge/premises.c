#include "kimgshim/check/judge/premises.h"

#include "base/files.h"
#include "base/util.h"
#include "host/premises.h"
#include "kimgshim/check/judge/archive_files.h"
#include "kimgshim/common/requirement.h"

enum {
    DEEPEST_IN_PROJECT = 3 /* directories between a project's top and its wheels */
};

/* Each of these files gives the project's name as in: name = "ops". */
static bool is_project_of(struct arena *arena, const char *directory, const char *package)
{
    static const char *const files[] = {"pyproject.toml", "setup.cfg", "setup.py"};
    const char *name = normalised_name(arena, package);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        for (const char *at = tree_read(&disk_tree, arena, directory, files[i]); at && (at = strstr(at, "name"));) {
            at += strlen("name");
            at += strspn(at, " =\"'");
            if (same_string(normalised_name(arena, arena_strndup(arena, at, strspn(at, LOWER UPPER DIGITS "._-"))),
                            name))
                return true;
        }
    }
    return false;
}

/* A maintainer's wheel is in dist, where every build tool puts it, or elsewhere in its project. No index serves a wheel
 * for plain "linux", but a publisher's has a label in its version. */
static bool is_own_wheel(struct arena *arena, const char *wheel, const struct library *library)
{
    const char *directory = parent_of(arena, real_path(arena, wheel));
    bool own = (directory && ends_with(directory, "/dist")) ||
               (strstr(file_name_of(wheel), "-linux_") && library->built_locally);
    for (size_t depth = 0; directory && depth < DEEPEST_IN_PROJECT; depth++, directory = parent_of(arena, directory))
        own |= is_project_of(arena, directory, library->package);
    return own;
}

/* A step is followed inside the container, where its paths do not start with /proc/PID/root. */
static void use_inner_paths(struct library *library)
{
    const char **paths[] = {&library->environment, &library->python,      &library->target,
                            &library->source,      &library->cmake_build, &library->setuptools_build,
                            &library->pinned_in,   &library->manifest,    &library->uv_project};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        const char *root = *paths[i] && starts_with(*paths[i], "/proc/") ? strstr(*paths[i], "/root/") : NULL;
        *paths[i] = root ? root + strlen("/root") : *paths[i];
    }
}

struct library library_with_premises(struct arena *arena, const struct record *record)
{
    struct library library = record->library;
    const char *archive = record->place ? record->place->archive : NULL;
    bool in_container = starts_with(record->path, "/proc/");
    /* PATH may lead to another Python of that name than the one that was checked. */
    const char *checked = archive ? NULL : real_path(arena, record->environment);
    if (checked && same_string(library.python, file_name_of(checked)) && find_program(arena, checked))
        library.python = checked;
    if (library.downloaded || (!archive && !in_container)) {
        premises_find(arena, &library);
    } else if (in_container || record->place->is_root) {
        use_inner_paths(&library);
        library.premises =
            (struct premises){.access = ACCESS_ELSEWHERE,
                              .in_image = true,
                              .image = in_container || starts_with(archive, "-") ? NULL : file_name_of(archive),
                              .is_root = true};
    } else {
        library.premises.access = library.python || library.environment ? ACCESS_ELSEWHERE : ACCESS_WRITABLE;
        premises_find_command(arena, &library.premises);
    }
    if (!library.downloaded && library.package && archive && ends_with(archive, ".whl")) {
        library.own_wheel = is_own_wheel(arena, archive, &library);
        library.built_locally = library.own_wheel;
    }
    /* A wheel's maintainer may build it on another machine. */
    if (archive && !library.downloaded && !library.premises.access && !library.own_wheel)
        premises_find_compilers(arena, &library);
    return library;
}
