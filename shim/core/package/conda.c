/* Describes conda packages, and finds the tool that manages their environment. */
#include "base/util.h"
#include "base/version.h"
#include "package/search.h"

/* Reads an environment's CUDA release from the one small package that pins it. */
static unsigned cuda_of_environment(const struct strings *records)
{
    static const char *const pins[] = {"cuda-version-", "cudatoolkit-", "pytorch-cuda-"};
    for (size_t pin = 0; pin < COUNT_OF(pins); pin++)
        for (size_t i = 0; i < records->count; i++)
            if (starts_with(records->items[i], pins[pin]) && cuda_of_version(records->items[i] + strlen(pins[pin])))
                return cuda_of_version(records->items[i] + strlen(pins[pin]));
    return 0;
}

/* The version of the environment's PyTorch, if that is a build for CUDA. */
static const char *torch_of_environment(struct arena *arena, const struct strings *records)
{
    static const char name[] = "pytorch-";
    for (size_t i = 0; i < records->count; i++) {
        const char *version = starts_with(records->items[i], name) ? records->items[i] + strlen(name) : "";
        if (*version >= '0' && *version <= '9' && strstr(version, "cuda"))
            return arena_strndup(arena, version, strcspn(version, "-"));
    }
    return NULL;
}

static struct strings records_of(struct owner_search *search, const char *prefix)
{
    return search->tree->list(search->tree, search->arena, path_in(search->arena, prefix, "conda-meta"), "", ".json");
}

bool conda_has_version(struct owner_search *search, const char *prefix, const char *version)
{
    struct strings records = records_of(search, version ? prefix : NULL);
    const char *part = records.count ? arena_printf(search->arena, "-%s-", version) : NULL;
    for (size_t i = 0; part && i < records.count; i++)
        if (strstr(records.items[i], part))
            return true;
    return false;
}

/* A workspace keeps its environments in WORKSPACE/.pixi/envs, unless they are detached. The manifest that pixi recorded
 * comes second, because the workspace may have moved since. `pixi global` has no workspace. */
bool owner_find_pixi(struct owner_search *search, const char *prefix, struct library *library)
{
    static const char *const manifests[] = {"pixi.toml", "pyproject.toml"};
    struct arena *arena = search->arena;
    const char *envs = parent_of(arena, prefix), *record = tree_read(search->tree, arena, prefix, "conda-meta/pixi");
    const char *workspace = envs && ends_with(envs, "/.pixi/envs") ? parent_of(arena, parent_of(arena, envs)) : NULL;
    if (!record && (!workspace || tree_has(search->tree, path_in(arena, workspace, ".pixi/manifests"))))
        return false;
    library->manager = MANAGER_PIXI;
    library->environment = prefix;
    for (size_t i = 0; i < COUNT_OF(manifests) && !library->manifest; i++)
        if (tree_has(search->tree, path_in(arena, workspace, manifests[i])))
            library->manifest = path_in(arena, workspace, manifests[i]);
    if (!library->manifest)
        library->manifest = json_member(arena, record, "manifest_path");
    return true;
}

struct history {
    struct arena *arena;
    struct library *library;
};

/* The history has a line "# cmd: PROGRAM ARGUMENTS" for each change. The last program is the likeliest to be there. */
static bool note_command(void *context, const char *line, uint64_t size)
{
    (void)size;
    const struct history *history = context;
    struct library *library = history->library;
    if (!starts_with(line, "# cmd: "))
        return true;
    const char *program = line + strlen("# cmd: "), *end = strchrnul(program, ' ');
    const char *slash = memrchr(program, '/', (size_t)(end - program)), *name = slash ? slash + 1 : program;
    library->manager = starts_with(name, "micromamba") ? MANAGER_MICROMAMBA
                       : starts_with(name, "mamba")    ? MANAGER_MAMBA
                                                       : MANAGER_NONE;
    bool is_client = *program == '/' && starts_with(name, conda_client_name(library));
    library->client = is_client ? arena_strndup(history->arena, program, (size_t)(end - program)) : NULL;
    return true;
}

char *split_name(struct arena *arena, const char *record, struct library *library)
{
    char *name = arena_strdup(arena, record), *build = name ? strrchr(name, '-') : NULL;
    char *version = build ? memrchr(name, '-', (size_t)(build - name)) : NULL;
    if (!version)
        return NULL;
    *version++ = '\0';
    library->package = name;
    library->version = version;
    return version;
}

static void describe_conda(struct owner_search *search, const char *record, struct package *package)
{
    struct arena *arena = search->arena;
    struct library *library = &package->facts;
    char *version = split_name(arena, record, library);
    if (!version)
        return;
    *strchrnul(version, '-') = '\0';
    struct strings records = records_of(search, package->root);
    library->installer = INSTALLER_CONDA;
    library->environment = *package->root ? package->root : "/";
    library->cuda = cuda_of_environment(&records);
    library->torch = torch_of_environment(arena, &records);
    struct source history;
    if (!owner_find_pixi(search, package->root, library) &&
        search->tree->open(search->tree, path_in(arena, package->root, "conda-meta/history"), &history)) {
        arena->exhausted |= !list_read(&history, LIST_LINES, note_command, &(struct history){arena, library});
        source_close(&history);
    }
}

const struct database conda_database = {"/conda-meta", ".json", "", LIST_CONDA, false, describe_conda};

/* A package that is not installed has info/index.json. An environment may have a stray one. */
bool describe_conda_directory(struct owner_search *search, struct package *package)
{
    const char *index = tree_read(search->tree, search->arena, package->root, "info/index.json");
    const char *name = json_member(search->arena, index, "name");
    if (!name || records_of(search, package->root).count)
        return false;
    package->facts = (struct library){
        .package = name, .version = json_member(search->arena, index, "version"), .installer = INSTALLER_CONDA};
    return true;
}
