/* Finds a program that can change a library's environment. The one that made the environment may be gone, or private
 * to an application. */
#include "base/files.h"
#include "base/util.h"
#include "host/premises.h"
#include "package/environment.h"

static const char *in_home(struct arena *arena, const char *path)
{
    return path_in(arena, getenv_nonempty("HOME"), path);
}

/* Takes the first of the choices that can be run, as it is spelt there. Returns whether there was one. */
static bool choose_program(struct arena *arena, const char *const *choices, size_t count, struct premises *premises)
{
    for (size_t i = 0; i < count && !premises->program; i++)
        if (find_program(arena, choices[i]))
            premises->program = arena_strdup(arena, choices[i]);
    return premises->program;
}

/* Any client can change any environment. Where a client is a shell function, a variable has the program's path. */
static bool find_conda(struct arena *arena, struct library *library)
{
    const char *prefix = library->environment, *base = parent_of(arena, parent_of(arena, prefix));
    const char *choices[] = {conda_client_name(library),
                             library->client,
                             getenv("CONDA_EXE"),
                             getenv("MAMBA_EXE"),
                             "conda",
                             "mamba",
                             "micromamba",
                             path_in(arena, prefix, "bin/conda"),
                             path_in(arena, base, "bin/conda"),
                             in_home(arena, ".local/bin/micromamba")};
    return choose_program(arena, choices, COUNT_OF(choices), &library->premises);
}

/* conda's solver does not know what pip's packages need. NVIDIA's own wheels need nothing of conda's. */
static const char *find_tied_package(struct arena *arena, const struct library *library)
{
    const char *marks[] = {arena_printf(arena, "cuda%u", library->cuda / 10),
                           arena_printf(arena, "cu%u", library->cuda / 10)};
    struct strings sites = {0};
    sites_add_under(&disk_tree, arena, &sites, library->cuda ? library->environment : NULL, NULL);
    struct strings records = directory_list(arena, sites.count ? sites.items[0] : NULL, "", ".dist-info");
    for (size_t i = 0; i < records.count && marks[0] && marks[1]; i++) {
        const char *name = records.items[i];
        if (!starts_with(name, "nvidia") && (strstr(name, marks[0]) || strstr(name, marks[1])))
            return arena_strndup(arena, name, strcspn(name, "-"));
    }
    return NULL;
}

static bool find_pixi(struct arena *arena, struct premises *premises)
{
    const char *choices[] = {"pixi", getenv("PIXI_EXE"), in_home(arena, ".pixi/bin/pixi")};
    return choose_program(arena, choices, COUNT_OF(choices), premises);
}

bool premises_find_uv(struct arena *arena, const char *prefix, struct premises *premises)
{
    const char *own = getenv_nonempty("UV");
    const char *choices[] = {same_string(own, find_program(arena, "uv")) ? NULL : own, "uv",
                             path_in(arena, prefix, "bin/uv"), in_home(arena, ".local/bin/uv"),
                             in_home(arena, ".cargo/bin/uv")};
    return choose_program(arena, choices, COUNT_OF(choices), premises);
}

/* Whether the Python that the prefix stands for has this file in its standard library. */
static bool stdlib_has(struct arena *arena, const char *prefix, const char *version, const char *file)
{
    return path_exists(arena_printf(arena, "%s/lib/%s/%s", prefix, version, file)) ||
           path_exists(arena_printf(arena, "%s/lib64/%s/%s", prefix, version, file));
}

static struct strings sites_of(struct arena *arena, const char *prefix, const char *version, struct venv venv)
{
    struct strings sites = {0};
    sites_add_under(&disk_tree, arena, &sites, prefix, version);
    sites_add_under(&disk_tree, arena, &sites, parent_of(arena, venv.shared_home), version);
    if (!venv.exists || venv.shared_home)
        sites_add_under(&disk_tree, arena, &sites, in_home(arena, ".local"), version);
    return sites;
}

static bool has_pip(struct arena *arena, const struct strings *sites)
{
    for (size_t i = 0; i < sites->count; i++)
        if (path_exists(path_in(arena, sites->items[i], "pip/__main__.py")))
            return true;
    return false;
}

static void find_for_python(struct arena *arena, struct library *library)
{
    struct premises *premises = &library->premises;
    const char *python = find_program(arena, library->python);
    const char *prefix = parent_of(arena, parent_of(arena, python));
    if (!prefix) {
        premises->access = ACCESS_ELSEWHERE;
        return;
    }
    struct venv venv = venv_read(&disk_tree, arena, prefix);
    const char *real = real_path(arena, python), *version = real ? file_name_of(real) : "";
    const char *base = parent_of(arena, venv.home ? venv.home : parent_of(arena, real));
    /* A program with no standard library of its own, such as pyenv's shim, shows nothing about the real Python. */
    bool is_real = base && stdlib_has(arena, base, version, "os.py");
    premises->system_managed = is_real && !venv.exists && stdlib_has(arena, base, version, "EXTERNALLY-MANAGED");

    struct strings sites = is_real ? sites_of(arena, venv.exists ? prefix : base, version, venv) : (struct strings){0};
    /* PyTorch itself is never rebuilt with one command. */
    if (is_real && (library->built_locally || library->links_libtorch) && !same_string(library->package, "torch"))
        premises_find_build_tools(arena, &sites, library);

    bool by_uv = library->installer == INSTALLER_UV, pip = !is_real || has_pip(arena, &sites);
    if (pip && !by_uv)
        return;
    if (premises_find_uv(arena, prefix, premises))
        premises->tool = by_uv ? TOOL_OWN : TOOL_UV;
    else if (pip)
        premises->tool = TOOL_PIP;
    else if (venv.exists && !premises->access && stdlib_has(arena, base, version, "ensurepip/__main__.py"))
        premises->tool = TOOL_ENSUREPIP;
    else
        premises->tool = TOOL_NONE;
}

void premises_find_installer(struct arena *arena, struct library *library)
{
    if (library->installer == INSTALLER_CONDA)
        library->premises.tied_package = find_tied_package(arena, library);
    if (library->manager == MANAGER_PIXI)
        library->premises.tool = find_pixi(arena, &library->premises) ? TOOL_OWN : TOOL_NONE;
    else if (library->installer == INSTALLER_CONDA && library->environment)
        library->premises.tool = find_conda(arena, library) ? TOOL_OWN : TOOL_NONE;
    else if (library->python && installed_by_python(library))
        find_for_python(arena, library);
}
