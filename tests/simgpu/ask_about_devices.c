/* Asks about a path in each way that libc offers, and prints the ways that find a GPU's device node.
 * usage: ask_about_devices DIRECTORY NAME */
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    NVIDIA_MAJOR = 195
};

static const char *name;
static struct stat status;

static void print_answer(const char *way, bool found)
{
    printf("%s %s\n", way, found ? "yes" : "no");
}

static bool is_device(int result)
{
    return result == 0 && S_ISCHR(status.st_mode) && major(status.st_rdev) == NVIDIA_MAJOR;
}

static bool opened_device(int fd)
{
    return fd >= 0 && is_device(fstat(fd, &status)) && is_device(fstatat(fd, "", &status, AT_EMPTY_PATH)) &&
           close(fd) == 0;
}

static int has_name(const struct dirent *entry)
{
    return strcmp(entry->d_name, name) == 0 && entry->d_type == DT_CHR;
}

static bool lists_once(DIR *stream)
{
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(stream));)
        count += has_name(entry);
    return count == 1 && !readdir(stream);
}

static void ask_by_listing(const char *directory)
{
    DIR *stream = opendir(directory);
    print_answer("readdir", lists_once(stream));
    rewinddir(stream);
    print_answer("rewinddir", lists_once(stream));
    print_answer("fdopendir", lists_once(fdopendir(open(directory, O_RDONLY))));
    struct dirent **entries;
    print_answer("scandir", scandir(directory, &entries, has_name, alphasort) == 1);
    char pattern[PATH_MAX];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/[n]%s", directory, name + 1);
    print_answer("glob", glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == 1);
}

int main(int argc, char **argv)
{
    char path[PATH_MAX], resolved[PATH_MAX];
    name = argv[2];
    snprintf(path, sizeof path, "%s/%s", argv[1], name);
    /* The flags are not constant, so that a fortified build calls __open_2. */
    int directory = open(argv[1], O_RDONLY), flags = argc == 3 ? O_RDWR : O_RDONLY;
    struct statx extended;
    print_answer("stat", is_device(stat(path, &status)));
    print_answer("lstat", is_device(lstat(path, &status)));
    print_answer("fstatat", is_device(fstatat(directory, name, &status, 0)));
    print_answer("statx", statx(directory, name, 0, STATX_BASIC_STATS, &extended) == 0 && S_ISCHR(extended.stx_mode) &&
                              extended.stx_rdev_major == NVIDIA_MAJOR);
    print_answer("access", access(path, R_OK | W_OK) == 0);
    print_answer("euidaccess", euidaccess(path, R_OK) == 0);
    print_answer("faccessat", faccessat(directory, name, R_OK, AT_EACCESS) == 0);
    print_answer("realpath", realpath(path, resolved) && strcmp(resolved + strlen("/dev/"), name) == 0);
    print_answer("open", opened_device(open(path, flags)));
    print_answer("openat", opened_device(openat(directory, name, flags)));
    FILE *stream = fopen(path, "r");
    print_answer("fopen", stream && is_device(fstat(fileno(stream), &status)) && fclose(stream) == 0);

    /* This file gets the number of the closed stream's descriptor. */
    bool stale = is_device(fstat(open(argv[0], O_RDONLY), &status));
    ask_by_listing(argv[1]);
    return stale;
}
