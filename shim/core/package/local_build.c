/* Finds the source of a file that the user built, and anything there that could make a rebuild ineffective. */
#include "base/util.h"
#include "package/search.h"

enum {
    DEEPEST_IN_BUILD = 6, /* directories between the top of a build and its products */
    CMAKE_CACHE_LIMIT = 4 << 20,
};

static bool find_cmake_build(struct owner_search *search, const char *directory, struct library *library)
{
    struct arena *arena = search->arena;
    struct source file;
    if (!search->tree->open(search->tree, path_in(arena, directory, "CMakeCache.txt"), &file))
        return false;
    struct text text = {0};
    const char *cache = source_read_all(&file, CMAKE_CACHE_LIMIT, &text) ? text_str(&text) : NULL;
    source_close(&file);
    const char *source = line_value(arena, cache, "CMAKE_HOME_DIRECTORY:INTERNAL=");
    /* A build directory that was copied or moved cannot be configured again. */
    const char *compiler = line_value(arena, cache, "CMAKE_CUDA_COMPILER:"); /* "FILEPATH=/usr/bin/nvcc" */
    bool found = compiler && strchr(compiler, '=') && tree_has(search->tree, source) &&
                 tree_has(search->tree, line_value(arena, cache, "CMAKE_CACHEFILE_DIR:INTERNAL="));
    arena->exhausted |= text.failed;
    text_free(&text);
    if (found) {
        library->cmake_build = directory;
        library->cmake_nvcc = strchr(compiler, '=') + 1;
        library->source = source;
    }
    return found;
}

bool is_for_python(const struct library *library)
{
    return library->links_libtorch || strstr(library->path, ".cpython-") || strstr(library->path, ".abi3.");
}

bool owner_find_build(struct owner_search *search, struct library *library)
{
    struct arena *arena = search->arena;
    const char *directory = parent_of(arena, library->path);
    for (size_t depth = 0; directory && depth < DEEPEST_IN_BUILD; depth++, directory = parent_of(arena, directory)) {
        if (is_site(directory))
            break;
        if (find_cmake_build(search, directory, library))
            return true;
        if (is_for_python(library) && tree_has(search->tree, path_in(arena, directory, "setup.py"))) {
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

void owner_inspect_source(struct owner_search *search, struct library *library)
{
    struct arena *arena = search->arena;
    const struct file_tree *tree = search->tree;
    if (!library->source || !is_in(library->source[0], "/."))
        return;
    const char *names[] = {library->cmake_build || library->by_cmake ? "CMakeLists.txt" : NULL,
                           library->cmake_build ? NULL : "setup.py", library->by_cmake ? "pyproject.toml" : NULL};
    for (size_t i = 0; i < COUNT_OF(names) && !library->pinned_in; i++) {
        const char *text = names[i] ? tree_read(tree, arena, library->source, names[i]) : NULL;
        if (text && names_architectures(text))
            library->pinned_in = path_in(arena, library->source, names[i]);
    }

    /* The advice is to delete setuptools' output in this directory, so there must be some. */
    const char *build = path_in(arena, library->source, "build");
    if (!library->cmake_build && (tree->list(tree, arena, build, "temp.linux-", "").count ||
                                  tree->list(tree, arena, build, "lib.linux-", "").count))
        library->setuptools_build = build;
}
