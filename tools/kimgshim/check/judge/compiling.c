#include "kimgshim/check/judge/compiling.h"

#include "base/files.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "kimgshim/common/pep440.h"
#include "kimgshim/common/requirement.h"

#include <fnmatch.h>

enum compiling_project {
    CUPY,
    NUMBA, /* its own CUDA target, which most of its users never import */
    NUMBA_CUDA,
    TRITON,
};

static const struct compiling_package {
    const char *name, *file; /* shell patterns, for the normalised name and for the compiler's file */
    const char *compiler;
    enum compiling_project project;
} compiling_packages[] = {
    {"cupy-cuda11*", "libnvrtc.so.11*", "NVRTC 11", CUPY},
    {"cupy-cuda12x", "libnvrtc.so.12*", "NVRTC 12", CUPY},
    {"cupy-cuda13x", "libnvrtc.so.13*", "NVRTC 13", CUPY},
    {"cupy", "libnvrtc.so*", "NVRTC", CUPY},
    {"numba", "libnvvm.so*", "NVVM", NUMBA},
    {"numba-cuda", "libnvvm.so*", "NVVM", NUMBA_CUDA},
    {"triton", "ptxas*", "ptxas", TRITON},
    {"pytorch-triton", "ptxas*", "ptxas", TRITON},
};

/* How far the two paths share their directories. */
static size_t nearness(const char *a, const char *b)
{
    size_t shared = 1;
    for (; *a && *a == *b; a++, b++)
        shared += *a == '/';
    return shared;
}

/* An environment without Python's packages is a toolkit, which any other may use. */
static bool has_python_packages(const struct results *results, const char *environment)
{
    for (size_t i = 0; i < results->installed_count; i++)
        if (same_string(results->installed[i].environment, environment) &&
            ends_with(results->installed[i].path, ".dist-info"))
            return true;
    return false;
}

/* From release 14, CuPy has cuda-pathfinder load NVRTC, and that tries CUDA 13's wheel first, whatever CuPy is for. */
static bool is_pathfinders_choice(const struct record *compiler, const struct compiling_package *row,
                                  const struct installed_package *package)
{
    return row->project == CUPY && strstr(compiler->path, "/nvidia/cu13/lib/libnvrtc.so.13") &&
           environments_meet(compiler->environment, package->environment) && major_of_version(package->version) >= 14;
}

/* A package prefers a compiler of its own, and then the nearest. 0 if it cannot use this one. Numba's own target does
 * not look in wheels. */
static size_t preference_for(const struct results *results, const struct record *compiler,
                             const struct compiling_package *row, const struct installed_package *package)
{
    if (!compiler->compiler.name || compiler->original)
        return 0;
    if (is_pathfinders_choice(compiler, row, package))
        return SIZE_MAX - 1;
    if (fnmatch(row->file, file_name_of(compiler->path), 0) != 0 ||
        (row->project == NUMBA && strstr(compiler->path, "/nvidia/")))
        return 0;
    if (!environments_meet(compiler->environment, package->environment))
        return row->project != NUMBA && !has_python_packages(results, compiler->environment);
    return is_file_of(compiler, package) ? SIZE_MAX : nearness(compiler->path, package->path);
}

/* numba-cuda replaces Numba's own target. */
static bool is_replaced(const struct results *results, const struct installed_package *numba)
{
    for (size_t i = 0; i < results->installed_count; i++)
        if (same_string(results->installed[i].name, "numba-cuda") &&
            environments_meet(results->installed[i].environment, numba->environment))
            return true;
    return false;
}

static void pass_over(struct results *results, const char *package, const char *compiler)
{
    const char *why = arena_printf(results->arena,
                                   "it compiles its kernels with %s, which was not among the files; add "
                                   "that file or its toolkit's directory",
                                   compiler);
    ARENA_APPEND(results->arena, results->unread, results->unread_count, (struct unread_file){package, package, why});
}

/* Where several compilers are equally near, nothing shows which is used, so each must serve. */
static void add_compilers(struct results *results, const struct compiling_package *row,
                          const struct installed_package *package)
{
    struct arena *arena = results->arena;
    struct record owner = {.library = {.package = package->name, .version = package->version},
                           .package_root = parent_of(arena, package->path)};
    size_t best = 0, count = results->record_count;
    for (const struct record *record = results->records; record && record < results->records + count; record++) {
        size_t preference = preference_for(results, record, row, package);
        best = preference > best ? preference : best;
        owner = is_file_of(record, package) && !owner.compiles_for ? *record : owner;
    }
    if (owner.compiles_for) /* conda's packages have two records */
        return;
    if (!best && row->project != NUMBA && !ends_with(package->path, ".json"))
        pass_over(results, package->name, row->compiler);
    for (size_t i = 0; best && i < count; i++) {
        struct record copy = results->records[i];
        if (preference_for(results, &copy, row, package) != best)
            continue;
        if (best == SIZE_MAX) {
            results->records[i].compiles_for = row;
            continue;
        }
        copy.original = arena_copy(arena, &copy, 1, sizeof copy);
        copy.compiles_for = row;
        copy.library = owner.library;
        copy.package_root = owner.package_root;
        copy.environment = package->environment;
        ARENA_APPEND(arena, results->records, results->record_count, copy);
    }
}

static const char *variable_for(const struct record *ptxas)
{
    return ends_with(ptxas->path, "ptxas-blackwell") ? "TRITON_PTXAS_BLACKWELL_PATH" : "TRITON_PTXAS_PATH";
}

/* The compiler that Triton's variable puts in this one's place; NULL if that is not among the files. */
static const struct record *replacement_of(const struct results *results, const struct record *ptxas)
{
    const char *path = getenv_nonempty(variable_for(ptxas));
    for (size_t i = 0; path && i < results->record_count; i++)
        if (results->records[i].compiler.name && same_string(results->records[i].library.path, path))
            return &results->records[i];
    return path ? NULL : ptxas;
}

/* The ptxas that Triton runs in this one's place, or NULL if it runs the other on this GPU. Release 3.9 moved Hopper
 * to the second, and releases before 3.6 have only one. A Triton that predates the GPU's generation fails with any. */
static const struct record *ptxas_of_triton(const struct results *results, const struct record *ptxas, unsigned sm)
{
    enum {
        HOPPER = 90,
        BLACKWELL = 100
    };
    bool has_second = false;
    for (const struct record *other = results->records; other < results->records + results->record_count; other++)
        has_second |=
            ends_with(other->path, "ptxas-blackwell") && same_string(other->package_root, ptxas->package_root);
    bool moved = ptxas->library.version && release_compare(ptxas->library.version, "3.9.dev0") >= 0;
    if (ends_with(ptxas->path, "ptxas-blackwell") != (has_second && sm >= (moved ? HOPPER : BLACKWELL)))
        return NULL;
    const struct record *chosen = replacement_of(results, ptxas);
    return chosen && !toolkit_predates_generation(ptxas->compiler.toolkit, sm) ? chosen : ptxas;
}

/* CuPy asks for the newest GPU that NVRTC knows, if this one is newer. That code loads within its generation. */
static bool cupy_falls_back(unsigned toolkit, unsigned sm)
{
    size_t count;
    unsigned newest = 0;
    for (const struct gpu_arch *archs = gpu_archs(&count); count--;)
        if (!archs[count].jetson && archs[count].first_toolkit <= toolkit && archs[count].sm > newest)
            newest = archs[count].sm;
    return sm > newest && sm / 10 == newest / 10 && !sm_is_jetson(sm);
}

/* From 0.16, numba-cuda gives its PTX to nvJitLink if there is one, and not to the driver. Returns its release, or 0.
 */
static unsigned linker_of_numba(const struct results *results, const struct record *nvvm)
{
    for (size_t i = 0; nvvm->library.version && i < results->record_count; i++) {
        const struct record *other = &results->records[i];
        if (same_string(other->compiler.name, "nvJitLink") &&
            environments_meet(other->environment, nvvm->environment) &&
            other->compiler.toolkit / 10 == nvvm->compiler.toolkit / 10)
            return release_compare(nvvm->library.version, "0.16") >= 0 ? other->compiler.toolkit : 0;
    }
    return 0;
}

static struct run_time_compiler compiler_in_use(const struct results *results, const struct record *record, size_t gpu)
{
    if (!record->compiles_for)
        return record->compiler;
    enum compiling_project project = record->compiles_for->project;
    unsigned sm = results->hardware->targets[gpu].sm;
    const struct record *used = project == TRITON ? ptxas_of_triton(results, record, sm) : record;
    struct run_time_compiler compiler = used ? used->compiler : (struct run_time_compiler){0};
    compiler.linker = project == NUMBA_CUDA ? linker_of_numba(results, record) : 0;
    compiler.emits_ptx = (project == NUMBA || project == NUMBA_CUDA) && !compiler.linker;
    /* Numba's own target asks for an older GPU's PTX. */
    compiler.falls_back = project == NUMBA || (project == CUPY && cupy_falls_back(compiler.toolkit, sm));
    return compiler;
}

/* A process maps no records, so its packages are known only from the files that it has loaded. */
static void add_loaded_packages(struct results *results)
{
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        bool is_new = record->loaded && record->library.package && record->package_root;
        for (size_t k = 0; is_new && k < results->installed_count; k++)
            is_new = !is_file_of(record, &results->installed[k]);
        if (is_new)
            ARENA_APPEND(results->arena, results->installed, results->installed_count,
                         (struct installed_package){normalised_name(results->arena, record->library.package),
                                                    record->library.version,
                                                    path_in(results->arena, record->package_root, "loaded"),
                                                    .environment = record->environment});
    }
}

void compiling_find(struct results *results)
{
    add_loaded_packages(results);
    for (size_t i = 0; i < results->installed_count; i++) {
        const struct installed_package *package = &results->installed[i];
        for (const struct compiling_package *row = compiling_packages;
             row < compiling_packages + COUNT_OF(compiling_packages); row++)
            if (package->version && fnmatch(row->name, package->name, 0) == 0 &&
                !(row->project == NUMBA && is_replaced(results, package)))
                add_compilers(results, row, package);
    }
    size_t gpus = results->hardware->machine.device_count;
    for (size_t i = 0; i < results->record_count; i++) {
        struct record *record = &results->records[i];
        if (record->compiles_for && record->compiles_for->project == TRITON && !replacement_of(results, record))
            pass_over(results, record->library.package,
                      arena_printf(results->arena, "the ptxas in %s", variable_for(record)));
        record->compilers = record->compiler.name ? arena_alloc(results->arena, gpus, sizeof *record->compilers) : NULL;
        for (size_t gpu = 0; record->compiler.name && gpu < gpus; gpu++)
            record->compilers[gpu] = compiler_in_use(results, record, gpu);
    }
}
