/* Finds the packages of many files at once. The files are put in a table, and each list of files in the directories
 * above them is matched against that table. So memory depends on the files asked about, and not on the lists. */
#include "base/util.h"
#include "package/environment.h"
#include "package/search.h"

#include <limits.h>

enum {
    DEEPEST_IN_TARGET = 5, /* directories between an install with --target and the libraries that a process loads */
    ENDING_BITS = 10,
};

/* A file that was asked about, or a directory above one. */
struct node {
    const char *path;
    struct node *parent;
    const struct package *package;
    unsigned height; /* 0 for a file, 1 for its directory; the least over all the files below */
    long open;       /* the files at or below it that the current pass still looks for */
    bool listed;     /* a list names the file */
    bool in_site;
    bool holds_system;   /* a file lies in its usr, opt, bin or lib */
    bool holds_data;     /* a file lies in its bin, lib or share */
    const char *example; /* the path of one open file below it */
    UT_hash_handle hh;
};

struct matcher {
    struct owner_search *search;
    struct node *files, *directories;
    bool endings[1 << ENDING_BITS]; /* by ending_of; it saves looking up most entries */
    char *path;                     /* room for PATH_MAX bytes */
};

static unsigned ending_of(const char *path, size_t length)
{
    uint32_t last = 0;
    for (size_t i = length; i > 0 && i + sizeof last > length && path[i - 1] != '/'; i--)
        last = last << 8 | (unsigned char)path[i - 1];
    return last * UINT32_C(2654435761) >> (32 - ENDING_BITS);
}

static struct node *node_at(struct arena *arena, struct node **table, const char *path, size_t length)
{
    struct node *node;
    HASH_FIND(hh, *table, path, length, node);
    if (node || !(node = arena_alloc(arena, 1, sizeof *node)))
        return node;
    *node = (struct node){.path = path[length] ? arena_strndup(arena, path, length) : path, .height = UINT_MAX};
    if (node->path)
        HASH_ADD_KEYPTR(hh, *table, node->path, length, node);
    arena->exhausted |= !HASH_ADDED(node);
    return HASH_ADDED(node) ? node : NULL;
}

static void add_file(struct matcher *matcher, const char *path)
{
    struct arena *arena = matcher->search->arena;
    size_t length = strlen(path);
    matcher->endings[ending_of(path, length)] = true;
    struct node *node = length < PATH_MAX ? node_at(arena, &matcher->files, path, length) : NULL;
    for (unsigned height = 0; node && height < node->height; height++, node = node->parent) {
        node->height = height;
        const char *name = file_name_of(node->path);
        if (name != node->path && !node->parent)
            node->parent = node_at(arena, &matcher->directories, node->path, (size_t)(name - 1 - node->path));
        if (height && node->parent) {
            bool code = same_string(name, "bin") || starts_with(name, "lib");
            node->parent->holds_system |= code || same_string(name, "usr") || same_string(name, "opt");
            node->parent->holds_data |= code || same_string(name, "share");
        }
    }
}

static void add_open(struct node *node, long count)
{
    for (const char *path = node ? node->path : NULL; node; node = node->parent) {
        node->open += count;
        node->example = count > 0 ? path : node->example;
    }
}

/* Starts a pass, which looks for the files that have no owner, and if `or_provisional` those with a provisional one. */
static void open_files(struct matcher *matcher, bool or_provisional)
{
    for (struct node *directory = matcher->directories; directory; directory = directory->hh.next)
        directory->open = 0;
    for (struct node *file = matcher->files; file; file = file->hh.next) {
        file->open = 0;
        if (!file->package || (or_provisional && file->package->provisional))
            add_open(file, 1);
    }
}

/* One package's list of files, while it is read. */
struct listing {
    struct matcher *matcher;
    const struct database *database;
    const struct node *scope; /* reading stops when no file is open below this directory */
    const char *root, *record, *base;
    struct package *package; /* described at its first match */
};

static struct node *listed_file(const struct listing *listing, const char *between, const char *entry)
{
    size_t length = strlen(listing->base);
    for (entry += *entry == '/'; starts_with(entry, "../") || starts_with(entry, "./"); entry = strchr(entry, '/') + 1)
        while (entry[1] == '.' && length && listing->base[--length] != '/')
            continue;
    if (length + strlen(between) + strlen(entry) >= PATH_MAX)
        return NULL;
    char *path = listing->matcher->path;
    stpcpy(stpcpy(mempcpy(path, listing->base, length), between), entry);
    struct node *file;
    HASH_FIND_STR(listing->matcher->files, path, file);
    return file;
}

static bool match_entry(void *context, const char *entry, uint64_t size)
{
    struct listing *listing = context;
    struct owner_search *search = listing->matcher->search;
    if (!listing->matcher->endings[ending_of(entry, strlen(entry))])
        return true;
    struct node *file = listed_file(listing, "/", entry);
    /* Where /lib is a link to /usr/lib, a package may still list the old name. */
    if (!file && (starts_with(entry, "/lib") || starts_with(entry, "/bin/")))
        file = listed_file(listing, "/usr/", entry);
    if (!file || !file->open)
        return true;

    /* Wheels can overwrite each other's libraries, as NVIDIA's for CUDA 11 and 12 do. The one that lists the right size
     * wins, and else the first by name. */
    uint64_t actual = 0;
    if (size && strstr(file_name_of(entry), ".so"))
        search->tree->find(search->tree, file->path, &actual);
    bool overwritten = actual && actual != size;
    if (!listing->package && (listing->package = arena_alloc(search->arena, 1, sizeof *listing->package))) {
        listing->package->root = listing->root;
        listing->database->describe(search, listing->record, listing->package);
    }
    if (!listing->package || !listing->package->facts.package)
        return false;
    if (!overwritten || !file->listed || strcmp(listing->package->facts.package, file->package->facts.package) < 0)
        file->package = listing->package;
    file->listed = true;
    if (!overwritten)
        add_open(file, -1);
    return listing->scope->open > 0;
}

/* Whether a word of the package's name, such as the "cudnn" of nvidia_cudnn_cu12, is in the file's path. */
static bool resembles(const char *record, const char *file)
{
    enum {
        SHORTEST_WORD = 4
    };
    for (const char *word = record; *word;) {
        word += starts_with(word, "lib") ? strlen("lib") : 0;
        size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz");
        if (length >= SHORTEST_WORD && !starts_with(word, "cuda") && memmem(file, strlen(file), word, length))
            return true;
        if (word[0] == '-' && word[1] >= '0' && word[1] <= '9')
            break;
        word += length ? length : *word != '\0';
    }
    return false;
}

/* Returns whether the database has any records. For a process's one file, the records that resemble it are read first,
 * which usually saves reading the others. */
static bool read_database(struct matcher *matcher, const struct database *database, const struct node *scope,
                          const char *root)
{
    struct arena *arena = matcher->search->arena;
    const struct file_tree *tree = matcher->search->tree;
    const char *directory = arena_printf(arena, "%s%s", root, database->directory);
    const char *hint = *database->directory ? file_name_of(scope->example) : scope->example + strlen(scope->path);
    const char *name = HASH_COUNT(matcher->files) == 1 ? file_name_of(scope->example) : NULL;
    struct strings records = tree->list(tree, arena, directory, "", database->suffix);
    for (size_t i = 0; i < 2 * records.count && scope->open > 0; i++) {
        const char *record = records.items[i < records.count ? i : i - records.count];
        struct source list;
        if ((i < records.count) != (matcher->search->in_process && resembles(record, hint)) ||
            !tree->open(tree, arena_printf(arena, "%s/%s%s", directory, record, database->list), &list))
            continue;
        const char *base = database->relative_to_record ? path_in(arena, directory, record) : root;
        struct listing listing = {matcher, database, scope, root, record, base, NULL};
        if (!base || !list_search(&list, tree->is_archive ? LIST_CSV : database->format, name, match_entry, &listing))
            arena->exhausted = true;
        source_close(&list);
    }
    return records.count;
}

static void read_wheels(struct matcher *matcher, struct node *directory)
{
    bool may_be_target =
        !directory->in_site && (!matcher->search->in_process || directory->height <= DEEPEST_IN_TARGET);
    if (is_site(directory->path) || may_be_target)
        read_database(matcher, &wheel_database, directory, directory->path);
    if (is_site(directory->path) && directory->open > 0)
        read_database(matcher, &egg_info_database, directory, directory->path);
}

/* These lists are slow to read. So the system's are read only for directories where it installs, and none are read for
 * the files of a conda environment further down. */
static void read_conda_and_system(struct matcher *matcher, struct node *directory)
{
    if (read_database(matcher, &conda_database, directory, directory->path))
        add_open(directory->parent, -directory->open);
    else if (directory->holds_system && !read_database(matcher, &dpkg_database, directory, directory->path))
        read_database(matcher, &pacman_database, directory, directory->path);
}

/* A wheel can also install files outside site-packages, which it lists as "../../../bin/NAME". */
static void read_wheels_for_data(struct matcher *matcher, struct node *directory)
{
    struct strings sites = {0};
    if (directory->holds_data && !directory->in_site)
        sites_add_under(matcher->search->tree, matcher->search->arena, &sites, directory->path, NULL);
    for (size_t i = 0; i < sites.count && directory->open > 0; i++)
        read_database(matcher, &wheel_database, directory, sites.items[i]);
}

/* Gives each file the package, if any, that owns a whole directory above it. The directories are in order of depth. */
static void find_whole_directories(struct matcher *matcher)
{
    struct owner_search *search = matcher->search;
    for (struct node *directory = matcher->directories; directory; directory = directory->hh.next) {
        const struct node *parent = directory->parent;
        directory->in_site = is_site(directory->path) || (parent && parent->in_site);
        directory->package = parent ? parent->package : NULL;
        if (directory->package && !directory->package->provisional)
            continue;
        /* A process does not load its libraries from an unpacked conda or Debian package. */
        struct package package = {.root = directory->path};
        if ((!search->in_process && !directory->in_site &&
             (describe_conda_directory(search, &package) || describe_deb_directory(search, &package))) ||
            describe_store_directory(search, &package) || describe_python_directory(search, &package))
            directory->package = arena_copy(search->arena, &package, 1, sizeof package);
    }
    for (struct node *file = matcher->files; file; file = file->hh.next)
        file->package = file->parent ? file->parent->package : NULL;
}

static int compare_lengths(const struct node *a, const struct node *b)
{
    return (int)a->hh.keylen - (int)b->hh.keylen;
}

void packages_find(struct owner_search *search, const char *const *paths, const struct package **packages, size_t count)
{
    static void (*const passes[])(struct matcher *, struct node *) = {read_wheels, read_conda_and_system,
                                                                      read_wheels_for_data};
    struct matcher matcher = {.search = search, .path = malloc(PATH_MAX)};
    if (!matcher.path)
        arena_exhaust(search->arena);
    for (size_t i = 0; matcher.path && i < count; i++)
        if (paths[i])
            add_file(&matcher, paths[i]);
    HASH_SORT(matcher.directories, compare_lengths);
    find_whole_directories(&matcher);
    struct node *deepest = matcher.directories;
    while (deepest && deepest->hh.next)
        deepest = deepest->hh.next;
    for (size_t pass = 0; pass < COUNT_OF(passes) && !search->arena->exhausted; pass++) {
        open_files(&matcher, passes[pass] != read_wheels_for_data);
        for (struct node *directory = deepest; directory; directory = directory->hh.prev)
            if (directory->open > 0)
                passes[pass](&matcher, directory);
    }
    for (size_t i = 0; i < count; i++) {
        struct node *file = NULL;
        if (paths[i])
            HASH_FIND_STR(matcher.files, paths[i], file);
        packages[i] = file ? file->package : NULL;
    }
    HASH_CLEAR(hh, matcher.files);
    HASH_CLEAR(hh, matcher.directories);
    free(matcher.path);
}
