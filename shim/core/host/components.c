/* Versions come from file names and package records, because asking a library would mean calling into it. */
#include "host/components.h"

#include "base/files.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/drivers.h"
#include "catalog/libraries.h"
#include "package/metadata.h"

#include <sys/stat.h>

/* A cache of the names of NVIDIA's .dist-info directories in one directory. Nearly always all components share it. */
struct wheels {
    const char *directory;
    struct strings names;
};

/* Wheels rename their private copies, to libcudart-80664282.so.10.2 or libcudart.3eda8113.so.13. */
static const struct known_library *kind_of(const char *path)
{
    const char *name = file_name_of(path);
    for (const struct known_library *kind = known_libraries; kind->prefix; kind++) {
        if (!kind->component || !starts_with(name, kind->prefix))
            continue;
        const char *rest = name + strlen(kind->prefix);
        size_t hash_length = *rest == '-' || *rest == '.' ? strspn(rest + 1, "0123456789abcdef") : 0;
        if (starts_with(rest, ".so") || (hash_length >= 8 && starts_with(rest + 1 + hash_length, ".so")))
            return kind;
    }
    return NULL;
}

bool is_component(const char *path)
{
    return kind_of(path) != NULL;
}

static const char *version_in_name(const char *path)
{
    const char *suffix = strstr(file_name_of(path), ".so.");
    return suffix && suffix[4] >= '0' && suffix[4] <= '9' ? suffix + 4 : NULL;
}

struct listed_file {
    const char *name;
    uint64_t size;
};

static bool note_size(void *context, const char *entry, uint64_t size)
{
    struct listed_file *file = context;
    file->size = same_string(entry, file->name) ? size : 0;
    return !file->size;
}

/* The wheels for CUDA 11 and 12 overwrite each other's files, so the size must agree as well as the name. */
static bool record_lists(const char *record_path, const char *file, off_t size)
{
    struct source record;
    if (!source_open(record_path, &record))
        return false;
    struct listed_file listed = {.name = file};
    list_search(&record, LIST_CSV, file_name_of(file), note_size, &listed);
    source_close(&record);
    return listed.size && listed.size == (uint64_t)size;
}

/* Finds the version in the wheel's records, because a library's file name in a wheel has only the major version. */
static const char *version_of_wheel(struct arena *arena, const char *path, const char *wheel, struct wheels *wheels)
{
    const char *inside = NULL;
    for (const char *found = path; (found = strstr(found, "/nvidia/")); found++)
        inside = found + 1;
    const char *directory = wheel && inside ? arena_strndup(arena, path, (size_t)(inside - path)) : NULL;
    struct stat status;
    if (!directory || stat(path, &status) != 0)
        return NULL;
    if (!same_string(directory, wheels->directory))
        *wheels = (struct wheels){directory, directory_list(arena, directory, "nvidia_", ".dist-info")};
    for (size_t i = 0; i < wheels->names.count; i++) {
        const char *name = wheels->names.items[i], *version = strchr(name, '-');
        if (starts_with(name, wheel) && version && version < strrchr(name, '.') &&
            record_lists(arena_printf(arena, "%s%s/RECORD", directory, name), inside, status.st_size))
            return arena_strndup(arena, version + 1, (size_t)(strrchr(name, '.') - version - 1));
    }
    return NULL;
}

static int compare_components(const void *left, const void *right)
{
    const struct component *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->path, b->path);
}

void components_describe(struct arena *arena, const struct strings *loaded, struct report *report)
{
    struct component *components = arena_alloc(arena, loaded->count, sizeof *components);
    struct wheels wheels = {0};
    size_t count = 0;
    for (size_t i = 0; components && i < loaded->count; i++) {
        const struct known_library *kind = kind_of(loaded->items[i]);
        if (!kind)
            continue;
        /* The loader's path ends in libcublas.so.12, which links to the name with the whole version. */
        const char *path = real_path(arena, loaded->items[i]);
        if (!path && (arena->exhausted || !(path = arena_strdup(arena, loaded->items[i]))))
            continue;
        const char *version = version_of_wheel(arena, path, kind->wheel, &wheels);
        components[count++] = (struct component){kind->component, path, version ? version : version_in_name(path)};
    }
    if (count)
        qsort(components, count, sizeof *components, compare_components);
    report->components = components;
    report->component_count = count;
}

unsigned module_toolkit(const struct module *module)
{
    unsigned from_ptx = 0, newest = 0;
    for (size_t i = 0; i < module->image_count; i++) {
        const struct image *image = &module->images[i];
        if (image->toolkit > newest)
            newest = image->toolkit;
        if (image->kind == IMAGE_PTX)
            from_ptx = cuda_of_ptx_isa(image->version);
    }
    return newest ? newest : from_ptx;
}

bool release_can_have_made(unsigned release, const struct module *module)
{
    unsigned toolkit = module_toolkit(module);
    /* Two releases can share one PTX version. */
    const struct driver_release *own = driver_for_cuda(release);
    return !toolkit || release == toolkit || (own && cuda_of_ptx_isa(own->ptx_isa) == toolkit);
}

static bool can_have_made(const struct component *compiler, const struct module *module)
{
    unsigned toolkit = module_toolkit(module), release = cuda_of_version(compiler->version);
    if (!toolkit || !compiler->version)
        return true;
    if (!release)
        return major_of_version(compiler->version) == toolkit / 10;
    /* The file's name says 11.2 for every later release of CUDA 11. */
    return release_can_have_made(release, module) || (release == 112 && toolkit / 10 == 11);
}

void finding_find_compiler(const struct report *report, struct finding *finding)
{
    if (finding->compiler.name || finding->origin != ORIGIN_RUN_TIME || finding->cause == CAUSE_BAD_IMAGE ||
        cause_is_in(finding->cause, ONE_KERNEL_CAUSES))
        return;
    for (const struct known_library *kind = known_libraries; kind->prefix; kind++) {
        for (size_t i = 0; kind->compiler && i < report->component_count; i++) {
            const struct component *component = &report->components[i];
            if (!same_string(component->name, kind->component) || !component->path ||
                !can_have_made(component, &finding->module))
                continue;
            unsigned toolkit = module_toolkit(&finding->module);
            finding->compiler = (struct compiler){.name = kind->compiler,
                                                  .release = toolkit ? toolkit : cuda_of_version(component->version),
                                                  .file.path = component->path};
            return;
        }
    }
}
