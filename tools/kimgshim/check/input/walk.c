#include "kimgshim/check/input/walk.h"

#include "base/files.h"
#include "base/text.h"
#include "base/util.h"
#include "kimgshim/check/input/file.h"
#include "kimgshim/check/input/image_directory.h"
#include "kimgshim/check/input/names.h"
#include "kimgshim/check/input/outside.h"
#include "kimgshim/common/inode_set.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* uv and conda share one file among environments, and it must be listed in each. */
struct environment {
    const char *name;
    struct inode_set visited;
    struct environment *previous;
};

struct walk_entry {
    const char *path;
    struct environment *environment; /* NULL under PYTHONPATH */
    bool installed, named;           /* as in struct input */
};

struct queue {
    struct walk_entry *places;
    size_t next, count;
};

struct walk {
    struct reading *reading;
    struct arena arena;
    struct inode_set visited;
    struct inode_set in_directory; /* the files with hard links in the one that is being listed */
    struct environment *latest;
    /* Links are visited last, so that a file is reported under its own name and not a link's. */
    struct queue directories, links;
    struct queue namespaces; /* directories under PYTHONPATH that have no __init__.py */
    struct outside outside;
};

static void enqueue(struct walk *walk, struct queue *queue, struct walk_entry place)
{
    place.path = arena_strdup(&walk->arena, place.path);
    ARENA_APPEND(&walk->arena, queue->places, queue->count, place);
}

static struct environment *add_environment(struct walk *walk, const char *name)
{
    struct environment environment = {arena_strdup(walk->reading->arena, name), .previous = walk->latest};
    return walk->latest = arena_copy(&walk->arena, &environment, 1, sizeof environment);
}

static bool is_first_visit(struct walk *walk, struct walk_entry place, const struct stat *status)
{
    bool first = inode_set_add(&walk->arena, &walk->visited, status);
    return place.environment && place.installed ? inode_set_add(&walk->arena, &place.environment->visited, status)
                                                : first;
}

/* A hard link in another directory is listed too, because uv gives equal files of different packages one inode. */
static bool is_new_file(struct walk *walk, struct walk_entry place, const struct stat *status, bool in_directory)
{
    bool first = is_first_visit(walk, place, status);
    return in_directory && status->st_nlink > 1 ? inode_set_add(&walk->arena, &walk->in_directory, status) : first;
}

/* `name` is the file's name within `directory`. With AT_FDCWD it is a path, which may be a link. */
static void visit_file(struct walk *walk, int directory, const char *name, struct walk_entry place)
{
    struct input input = {.path = place.path,
                          .named = place.named,
                          .installed = place.installed,
                          .environment = place.environment ? place.environment->name : NULL};
    int fd = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        reading_add_errno(walk->reading, input.path, "cannot open it");
    } else if (S_ISREG(status.st_mode) && is_new_file(walk, place, &status, directory != AT_FDCWD)) {
        input.source = source_of_file(fd, (uint64_t)status.st_size);
        input.real_path = directory == AT_FDCWD ? real_path(&walk->arena, name) : NULL;
        read_top_file(walk->reading, &input);
    }
    if (fd >= 0)
        close(fd);
}

static ssize_t read_pipe(void *context, void *buffer, size_t size)
{
    ssize_t count;
    while ((count = read(*(int *)context, buffer, size)) < 0 && errno == EINTR)
        continue;
    return count;
}

/* Reads a stream, as in `docker save IMAGE | kimgshim check -`. */
static void visit_pipe(struct walk *walk, int fd, const char *path)
{
    struct spool spool = {read_pipe, &fd, .fd = -1};
    struct input input = {
        .path = path, .source = spool_start(&spool, SOURCE_SIZE_UNKNOWN), .spool = &spool, .named = true};
    const struct top_entry *entry = read_top_file(walk->reading, &input);
    /* The rest is read too, so that the writer gets no broken pipe. It may never end, so this has limits. */
    spool_forget(&spool, &input.source, UINT64_MAX);
    if (!entry || !entry->contents->error)
        source_read(&input.source, spool.end + SPOOL_LIMIT, &(char){0}, 1);
    reading_confirm_spool(walk->reading, &input, &spool);
    if (spool.failed)
        reading_add_errno(walk->reading, path, "cannot read it");
    spool_free(&spool);
}

static bool holds(int directory, const char *name)
{
    return faccessat(directory, name, F_OK, 0) == 0;
}

/* /proc, /sys and /dev/pts are skipped, because reading some of their files has side effects. */
static bool is_virtual_file_system(int directory)
{
    struct statfs system;
    if (fstatfs(directory, &system) != 0)
        return false;
    return system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC || system.f_type == DEVPTS_SUPER_MAGIC;
}

/* conda's base environment also holds its cache of downloads and the other environments, which are not part of it. */
static bool is_beside_environment(const struct walk *walk, int directory, const char *name)
{
    bool apart = strcmp(name, "pkgs") == 0 || (walk->reading->request->active_environment && strcmp(name, "envs") == 0);
    return apart && holds(directory, "conda-meta");
}

/* conda leaves a few files of its own in a `pkgs` or `envs` directory that is otherwise empty. */
static void pass_over_conda_directory(struct walk *walk, const char *path)
{
    const char *why =
        strcmp(file_name_of(path), "pkgs") == 0 ? UNREAD_CONDA_CACHE : "it holds other conda environments";
    struct strings names = directory_list(&walk->arena, path, "", "");
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (name[0] != '.' && !same_string(name, "urls") && !same_string(name, "urls.txt") &&
            !same_string(name, "cache")) {
            reading_add(walk->reading, path, &(struct contents){.unread = why});
            return;
        }
    }
}

static unsigned char type_of(int directory, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type;
    return fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? IFTODT(status.st_mode) : DT_REG;
}

static void visit_entry(struct walk *walk, int directory, const struct dirent *entry, struct walk_entry place)
{
    const char *name = entry->d_name;
    unsigned char type = type_of(directory, entry);
    if (type != DT_DIR && place.installed && name_is_plain_data(name)) {
        walk->reading->inputs->files_seen += type == DT_REG;
        return;
    }
    if (reading_ignores(walk->reading, place.path))
        return;
    if (type != DT_DIR)
        outside_note_file(&walk->arena, &walk->outside, place.path, walk->reading->argument);
    if (type == DT_REG)
        visit_file(walk, directory, name, place);
    else if (type == DT_DIR && is_beside_environment(walk, directory, name))
        pass_over_conda_directory(walk, place.path);
    else if (type == DT_DIR)
        enqueue(walk, &walk->directories, place);
    else if (type == DT_LNK)
        enqueue(walk, &walk->links, place);
}

static int is_not_dots(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void list_directory(struct walk *walk, int directory, struct walk_entry place)
{
    struct dirent **entries;
    int count = scandirat(directory, ".", &entries, is_not_dots, compare_names);
    if (count < 0) {
        reading_add_errno(walk->reading, place.path, "cannot list it");
        return;
    }
    inode_set_clear(&walk->in_directory);
    bool may_be_image = false;
    for (int i = 0; i < count; i++)
        may_be_image |= name_marks_image(entries[i]->d_name);
    place.installed |= path_is_in_packages(place.path);
    /* In an environment an image is data, so its layers are treated like other tarballs there. */
    if (may_be_image && !place.installed)
        read_image_directory(walk->reading, place.path, place.named, &walk->arena, &walk->visited);
    struct text path = {0};
    text_addf(&path, "%s%s", place.path, ends_with(place.path, "/") ? "" : "/");
    size_t length = path.length;
    for (int i = 0; i < count; i++) {
        text_add(&path, entries[i]->d_name);
        visit_entry(walk, directory, entries[i],
                    (struct walk_entry){path.data, place.environment, .installed = place.installed});
        path.length = length;
        free(entries[i]);
    }
    text_free(&path);
    free(entries);
}

/* Returns whether the directory is still to be listed. An environment below an argument is one of its own. */
static bool enter_directory(struct walk *walk, struct walk_entry *place, const struct stat *status)
{
    if (!directory_is_environment(place->path))
        return is_first_visit(walk, *place, status);
    bool first =
        place->named ? is_first_visit(walk, *place, status) : inode_set_add(&walk->arena, &walk->visited, status);
    if (first && !place->named && place->environment)
        place->environment = add_environment(walk, place->path);
    if (first && place->environment && !strings_contain(&walk->reading->inputs->environments, place->environment->name))
        strings_add(walk->reading->arena, &walk->reading->inputs->environments, place->environment->name);
    place->installed = true;
    return first;
}

static void visit_directory(struct walk *walk, struct walk_entry place)
{
    int directory = open(place.path, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    struct stat status;
    if (directory < 0 || fstat(directory, &status) != 0)
        reading_add_errno(walk->reading, place.path, "cannot open it");
    else if (enter_directory(walk, &place, &status) && !is_virtual_file_system(directory))
        list_directory(walk, directory, place);
    if (directory >= 0)
        close(directory);
}

/* A dangling link is skipped without an error. */
static void visit_link(struct walk *walk, struct walk_entry place)
{
    struct stat status;
    if (stat(place.path, &status) != 0) {
        if (errno != ENOENT && errno != ELOOP && errno != ENOTDIR)
            reading_add_errno(walk->reading, place.path, "cannot follow it");
    } else if (S_ISDIR(status.st_mode)) {
        visit_directory(walk, place);
    } else if (S_ISREG(status.st_mode) && status.st_size > 0) {
        visit_file(walk, AT_FDCWD, place.path, place);
    }
}

static void visit_queued(struct walk *walk)
{
    struct queue *directories = &walk->directories, *links = &walk->links;
    while (directories->next < directories->count || links->next < links->count) {
        if (directories->next < directories->count)
            visit_directory(walk, directories->places[directories->next++]);
        else
            visit_link(walk, links->places[links->next++]);
    }
}

static void visit_argument(struct walk *walk, const char *path, const char *argument)
{
    struct stat status;
    bool same = walk->latest && same_string(walk->latest->name, argument);
    struct walk_entry place = {path, same ? walk->latest : add_environment(walk, argument), .named = true};
    if (strcmp(path, "-") == 0) {
        visit_pipe(walk, STDIN_FILENO, path);
    } else if (stat(path, &status) != 0) {
        reading_add_errno(walk->reading, path, "cannot open it");
    } else if (S_ISDIR(status.st_mode)) {
        place.installed = !same_string(path, argument);
        visit_directory(walk, place);
        visit_queued(walk);
    } else if (S_ISREG(status.st_mode)) {
        visit_file(walk, AT_FDCWD, path, place);
    } else {
        reading_add(walk->reading, path,
                    &(struct contents){.error = "neither a file nor a folder; give - to read standard input"});
    }
}

static void visit_import(struct walk *walk, const char *path, bool installed)
{
    if (path && !reading_ignores(walk->reading, path))
        visit_link(walk, (struct walk_entry){.path = path, .installed = installed});
    visit_queued(walk);
}

/* A directory without installed packages may be a whole project, with data and unused builds. So only its packages and
 * extension modules are read. */
static void visit_python_path_entry(struct walk *walk, const char *entry)
{
    struct arena *arena = &walk->arena;
    struct stat status;
    if (!entry || stat(entry, &status) != 0)
        return;
    walk->reading->argument = entry;
    struct strings names = directory_list(arena, entry, "", "");
    if (!names.count || directory_list(arena, entry, "", ".dist-info").count)
        visit_import(walk, entry, S_ISDIR(status.st_mode));
    if (!inode_set_add(arena, &walk->visited, &status))
        return;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i], *path = path_in(arena, entry, name);
        if (name[0] != '.' && (ends_with(name, ".so") || path_exists(path_in(arena, path, "__init__.py"))))
            visit_import(walk, path, true);
        else if (!strpbrk(name, ".-") && !same_string(name, "__pycache__"))
            enqueue(walk, &walk->namespaces, (struct walk_entry){.path = path});
    }
}

static void visit_python_path(struct walk *walk)
{
    struct reading *reading = walk->reading;
    /* Python takes an empty entry for the current directory. */
    for (char *rest = arena_strdup(&walk->arena, reading->request->python_path), *entry; (entry = strsep(&rest, ":"));)
        visit_python_path_entry(walk, real_path(reading->arena, *entry ? entry : "."));
    reading->argument = NULL;
    for (size_t i = 0; i < walk->namespaces.count; i++) {
        const char *path = walk->namespaces.places[i].path;
        struct stat status;
        if (stat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
            !path_is_ignored(&reading->request->ignore, path, NULL) &&
            inode_set_add(&walk->arena, &walk->visited, &status))
            reading_add(reading, path,
                        &(struct contents){
                            .unread = "it is under PYTHONPATH, but has no __init__.py; name it to check its code"});
    }
}

void walk_paths(struct reading *reading)
{
    struct walk walk = {.reading = reading};
    const struct strings *arguments = &reading->request->arguments;
    for (size_t i = 0; i < reading->request->paths.count; i++) {
        const char *path = reading->argument = reading->request->paths.items[i];
        if (!reading_ignores(reading, path))
            visit_argument(&walk, path, i < arguments->count ? arguments->items[i] : path);
    }
    visit_python_path(&walk);
    outside_report(&walk.arena, &walk.outside, &walk.visited, reading);
    inode_set_clear(&walk.visited);
    inode_set_clear(&walk.in_directory);
    for (; walk.latest; walk.latest = walk.latest->previous)
        inode_set_clear(&walk.latest->visited);
    arena_free(&walk.arena);
}
