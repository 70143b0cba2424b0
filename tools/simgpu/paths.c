/* What the kernel driver adds to the file system: device nodes, and files in /proc and /sys. */
#include "simgpu.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define GPUS_DIRECTORY "/proc/driver/nvidia/gpus"

enum {
    NVIDIA_MAJOR = 195,
    CONTROL_MINOR = 255,
    UVM_MAJOR = 510,
    LONGEST_PATH = 1024, /* less than PATH_MAX, because the caller's stack may be small */
};

/* A path with one of these beginnings never reaches the real file system. So
 * nothing is created under /dev, and no module loader is found or run. */
static const char *const our_prefixes[] = {
    "/dev/nvidia",         "/dev/char/195:",     "/dev/char/510:",
    "/proc/driver/nvidia", "/sys/module/nvidia", "/usr/bin/nvidia-modprobe",
};

static const struct {
    const char *path, *text;
} texts[] = {
    {"/proc/modules", "nvidia_uvm 4096 0 - Live 0x0\nnvidia 4096 1 nvidia_uvm, Live 0x0\n"},
    {"/proc/devices", "Character devices:\n195 nvidia\n195 nvidiactl\n510 nvidia-uvm\n\nBlock devices:\n"},
    {"/proc/driver/nvidia/params", "ModifyDeviceFiles: 0\nDeviceFileUID: 0\nDeviceFileGID: 0\nDeviceFileMode: 438\n"},
    {"/sys/module/nvidia/initstate", "live\n"},
    {"/sys/module/nvidia_uvm/initstate", "live\n"},
};

bool device_at(u32 position, struct device_node *device)
{
    static const struct {
        const char *name;
        enum node node;
        u32 major, minor;
    } shared[] = {
        {"nvidiactl", NODE_CONTROL, NVIDIA_MAJOR, CONTROL_MINOR},
        {"nvidia-uvm", NODE_UVM, UVM_MAJOR, 0},
        {"nvidia-uvm-tools", NODE_UVM, UVM_MAJOR, 1},
    };
    start();
    if (position < gpu_count) {
        *device = (struct device_node){.node = NODE_GPU, .number = makedev(NVIDIA_MAJOR, position)};
        snprintf(device->name, sizeof device->name, "nvidia%u", position);
        return true;
    }
    position -= gpu_count;
    if (position >= COUNT(shared))
        return false;
    *device = (struct device_node){shared[position].node, makedev(shared[position].major, shared[position].minor), ""};
    snprintf(device->name, sizeof device->name, "%s", shared[position].name);
    return true;
}

static bool starts_with(const char *string, const char *prefix)
{
    return !strncmp(string, prefix, strlen(prefix));
}

const char *gpu_directory_at(u32 position)
{
    start();
    return position < gpu_count ? gpus[position].location : NULL;
}

/* `rest` follows GPUS_DIRECTORY in a path. */
static struct path classify_under_gpus(const char *rest)
{
    for (u32 i = 0; *rest == '/' && gpu_directory_at(i); i++) {
        const char *file = starts_with(rest + 1, gpus[i].location) ? rest + 1 + strlen(gpus[i].location) : "?";
        if (!*file)
            return (struct path){.kind = PATH_DIRECTORY};
        if (!strcmp(file, "/information"))
            return (struct path){.kind = PATH_TEXT, .text = gpus[i].information};
    }
    return (struct path){.kind = *rest ? PATH_ABSENT : PATH_DIRECTORY, .lists_gpus = !*rest};
}

static struct path classify(const char *name)
{
    if (starts_with(name, GPUS_DIRECTORY))
        return classify_under_gpus(name + strlen(GPUS_DIRECTORY));
    struct path path = {.kind = PATH_FOREIGN};
    for (size_t i = 0; i < COUNT(our_prefixes); i++)
        if (starts_with(name, our_prefixes[i]))
            path.kind = PATH_ABSENT;
    for (size_t i = 0; i < COUNT(texts); i++) {
        if (!strcmp(name, texts[i].path))
            return (struct path){.kind = PATH_TEXT, .text = texts[i].text};
        if (path.kind == PATH_ABSENT && starts_with(texts[i].path, name) && texts[i].path[strlen(name)] == '/')
            return (struct path){.kind = PATH_DIRECTORY};
    }
    if (path.kind == PATH_ABSENT && starts_with(name, "/dev/"))
        for (u32 i = 0; device_at(i, &path.device); i++)
            if (!strcmp(name + strlen("/dev/"), path.device.name))
                return (struct path){.kind = PATH_DEVICE, .device = path.device};
    return (struct path){.kind = path.kind};
}

/* Writes the path of a directory descriptor, or of the current directory, and returns its length; or -1. */
static long directory_path(int directory, char out[LONGEST_PATH])
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", directory);
    int saved = errno;
    long length = syscall(SYS_readlinkat, AT_FDCWD, directory == AT_FDCWD ? "/proc/self/cwd" : link, out, LONGEST_PATH);
    errno = saved;
    return length == 1 ? 0 : length; /* the root's slash comes with the first name */
}

/* Makes the path absolute, and removes ".", ".." and repeated slashes. Links are not followed. */
static bool normalise(int directory, const char *name, char out[LONGEST_PATH])
{
    long length = name[0] == '/' ? 0 : directory_path(directory, out);
    for (long part; length >= 0 && *(name += strspn(name, "/")); name += part) {
        part = (long)strcspn(name, "/");
        if (part == 2 && starts_with(name, "..")) {
            const char *slash = memrchr(out, '/', length);
            length = slash ? slash - out : 0;
        } else if (part != 1 || name[0] != '.') {
            if (length + 1 + part >= LONGEST_PATH)
                return false;
            out[length] = '/';
            memcpy(out + length + 1, name, part);
            length += 1 + part;
        }
    }
    if (length < 0 || length >= LONGEST_PATH)
        return false;
    out[length] = '\0';
    return true;
}

__attribute__((noinline)) static struct path find_normalised(int directory, const char *name)
{
    char absolute[LONGEST_PATH];
    return normalise(directory, name, absolute) ? classify(absolute) : (struct path){.kind = PATH_FOREIGN};
}

struct path path_find(int directory, const char *name)
{
    if (!name)
        return (struct path){.kind = PATH_FOREIGN};
    /* Only these paths are normalised, so that all others cost no system call. */
    return strstr(name, "nvidia") ? find_normalised(directory, name) : classify(name);
}

const char *path_stand_in(const struct path *path, const char *name)
{
    static const char *const stand_ins[] = {
        [PATH_ABSENT] = "/proc/self/absent",
        [PATH_DEVICE] = "/dev/null",
        [PATH_TEXT] = "/proc/self/stat",
        [PATH_DIRECTORY] = "/proc/self/.",
    };
    return path->kind == PATH_FOREIGN ? name : stand_ins[path->kind];
}

const char *stand_in(int directory, const char *name)
{
    struct path path = path_find(directory, name);
    return path_stand_in(&path, name);
}
