/* Finds the pip or uv package that installed a file, and related packages in its environment. */
#include "base/files.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/torch_wheels.h"
#include "package/identify.h"
#include "package/metadata.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>

static const char dist_info[] = ".dist-info";

static bool is_site(const char *directory)
{
    return ends_with(directory, "/site-packages") || ends_with(directory, "/dist-packages");
}

static const char *read_in(struct arena *arena, const char *directory, const char *name)
{
    return read_small_file(arena, path_in(arena, directory, name), SMALL_RECORD_LIMIT, NULL);
}

/* The program's path as it was started. Following its link would lead out of a virtual environment. */
static const char *running_program(struct arena *arena)
{
    const char *name = (const char *)getauxval(AT_EXECFN);
    return name ? clean_path(arena, name) : NULL;
}

static const char *running_python(struct arena *arena)
{
    const char *program = running_program(arena);
    return program && starts_with(file_name_of(program), "python") ? program : NULL;
}

/* PREFIX/lib/python3.12/site-packages belongs to PREFIX/bin/python3.12. */
static const char *python_of(struct arena *arena, const char *site)
{
    const char *versioned = parent_of(arena, site);
    if (!is_site(site) || !versioned || !starts_with(file_name_of(versioned), "python"))
        return running_python(arena);
    const char *bin = path_in(arena, parent_of(arena, parent_of(arena, versioned)), "bin");
    const char *python = path_in(arena, bin, file_name_of(versioned));
    return path_exists(python) ? python : file_name_of(versioned);
}

/* Takes the name and version from "torch-2.5.1.dist-info" or "ops-1.0-py3.12-linux-x86_64.egg". */
static void name_package(struct arena *arena, const char *record, struct library *library)
{
    const char *end = strrchr(record, '.'), *dash = memchr(record, '-', (size_t)(end - record));
    library->package = arena_strndup(arena, record, (size_t)((dash ? dash : end) - record));
    const char *next_dash = dash ? strchr(dash + 1, '-') : NULL;
    if (dash)
        library->version =
            arena_strndup(arena, dash + 1, (size_t)((next_dash && next_dash < end ? next_dash : end) - dash - 1));
}

/* An index serves only manylinux wheels, so a plain linux tag means a local build. The exception is a version that a
 * vendor has marked. */
static bool built_from_sdist(struct arena *arena, const char *info, const struct library *library)
{
    const char *wheel = read_in(arena, info, "WHEEL");
    bool vendor_build = !library->version || strchr(library->version, '+') || strstr(library->version, "nv");
    return wheel && strstr(wheel, "-linux_") && !strstr(wheel, "manylinux") && !vendor_build;
}

static bool describe_wheel(struct arena *arena, const char *site, const char *record, struct library *library)
{
    const char *info = path_in(arena, site, record), *installer = read_in(arena, info, "INSTALLER");
    if (!installer)
        installer = "";
    if (starts_with(installer, "conda") || starts_with(installer, "debian") || starts_with(installer, "dpkg"))
        return false;
    name_package(arena, record, library);
    library->installer = starts_with(installer, "pip")  ? INSTALLER_PIP
                         : starts_with(installer, "uv") ? INSTALLER_UV
                                                        : INSTALLER_NONE;
    library->python = python_of(arena, site);
    library->target = is_site(site) ? NULL : site;

    const char *json = read_in(arena, info, "direct_url.json");
    struct direct_url url = {0};
    if (json)
        direct_url_read(arena, json, strlen(json), &url);
    library->from_index = !json && built_from_sdist(arena, info, library);
    library->built_locally = library->from_index || url.source;
    library->editable = url.editable;
    library->source = url.source && (url.source[0] != '/' || path_exists(url.source)) ? url.source : NULL;
    return true;
}

/* Wheels can overwrite each other's files, as NVIDIA's for CUDA 11 and 12 do, so the record with the right size
 * wins. */
static const char *record_listing(struct arena *arena, const char *site, const char *path)
{
    struct stat status;
    const char *file = path + strlen(site) + 1, *overwritten = NULL;
    struct strings records = directory_list(arena, site, "", dist_info);
    put_likely_records_first(&records, file);
    for (size_t i = 0; i < records.count; i++) {
        struct source record;
        if (!source_open(path_in(arena, path_in(arena, site, records.items[i]), "RECORD"), &record))
            continue;
        uint64_t size;
        enum presence presence = wheel_record_lists(&record, file, &size);
        source_close(&record);
        arena->exhausted |= presence == PRESENCE_UNKNOWN;
        if (presence == PRESENCE_YES && (!size || stat(path, &status) != 0 || size == (uint64_t)status.st_size))
            return records.items[i];
        if (presence == PRESENCE_YES && !overwritten)
            overwritten = records.items[i];
    }
    return overwritten;
}

static const char *site_holding(struct arena *arena, const char *path)
{
    const char *directory = parent_of(arena, path);
    while (directory && !is_site(directory))
        directory = parent_of(arena, directory);
    return directory;
}

/* `setup.py install` leaves a directory named after the package, and no record. */
static bool find_egg(struct arena *arena, const char *site, const char *path, struct library *library)
{
    const char *inside = path + strlen(site) + 1, *egg = arena_strndup(arena, inside, strcspn(inside, "/"));
    if (!egg || !ends_with(egg, ".egg"))
        return false;
    name_package(arena, egg, library);
    library->python = python_of(arena, site);
    library->built_locally = true;
    return true;
}

bool owner_find_wheel(struct arena *arena, const char *path, struct library *library)
{
    enum {
        DEEPEST_IN_TARGET = 5 /* directories between an install with --target and its libraries */
    };
    const char *site = site_holding(arena, path), *record = site ? record_listing(arena, site, path) : NULL;
    if (site)
        return record ? describe_wheel(arena, site, record, library) : find_egg(arena, site, path, library);
    site = parent_of(arena, path);
    for (size_t depth = 0; site && depth < DEEPEST_IN_TARGET; depth++, site = parent_of(arena, site))
        if ((record = record_listing(arena, site, path)))
            return describe_wheel(arena, site, record, library);
    return false;
}

static void add_site(struct arena *arena, struct strings *sites, const char *directory)
{
    const char *inside = path_exists(directory) ? clean_path(arena, path_in(arena, directory, "x")) : NULL;
    const char *site = parent_of(arena, inside);
    if (site && !strings_contain(sites, site))
        strings_add(arena, sites, site);
}

static void add_sites_under(struct arena *arena, struct strings *sites, const char *prefix)
{
    const char *lib = path_in(arena, prefix, "lib");
    struct strings pythons = directory_list(arena, lib, "python3", "");
    for (size_t i = 0; i < pythons.count; i++) {
        add_site(arena, sites, path_in(arena, path_in(arena, lib, pythons.items[i]), "site-packages"));
        add_site(arena, sites, path_in(arena, path_in(arena, lib, pythons.items[i]), "dist-packages"));
    }
}

/* For a virtual environment made with --system-site-packages, returns the prefix of the Python that it was made
 * from. */
static const char *prefix_beneath(struct arena *arena, const char *prefix)
{
    static const char home[] = "home = ";
    const char *settings = read_in(arena, prefix, "pyvenv.cfg");
    const char *bin =
        settings && strstr(settings, "include-system-site-packages = true") ? strstr(settings, home) : NULL;
    if (!bin)
        return NULL;
    bin += strlen(home);
    return parent_of(arena, arena_strndup(arena, bin, strcspn(bin, "\r\n")));
}

/* The directories that this process, or the shell that started it, would take Python packages from. */
static struct strings sites_in_reach(struct arena *arena)
{
    struct strings sites = {0}, prefixes = {0};
    char *path_list = arena_strdup(arena, getenv("PYTHONPATH"));
    for (const char *directory; (directory = strsep(&path_list, ":"));)
        add_site(arena, &sites, *directory ? directory : NULL);

    const char *own = parent_of(arena, parent_of(arena, running_program(arena)));
    const char *beneath = prefix_beneath(arena, own);
    bool system = same_string(own, "/usr") || same_string(beneath, "/usr");
    const char *candidates[] = {own,
                                beneath,
                                system ? "/usr/local" : NULL,
                                getenv("VIRTUAL_ENV"),
                                getenv("CONDA_PREFIX"),
                                path_in(arena, getenv("HOME"), ".local")};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (candidates[i] && !strings_contain(&prefixes, candidates[i]) && strings_add(arena, &prefixes, candidates[i]))
            add_sites_under(arena, &sites, candidates[i]);
    return sites;
}

/* The length of the source directory, if this record is of an editable install that holds the file; else 0. */
static size_t editable_depth(struct arena *arena, const char *info, const char *path)
{
    const char *json = read_in(arena, info, "direct_url.json");
    struct direct_url url;
    if (!json || !strstr(json, "editable") || !direct_url_read(arena, json, strlen(json), &url) || !url.editable ||
        !url.source)
        return 0;
    const char *directory = clean_path(arena, path_in(arena, url.source, "x"));
    size_t length = directory ? strlen(directory) - 1 : 0;
    return length && strncmp(path, directory, length) == 0 ? length : 0;
}

bool owner_find_editable(struct arena *arena, const char *path, struct library *library)
{
    struct strings sites = sites_in_reach(arena);
    const char *best_site = NULL, *best_record = NULL;
    size_t deepest = 0;
    for (size_t i = 0; i < sites.count; i++) {
        struct strings records = directory_list(arena, sites.items[i], "", dist_info);
        for (size_t j = 0; j < records.count; j++) {
            size_t depth = editable_depth(arena, path_in(arena, sites.items[i], records.items[j]), path);
            if (depth > deepest) {
                deepest = depth;
                best_site = sites.items[i];
                best_record = records.items[j];
            }
        }
    }
    return best_record && describe_wheel(arena, best_site, best_record, library);
}

void owner_find_interpreter(struct arena *arena, struct library *library)
{
    if (!library->python && library->source && !library->cmake_build)
        library->python = running_python(arena);
}

void owner_find_other_copy(struct arena *arena, struct library *library)
{
    const char *own = library->target ? library->target : site_holding(arena, library->path);
    const char *prefix = library->package ? arena_printf(arena, "%s-", library->package) : NULL;
    if (!own || !prefix || library->editable)
        return;
    struct strings sites = sites_in_reach(arena);
    for (size_t i = 0; i < sites.count && !library->other_copy; i++)
        if (!same_string(sites.items[i], own) && directory_list(arena, sites.items[i], prefix, dist_info).count)
            library->other_copy = sites.items[i];
}

static bool read_torch_version(struct arena *arena, const char *site, struct library *library)
{
    const char *source = read_in(arena, site, "torch/version.py");
    if (!source)
        return false;
    library->torch = python_assignment(arena, source, "__version__");
    library->cuda = cuda_of_version(python_assignment(arena, source, "cuda"));
    library->with_torchvision = directory_list(arena, site, "torchvision-", dist_info).count;
    library->with_torchaudio = directory_list(arena, site, "torchaudio-", dist_info).count;
    if (!library->python)
        library->python = python_of(arena, site);
    return true;
}

void owner_find_torch(struct arena *arena, struct library *library)
{
    bool comes_with_torch = library->package && torch_installs(library->package);
    if (!library->links_libtorch && !comes_with_torch)
        return;
    const char *own = library->target ? library->target : site_holding(arena, library->path);
    if (read_torch_version(arena, own, library) || !library->links_libtorch)
        return;
    struct strings sites = sites_in_reach(arena);
    for (size_t i = 0; i < sites.count; i++)
        if (read_torch_version(arena, sites.items[i], library))
            return;
}
