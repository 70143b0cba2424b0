/* The wrappers that list a directory. In /dev, the simulated device nodes replace the machine's own. */
#include "wrap.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_dev(int directory, const char *name)
{
    struct stat status, dev;
    int saved = errno;
    bool same = syscall(SYS_newfstatat, directory, name, &status, AT_EMPTY_PATH) == 0 &&
                syscall(SYS_newfstatat, AT_FDCWD, "/dev", &dev, 0) == 0 && status.st_dev == dev.st_dev &&
                status.st_ino == dev.st_ino;
    errno = saved;
    return same;
}

/* The stream that stands for the directory of GPUs, by its descriptor. */
static struct {
    DIR *stream;
    u32 position;
} gpu_listings[MAX_FDS];

static struct dirent *read_gpu_entry(u32 *position)
{
    static struct dirent entries[MAX_GPUS];
    const char *name = gpu_directory_at(*position);
    if (!name)
        return NULL;
    struct dirent *entry = &entries[(*position)++];
    entry->d_ino = *position;
    entry->d_reclen = sizeof *entry;
    entry->d_type = DT_DIR;
    memcpy(entry->d_name, name, strlen(name) + 1);
    return entry;
}

/* The simulated entries follow the real ones. Each real entry restarts their count, and every directory has one, so
 * opening, rewinding and closing need no wrapper. */
static struct dirent *read_entry(DIR *stream, struct dirent *(*read_real)(DIR *))
{
    static u8 listed[MAX_FDS];
    static struct dirent entries[MAX_DEVICE_NODES];
    int fd = dirfd(stream);
    if (fd >= 0 && fd < MAX_FDS && gpu_listings[fd].stream == stream)
        return read_gpu_entry(&gpu_listings[fd].position);
    struct dirent *entry;
    do
        entry = read_real(stream);
    while (entry && !strncmp(entry->d_name, "nvidia", strlen("nvidia")) && is_dev(dirfd(stream), ""));
    if (fd < 0 || fd >= MAX_FDS)
        return entry;
    if (entry)
        listed[fd] = 0;
    struct device_node device;
    if (entry || !is_dev(fd, "") || !device_at(listed[fd], &device))
        return entry;
    /* Each position has its own entry, so threads that share one write the same bytes. */
    entry = &entries[listed[fd]++];
    entry->d_ino = device.number;
    entry->d_reclen = sizeof *entry;
    entry->d_type = DT_CHR;
    memcpy(entry->d_name, device.name, sizeof device.name);
    return entry;
}

typedef int (*entry_filter)(const struct dirent *);
typedef int (*entry_order)(const struct dirent **, const struct dirent **);

static void add_copy(struct dirent ***list, int *count, const struct dirent *entry)
{
    *list = realloc(*list, (*count + 1) * sizeof(struct dirent *));
    if (!*list)
        die("out of memory");
    size_t used = offsetof(struct dirent, d_name) + strlen(entry->d_name) + 1;
    (*list)[(*count)++] = memcpy(must_alloc(sizeof *entry), entry, used);
}

static int scan_dev(struct dirent ***list, entry_filter keep, entry_order order)
{
    DIR *stream = opendir("/dev");
    if (!stream)
        return -1;
    int count = 0;
    *list = NULL;
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (!keep || keep(entry))
            add_copy(list, &count, entry);
    closedir(stream);
    if (order && count)
        qsort(*list, count, sizeof(struct dirent *), (int (*)(const void *, const void *))order);
    return count;
}

/* glibc exports no stat before 2.33, so these two make the system call. */
static int stat_for_glob(const char *name, struct stat *status)
{
    return (int)syscall(SYS_newfstatat, AT_FDCWD, stand_in(AT_FDCWD, name), status, 0);
}

static int lstat_for_glob(const char *name, struct stat *status)
{
    return (int)syscall(SYS_newfstatat, AT_FDCWD, stand_in(AT_FDCWD, name), status, AT_SYMLINK_NOFOLLOW);
}

/* Makes glob list directories through the wrappers, and returns its new flags. */
static int glob_through_wrappers(const char *pattern, int flags, glob_t *found)
{
    if ((flags & GLOB_ALTDIRFUNC) || !(strstr(pattern, "dev/") || strstr(pattern, "nvidia")))
        return flags;
    found->gl_opendir = (void *(*)(const char *))opendir;
    found->gl_readdir = (struct dirent * (*)(void *)) readdir;
    found->gl_closedir = (void (*)(void *))(void (*)(void))closedir;
    found->gl_stat = stat_for_glob;
    found->gl_lstat = lstat_for_glob;
    return flags | GLOB_ALTDIRFUNC;
}

/* scandir and glob need wrappers of their own, because glibc's do not call the exported readdir. */
#define WRAP_LISTING(suffix)                                                                                   \
    WRAP(struct dirent *, readdir##suffix, DIR *stream)                                                        \
    {                                                                                                          \
        return read_entry(stream, NEXT(readdir##suffix));                                                      \
    }                                                                                                          \
    WRAP(int, scandir##suffix, const char *name, struct dirent ***list, entry_filter keep, entry_order order)  \
    {                                                                                                          \
        return *name && is_dev(AT_FDCWD, name) ? scan_dev(list, keep, order)                                   \
                                               : NEXT(scandir##suffix)(name, list, keep, order);               \
    }                                                                                                          \
    WRAP(int, glob##suffix, const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found) \
    {                                                                                                          \
        return NEXT(glob##suffix)(pattern, glob_through_wrappers(pattern, flags, found), on_error, found);     \
    }

WRAP_LISTING()
WRAP_LISTING(64)

/* Of the simulated directories, only that of the GPUs can be listed. Without this wrapper, those of the machine's own
 * driver would be. */
WRAP(DIR *, opendir, const char *name)
{
    struct path path = path_find(AT_FDCWD, name);
    if (path.kind == PATH_DIRECTORY && !path.lists_gpus) {
        errno = EACCES;
        return NULL;
    }
    DIR *stream = NEXT(opendir)(path_stand_in(&path, name));
    if (stream && path.lists_gpus && dirfd(stream) < MAX_FDS) {
        gpu_listings[dirfd(stream)].stream = stream;
        gpu_listings[dirfd(stream)].position = 0;
    }
    return stream;
}

WRAP(int, closedir, DIR *stream)
{
    int fd = stream ? dirfd(stream) : -1;
    if (fd >= 0 && fd < MAX_FDS && gpu_listings[fd].stream)
        gpu_listings[fd].stream = NULL;
    return NEXT(closedir)(stream);
}
