/* Describes the packages of dpkg and pacman, and recognises the files of rpm, Nix and Spack. */
#include "base/util.h"
#include "package/search.h"

enum {
    STORE_HASH_LENGTH = 32
};

struct status_search {
    struct arena *arena;
    struct library *library;
    bool in_stanza;
};

static bool note_status_line(void *context, const char *line, uint64_t size)
{
    (void)size;
    struct status_search *search = context;
    if (starts_with(line, "Package: "))
        search->in_stanza = same_string(line + strlen("Package: "), search->library->package);
    else if (search->in_stanza)
        search->library->version = line_value(search->arena, line, "Version: ");
    return !search->library->version;
}

/* The record is named NAME.list or NAME:ARCHITECTURE.list. */
static void describe_dpkg(struct owner_search *search, const char *record, struct package *package)
{
    struct arena *arena = search->arena;
    size_t length = strchr(record, ':') ? strcspn(record, ":") : strlen(record) - strlen(".list");
    package->facts.package = arena_strndup(arena, record, length);
    package->facts.installer = INSTALLER_DPKG;
    struct source status;
    if (search->tree->open(search->tree, path_in(arena, package->root, "var/lib/dpkg/status"), &status)) {
        struct status_search version = {.arena = arena, .library = &package->facts};
        arena->exhausted |= !list_read(&status, LIST_LINES, note_status_line, &version);
        source_close(&status);
    }
}

static void describe_pacman(struct owner_search *search, const char *record, struct package *package)
{
    split_name(search->arena, record, &package->facts);
    package->facts.installer = INSTALLER_PACMAN;
}

const struct database dpkg_database = {"/var/lib/dpkg/info", ".list", "", LIST_LINES, false, describe_dpkg};
const struct database pacman_database = {"/var/lib/pacman/local", "", "/files", LIST_LINES, false, describe_pacman};

/* This is the layout that `dpkg-deb --raw-extract` writes. */
bool describe_deb_directory(struct owner_search *search, struct package *package)
{
    const char *control = tree_read(search->tree, search->arena, package->root, "DEBIAN/control");
    const char *name = line_value(search->arena, control, "Package: ");
    if (name)
        package->facts = (struct library){
            .package = name, .version = line_value(search->arena, control, "Version: "), .installer = INSTALLER_DPKG};
    return name;
}

static bool is_store_hash(const char *text, char after)
{
    return strspn(text, "0123456789abcdefghijklmnopqrstuvwxyz") == STORE_HASH_LENGTH &&
           text[STORE_HASH_LENGTH] == after;
}

/* Nix installs into /nix/store/HASH-NAME-VERSION, and Spack into NAME-VERSION-HASH. */
bool describe_store_directory(struct owner_search *search, struct package *package)
{
    const char *name = file_name_of(package->root), *dash = strrchr(name, '-');
    if (!dash)
        return false;
    bool nix = is_store_hash(name, '-') && strstr(package->root, "/nix/store/");
    if (!nix &&
        !(is_store_hash(dash + 1, '\0') && tree_has(search->tree, path_in(search->arena, package->root, ".spack"))))
        return false;
    char *title = nix ? arena_strdup(search->arena, name + STORE_HASH_LENGTH + 1)
                      : arena_strndup(search->arena, name, (size_t)(dash - name));
    if (!title)
        return false;
    /* Spack always has a version, but it may be a word such as "develop". */
    char *version = strchr(title, '-');
    while (version && !is_in(version[1], "0123456789") && (nix || strchr(version + 1, '-')))
        version = strchr(version + 1, '-');
    if (version)
        *version++ = '\0';
    package->facts =
        (struct library){.package = title, .version = version, .installer = nix ? INSTALLER_NIX : INSTALLER_SPACK};
    /* A Python package in it keeps the name that its own record gives, by which the catalog knows it. */
    package->provisional = true;
    return true;
}

/* rpm's database is not plain text, so only the place of the file is considered: in /usr, but not in /usr/local. */
bool may_be_from_rpm(struct owner_search *search, const char *path)
{
    static const char *const databases[] = {"var/lib/rpm", "usr/lib/sysimage/rpm"};
    struct arena *arena = search->arena;
    for (const char *usr = path; (usr = strstr(usr, "/usr/")); usr++) {
        const char *root = starts_with(usr, "/usr/local/") ? NULL : arena_strndup(arena, path, (size_t)(usr - path));
        for (size_t i = 0; i < COUNT_OF(databases); i++)
            if (tree_has(search->tree, path_in(arena, root, databases[i])))
                return !tree_has(search->tree, path_in(arena, root, "var/lib/dpkg/status"));
    }
    return false;
}
