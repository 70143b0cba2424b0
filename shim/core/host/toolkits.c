/* Finds the CUDA toolkits and the other programs that a rebuild needs. */
#include "base/files.h"
#include "base/util.h"
#include "base/version.h"
#include "host/premises.h"
#include "package/metadata.h"

enum {
    HEADER_START = 16 << 10, /* CUDART_VERSION follows the licence and a few comments */
};

/* conda keeps the headers under targets/CPU-linux. */
static unsigned release_of(struct arena *arena, const char *home)
{
    struct strings targets = directory_list(arena, path_in(arena, home, "targets"), "", "-linux");
    const char *top = targets.count ? arena_printf(arena, "%s/targets/%s", home, targets.items[0]) : home;
    const char *header = read_small_file(arena, path_in(arena, top, "include/cuda_runtime_api.h"), HEADER_START, NULL);
    const char *value = line_value(arena, header, "#define CUDART_VERSION ");
    unsigned long number = value ? strtoul(value, NULL, 10) : 0; /* 12090 for 12.9 */
    return (unsigned)(number / 1000 * 10 + number % 100 / 10);
}

static void add_toolkit(struct arena *arena, const char *nvcc, bool in_use, struct premises *premises)
{
    const char *home = parent_of(arena, parent_of(arena, real_path(arena, find_program(arena, nvcc))));
    for (size_t i = 0; home && i < premises->toolkit_count; i++)
        if (same_string(premises->toolkits[i].home, home))
            return;
    struct toolkit toolkit = {home, home ? release_of(arena, home) : 0, in_use && !premises->toolkit_count};
    if (home)
        ARENA_APPEND(arena, premises->toolkits, premises->toolkit_count, toolkit);
}

/* CMake keeps the compiler that it first found. PyTorch's extensions prefer CUDA_HOME to PATH. */
void premises_find_compilers(struct arena *arena, struct library *library)
{
    struct premises *premises = &library->premises;
    const char *named = path_in(arena, getenv_nonempty("CUDA_HOME"), "bin/nvcc");
    add_toolkit(arena, library->cmake_nvcc, true, premises);
    add_toolkit(arena, library->links_libtorch ? named : NULL, true, premises);
    add_toolkit(arena, "nvcc", true, premises);
    add_toolkit(arena, named, false, premises);
    add_toolkit(arena, path_in(arena, parent_of(arena, library->python), "nvcc"), false, premises);
    struct strings installed = directory_list(arena, "/usr/local", "cuda", "");
    for (size_t i = 0; i < installed.count; i++)
        add_toolkit(arena, arena_printf(arena, "/usr/local/%s/bin/nvcc", installed.items[i]), false, premises);
    add_toolkit(arena, "/opt/cuda/bin/nvcc", false, premises);
    premises->lacks_nvcc = !premises->toolkit_count;

    const char *compilers[] = {"g++", "c++", "clang++"};
    premises->lacks_cxx = !getenv_nonempty("CXX") && !find_any_program(arena, compilers, COUNT_OF(compilers));
    premises->lacks_cmake = library->cmake_build && !find_program(arena, "cmake");
}
