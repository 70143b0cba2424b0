/* Describes the packages of pip and uv, and finds related packages in their environment. */
#include "base/util.h"
#include "base/version.h"
#include "catalog/torch_wheels.h"
#include "package/environment.h"
#include "package/search.h"

#include <sys/auxv.h>

static const char dist_info[] = ".dist-info";

static const char *read_in(struct owner_search *search, const char *directory, const char *name)
{
    return tree_read(search->tree, search->arena, directory, name);
}

static struct strings records_in(struct owner_search *search, const char *site, const char *prefix)
{
    return search->tree->list(search->tree, search->arena, site, prefix, dist_info);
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

/* The PREFIX of PREFIX/lib/python3.12/site-packages; NULL for a directory of another form. */
static const char *prefix_of(struct arena *arena, const char *site)
{
    const char *versioned = site && is_site(site) ? parent_of(arena, site) : NULL;
    bool usual = versioned && starts_with(file_name_of(versioned), "python");
    return usual ? parent_of(arena, parent_of(arena, versioned)) : NULL;
}

/* PREFIX/lib/python3.12/site-packages belongs to PREFIX/bin/python3.12. In a virtual environment that is a link, which
 * may lead nowhere on this machine, and which an archive's tree does not show. */
static const char *python_of(struct owner_search *search, const char *site)
{
    struct arena *arena = search->arena;
    const char *prefix = prefix_of(arena, site), *versioned = parent_of(arena, site);
    if (!prefix || !versioned)
        return running_python(arena);
    const char *python = arena_printf(arena, "%s/bin/%s", prefix, file_name_of(versioned));
    if (tree_has(search->tree, python) || venv_read(search->tree, arena, prefix).exists)
        return python;
    /* A user's site has no Python of its own, and nor has the one that Debian keeps for pip under /usr/local. */
    const char *name = file_name_of(versioned), *debians = path_in(arena, "/usr/bin", name);
    const char *running = search->in_process ? real_path(arena, running_python(arena)) : NULL;
    if (running && same_string(file_name_of(running), name))
        return running;
    return starts_with(site, "/usr/local/") && ends_with(site, "/dist-packages") ? debians : name;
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
static bool built_from_sdist(const char *wheel, const struct library *library)
{
    bool vendor_build = !library->version || strchr(library->version, '+') || strstr(library->version, "nv");
    return wheel && strstr(wheel, "-linux_") && !strstr(wheel, "manylinux") && !vendor_build;
}

static const char *site_holding(struct arena *arena, const char *path)
{
    const char *directory = parent_of(arena, path);
    while (directory && !is_site(directory))
        directory = parent_of(arena, directory);
    return directory;
}

/* Nix and Spack keep a package in its own directory, to which the record in an environment is a link. */
static enum installer store_of(struct owner_search *search, const char *record)
{
    const char *real = search->tree->is_archive ? record : real_path(search->arena, record);
    struct package store = {.root = prefix_of(search->arena, site_holding(search->arena, real))};
    return store.root && describe_store_directory(search, &store) ? store.facts.installer : INSTALLER_NONE;
}

static void read_origin(struct owner_search *search, const char *info, bool installed, struct library *library)
{
    const char *json = read_in(search, info, "direct_url.json"), *wheel = read_in(search, info, "WHEEL");
    struct direct_url url = {0};
    if (json)
        direct_url_read(search->arena, json, strlen(json), &url);
    bool from_sdist = !json && built_from_sdist(wheel, library);
    library->from_index = from_sdist && installed;
    library->built_locally = from_sdist || url.source;
    library->from_file = json && !url.source;
    library->from_download =
        library->from_file && strstr(json, "file:") && strstr(json, "manylinux") && !strstr(json, "/dist/");
    library->by_cmake = wheel && (strstr(wheel, "Generator: scikit-build") || strstr(wheel, "Generator: skbuild"));
    library->editable = url.editable;
    library->source = url.source && (url.source[0] != '/' || tree_has(search->tree, url.source)) ? url.source : NULL;
}

/* A uv project keeps its environment in .venv, unless a variable names another place. The project is then the working
 * directory or one above it. */
static const char *uv_project_of(struct owner_search *search, const char *prefix)
{
    struct arena *arena = search->arena;
    const char *moved = search->tree->is_archive ? NULL : real_path(arena, getenv("UV_PROJECT_ENVIRONMENT"));
    bool elsewhere = moved && same_string(moved, real_path(arena, prefix));
    const char *project = elsewhere                               ? real_path(arena, ".")
                          : prefix && ends_with(prefix, "/.venv") ? parent_of(arena, prefix)
                                                                  : NULL;
    while (project && !tree_has(search->tree, path_in(arena, project, "uv.lock")))
        project = elsewhere ? parent_of(arena, project) : NULL;
    return project && !*project ? "/" : project;
}

void environment_identify(struct arena *arena, const char *prefix, struct library *library)
{
    struct owner_search search = {.arena = arena, .tree = &disk_tree};
    if (!owner_find_pixi(&search, prefix, library))
        library->uv_project = uv_project_of(&search, prefix);
}

static void describe_wheel(struct owner_search *search, const char *record, struct package *package)
{
    struct arena *arena = search->arena;
    struct library *library = &package->facts;
    const char *site = package->root, *prefix = prefix_of(arena, site), *info = path_in(arena, site, record);
    const char *file = read_in(search, info, "INSTALLER"), *installer = file ? file : "";
    name_package(arena, record, library);
    library->installer = store_of(search, path_in(arena, info, "RECORD"));
    if (library->installer)
        return;
    library->installer = starts_with(installer, "pip")     ? INSTALLER_PIP
                         : starts_with(installer, "uv")    ? INSTALLER_UV
                         : starts_with(installer, "conda") ? INSTALLER_CONDA
                         : starts_with(installer, "rpm")   ? INSTALLER_RPM
                                                           : INSTALLER_NONE;
    /* Some conda packages name pip as their installer. If conda has no package of this version, pip has replaced
     * whatever conda lists. */
    package->provisional = (library->installer != INSTALLER_PIP && library->installer != INSTALLER_UV) ||
                           conda_has_version(search, prefix, library->version);
    if (!installed_by_python(library))
        return;
    if (starts_with(installer, "uv-pixi") && !owner_find_pixi(search, prefix, library))
        library->manager = MANAGER_PIXI;
    library->python = python_of(search, site);
    library->uv_project = library->installer == INSTALLER_UV ? uv_project_of(search, prefix) : NULL;
    /* Without an INSTALLER, the directory is a wheel that was only unpacked. */
    library->target = is_site(site) || !file ? NULL : *site ? site : "/";
    read_origin(search, info, file || is_site(site), library);
}

/* `setup.py install` leaves an egg, or under pip an egg-info directory. Both compile the package. */
static void describe_egg(struct owner_search *search, const char *record, struct package *package)
{
    name_package(search->arena, record, &package->facts);
    package->facts.installer = ends_with(record, ".egg") ? INSTALLER_NONE : INSTALLER_PIP;
    package->facts.python = python_of(search, package->root);
    package->facts.built_locally = true;
    package->provisional = conda_has_version(search, prefix_of(search->arena, package->root), package->facts.version);
}

const struct database wheel_database = {"", dist_info, "/RECORD", LIST_CSV, false, describe_wheel};
const struct database egg_info_database = {"", ".egg-info", "/installed-files.txt", LIST_LINES, true, describe_egg};

/* An egg has no list of files. An archive with one record at its top is a wheel, whose list may be incomplete. */
bool describe_python_directory(struct owner_search *search, struct package *package)
{
    const char *directory = package->root;
    const char *site = ends_with(directory, ".egg") ? parent_of(search->arena, directory) : NULL;
    if (site && is_site(site)) {
        package->root = site;
        describe_egg(search, file_name_of(directory), package);
        return true;
    }
    struct strings records = records_in(search, same_string(directory, ".") ? directory : NULL, "");
    if (records.count != 1)
        return false;
    describe_wheel(search, records.items[0], package);
    package->provisional = true;
    return true;
}

/* The directories that the Python of `prefix` takes packages from. With --system-site-packages, a virtual environment
 * also takes those of the Python that it was made from. */
static void add_sites_of(struct owner_search *search, struct strings *sites, const char *prefix)
{
    struct arena *arena = search->arena;
    const char *base = parent_of(arena, venv_read(search->tree, arena, prefix).shared_home);
    sites_add_under(search->tree, arena, sites, prefix, NULL);
    sites_add_under(search->tree, arena, sites, base, NULL);
}

/* The directories that this process, or the shell that started it, would take Python packages from. In an archive, any
 * of its own may be the one. */
static struct strings sites_in_reach(struct owner_search *search)
{
    struct arena *arena = search->arena;
    if (search->tree->is_archive)
        return search->tree->sites;
    struct strings sites = {0};
    char *path_list = arena_strdup(arena, getenv("PYTHONPATH"));
    for (const char *directory; (directory = strsep(&path_list, ":"));)
        sites_add(search->tree, arena, &sites, *directory ? directory : NULL);
    const char *own = parent_of(arena, parent_of(arena, running_program(arena)));
    add_sites_of(search, &sites, own);
    const char *others[] = {getenv("VIRTUAL_ENV"), getenv("CONDA_PREFIX"), path_in(arena, getenv("HOME"), ".local")};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        sites_add_under(search->tree, arena, &sites, same_string(others[i], own) ? NULL : others[i], NULL);
    return sites;
}

struct editable_install {
    const char *source; /* ends in a slash */
    const char *site, *record;
    struct editable_install *next;
};

static void add_if_editable(struct owner_search *search, const char *site, const char *record)
{
    struct arena *arena = search->arena;
    const char *json = read_in(search, path_in(arena, site, record), "direct_url.json");
    struct direct_url url;
    if (!json || !strstr(json, "editable") || !direct_url_read(arena, json, strlen(json), &url) || !url.editable ||
        !url.source)
        return;
    const char *real = search->tree->is_archive ? url.source : real_path(arena, url.source);
    struct editable_install install = {path_in(arena, real, ""), site, record, search->editables};
    struct editable_install *copy = install.source ? arena_copy(arena, &install, 1, sizeof install) : NULL;
    search->editables = copy ? copy : search->editables;
}

bool owner_find_editable(struct owner_search *search, struct package *package)
{
    struct strings sites = search->editables_read ? (struct strings){0} : sites_in_reach(search);
    search->editables_read = true;
    for (size_t i = 0; i < sites.count; i++) {
        struct strings records = records_in(search, sites.items[i], "");
        for (size_t j = 0; j < records.count; j++)
            add_if_editable(search, sites.items[i], records.items[j]);
    }
    /* The deepest source wins. Of two that are equal, the first site's wins, which is the later in this list. */
    const struct editable_install *best = NULL;
    for (const struct editable_install *install = search->editables; install; install = install->next)
        if (starts_with(package->facts.path, install->source) && (!best || starts_with(install->source, best->source)))
            best = install;
    if (!best)
        return false;
    package->root = best->site;
    describe_wheel(search, best->record, package);
    return true;
}

static void find_other_copy(struct owner_search *search, const char *own, struct library *library)
{
    const char *prefix = library->package ? arena_printf(search->arena, "%s-", library->package) : NULL;
    if (!own || !prefix || library->editable)
        return;
    struct strings sites = sites_in_reach(search);
    for (size_t i = 0; i < sites.count && !library->other_copy; i++)
        if (!same_string(sites.items[i], own) && records_in(search, sites.items[i], prefix).count)
            library->other_copy = sites.items[i];
}

static bool read_torch_version(struct owner_search *search, const char *site, struct library *library)
{
    const char *source = read_in(search, site, "torch/version.py");
    if (!source)
        return false;
    library->torch = python_assignment(search->arena, source, "__version__");
    library->cuda = cuda_of_version(python_assignment(search->arena, source, "cuda"));
    /* Any other package counts, because extensions do not always declare that they need PyTorch. */
    struct strings records = records_in(search, site, "");
    for (size_t i = 0; i < records.count; i++) {
        library->with_torchvision |= starts_with(records.items[i], "torchvision-");
        library->with_torchaudio |= starts_with(records.items[i], "torchaudio-");
        library->pinned |= !torch_comes_alone_with(records.items[i]);
    }
    if (!library->python)
        library->python = python_of(search, site);
    return true;
}

static void find_torch(struct owner_search *search, const char *own, struct library *library)
{
    bool comes_with_torch = library->package && torch_installs(library->package);
    if ((!library->links_libtorch && !comes_with_torch) || read_torch_version(search, own, library) ||
        !library->links_libtorch)
        return;
    /* A file in an environment that this process does not run in can only use that environment's PyTorch. */
    const char *prefix = search->in_process ? NULL : prefix_of(search->arena, own);
    struct strings sites = prefix ? (struct strings){0} : sites_in_reach(search);
    add_sites_of(search, &sites, prefix);
    for (size_t i = 0; i < sites.count; i++)
        if (read_torch_version(search, sites.items[i], library))
            return;
}

void owner_find_python_facts(struct owner_search *search, struct package *package)
{
    struct library *library = &package->facts;
    const char *own = package->root ? package->root : site_holding(search->arena, library->path);
    if (!library->python && library->source && !library->cmake_build)
        library->python = running_python(search->arena);
    find_torch(search, own, library);
    if (!library->torch && library->package && starts_with(library->package, "nvidia_"))
        library->pinned = records_in(search, own, "cuda_toolkit-").count;
    /* Only a process shows which of two copies is in use. */
    if (search->in_process)
        find_other_copy(search, own, library);
}
