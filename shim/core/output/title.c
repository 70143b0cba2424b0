#include "output/title.h"

#include "base/util.h"
#include "catalog/projects.h"

enum {
    NAME_SIZE = 256
};

/* Keeps only the letters, in lower case. */
static void copy_letters(char out[NAME_SIZE], const char *name, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length && count < NAME_SIZE - 1; i++)
        if (is_in(name[i], LOWER UPPER))
            out[count++] = ascii_lower(name[i]);
    out[count] = '\0';
}

/* The length of a package's name without the mark of its CUDA release, as in nvidia_cublas_cu12. */
static size_t length_without_variant(const char *package)
{
    for (const char *at = package; *at; at++)
        if (is_in(*at, "-_") && starts_with(at + 1, "cu") && is_in(at[3], DIGITS))
            return (size_t)(at - package);
    return strlen(package);
}

static bool file_shows_package(const char *file, const char *package)
{
    static const char *const prefixes[] = {"nvidia", "cuda", "lib"};
    char file_letters[NAME_SIZE], package_letters[NAME_SIZE] = "";
    copy_letters(file_letters, file, strlen(file));
    copy_letters(package_letters, package, length_without_variant(package));
    const char *stem = package_letters;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(stem, prefixes[i]) && stem[strlen(prefixes[i])])
            stem += strlen(prefixes[i]);
    return strstr(file_letters, stem);
}

/* The end of the path, from the name of the file's directory on. */
static const char *with_directory(const char *path)
{
    const char *name = file_name_of(path), *slash = name > path ? memrchr(path, '/', (size_t)(name - path - 1)) : NULL;
    return slash ? slash + 1 : name;
}

/* Appends the file's name, after its package's if it does not show that: "torchvision/_C.so", "libcublas.so.12". */
static void title_of_library(struct text *out, const struct library *library)
{
    const char *name = file_name_of(library->path);
    if (library->package && !file_shows_package(name, library->package))
        text_addf(out, "%s/%s", library->package, name);
    else /* a private module of Python, such as _C.so, is known by its directory */
        text_add(out, !library->package && name[0] == '_' ? with_directory(library->path) : name);
}

/* Whether the library loads code for any Python program: the interpreter itself, or a helper in a cache. */
static bool is_generic_loader(const char *path)
{
    bool generic = starts_with(file_name_of(path), "python") || starts_with(file_name_of(path), "libpython");
    for (size_t i = 0; !generic && kernel_caches[i]; i++)
        generic = strstr(path, kernel_caches[i]);
    return generic;
}

bool title_of_finding(struct text *out, const struct finding *finding)
{
    const char *path = finding->library.path;
    const char *script = finding->python_depth ? finding->python_stack[0].file : NULL;
    if (finding->origin == ORIGIN_RUN_TIME && script && (!path || is_generic_loader(path))) {
        const char *site = strstr(script, "-packages/");
        text_add(out, site ? site + strlen("-packages/") : file_name_of(script));
    } else if (finding->soname) {
        text_add(out, finding->soname);
    } else if (path) {
        title_of_library(out, &finding->library);
    } else {
        return false;
    }
    return true;
}
