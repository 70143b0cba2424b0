/* Finds the source of a file that the user built, and anything there that could make a rebuild ineffective. */
#include "base/files.h"
#include "base/util.h"
#include "package/identify.h"

enum {
    DEEPEST_IN_BUILD = 6 /* directories between the top of a build and its products */
};

static const char *cache_value(struct arena *arena, const char *cache, const char *line_start)
{
    const char *line = strstr(cache, line_start);
    return line ? arena_strndup(arena, line + strlen(line_start), strcspn(line + strlen(line_start), "\r\n")) : NULL;
}

static bool find_cmake_build(struct arena *arena, const char *directory, struct library *library)
{
    const char *cache =
        read_small_file(arena, path_in(arena, directory, "CMakeCache.txt"), 4 * SMALL_RECORD_LIMIT, NULL);
    /* A build directory that was copied or moved cannot be configured again. */
    if (!cache || !strstr(cache, "\nCMAKE_CUDA_COMPILER:") ||
        !path_exists(cache_value(arena, cache, "\nCMAKE_CACHEFILE_DIR:INTERNAL=")))
        return false;
    const char *source = cache_value(arena, cache, "\nCMAKE_HOME_DIRECTORY:INTERNAL=");
    if (!path_exists(source))
        return false;
    library->cmake_build = directory;
    library->source = source;
    return true;
}

bool owner_find_build(struct arena *arena, struct library *library)
{
    bool for_python = library->links_libtorch || strstr(library->path, ".cpython-") || strstr(library->path, ".abi3.");
    const char *directory = parent_of(arena, library->path);
    for (size_t depth = 0; directory && depth < DEEPEST_IN_BUILD; depth++, directory = parent_of(arena, directory)) {
        if (ends_with(directory, "-packages"))
            break;
        if (find_cmake_build(arena, directory, library))
            return true;
        if (for_python && path_exists(path_in(arena, directory, "setup.py"))) {
            library->source = directory;
            return true;
        }
    }
    return false;
}

static bool names_architectures(const char *build_file)
{
    static const char *const signs[] = {"-gencode",
                                        "--generate-code",
                                        "-arch=",
                                        "--gpu-architecture",
                                        "CUDA_ARCHITECTURES",
                                        "[\"TORCH_CUDA_ARCH_LIST\"] =",
                                        "['TORCH_CUDA_ARCH_LIST'] ="};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(build_file, signs[i]))
            return !strstr(build_file, "NOT DEFINED CMAKE_CUDA_ARCHITECTURES") &&
                   !strstr(build_file, "NOT CMAKE_CUDA_ARCHITECTURES");
    return false;
}

void owner_inspect_source(struct arena *arena, struct library *library)
{
    if (!library->source || library->source[0] != '/')
        return;
    const char *file = path_in(arena, library->source, library->cmake_build ? "CMakeLists.txt" : "setup.py");
    const char *text = read_small_file(arena, file, SMALL_RECORD_LIMIT, NULL);
    if (text && names_architectures(text))
        library->pinned_in = file;

    /* The advice is to delete this directory, so it must be one that setuptools made. */
    const char *build = path_in(arena, library->source, "build");
    if (!library->cmake_build &&
        (directory_list(arena, build, "temp.linux-", "").count || directory_list(arena, build, "lib.linux-", "").count))
        library->setuptools_build = build;
}
