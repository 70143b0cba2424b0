#include "package/environment.h"

#include "base/util.h"
#include "package/identify.h"

#include <strings.h>

static const char *const site_names[] = {"site-packages", "dist-packages"};

bool is_site(const char *directory)
{
    const char *name = file_name_of(directory);
    return name != directory && (same_string(name, site_names[0]) || same_string(name, site_names[1]));
}

static char *trim(char *text)
{
    for (size_t length = strlen(text); length && is_in(text[length - 1], " \t");)
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

/* As in Python, case and spaces do not matter, and the system's packages are used unless a line says otherwise. */
struct venv venv_read(const struct file_tree *tree, struct arena *arena, const char *prefix)
{
    char *rest = arena_strdup(arena, tree_read(tree, arena, prefix, "pyvenv.cfg"));
    struct venv venv = {.exists = rest != NULL};
    bool shares = true;
    for (char *value; (value = strsep(&rest, "\r\n"));) {
        const char *key = trim(strsep(&value, "="));
        if (value && strcasecmp(key, "home") == 0)
            venv.home = trim(value);
        if (value && strcasecmp(key, "include-system-site-packages") == 0)
            shares = strcasecmp(trim(value), "true") == 0;
        venv.made_by_uv |= value && same_string(key, "uv");
    }
    venv.shared_home = shares ? venv.home : NULL;
    return venv;
}

bool sites_add(const struct file_tree *tree, struct arena *arena, struct strings *sites, const char *directory)
{
    const char *site = !tree_has(tree, directory) ? NULL : tree->is_archive ? directory : real_path(arena, directory);
    if (site && !strings_contain(sites, site))
        strings_add(arena, sites, site);
    return site != NULL;
}

/* Debian has lib/python3 for all versions, and lets pip install under local. Fedora has lib64. */
bool sites_add_under(const struct file_tree *tree, struct arena *arena, struct strings *sites, const char *prefix,
                     const char *version)
{
    static const char *const libraries[] = {"lib", "lib64", "local/lib", "local/lib64"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        const char *library = path_in(arena, prefix, libraries[i]);
        struct strings names = tree->list(tree, arena, library, "python", "");
        for (size_t n = 0; n < names.count; n++) {
            const char *name = names.items[n];
            bool wanted = !version || same_string(name, version) || (!strchr(name, '.') && starts_with(version, name));
            for (size_t s = 0; wanted && s < COUNT_OF(site_names); s++)
                found |= sites_add(tree, arena, sites, path_in(arena, path_in(arena, library, name), site_names[s]));
        }
    }
    return found;
}
