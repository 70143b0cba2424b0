#include "kimgshim/common/alias.h"

#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/install.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HIGH_DESCRIPTOR = 700 /* clear of those that shell scripts pick, and below the usual limit of 1024 */
};

static bool loader_can_take(const char *path)
{
    return !strpbrk(path, " :;$");
}

/* FNV-1a. */
static uint64_t hash_of(const char *string)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *string; string++)
        hash = (hash ^ (unsigned char)*string) * 0x100000001b3;
    return hash;
}

/* Whoever can replace the link can run code in the user's programs. */
static bool is_private(const char *folder)
{
    struct stat status;
    return stat(folder, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* The link stands for the file's folder, so that the file keeps its name. */
static const char *alias_in(struct arena *arena, const char *links, const char *path)
{
    if (!links || !loader_can_take(links) || !make_folders(arena, links) || !is_private(links) ||
        !is_private(folder_of(arena, links)))
        return NULL;
    const char *folder = folder_of(arena, path), *link = joined(arena, "%s/%016" PRIx64, links, hash_of(folder));
    if (symlink(folder, link) != 0 && errno != EEXIST)
        return NULL;
    const char *alias = joined(arena, "%s/%s", link, file_name_of(path)), *target = real_path(arena, alias);
    return target && same_string(target, real_path(arena, path)) ? alias : NULL;
}

const char *lasting_alias(struct arena *arena, const char *path)
{
    if (loader_can_take(path))
        return path;
    const char *alias = alias_in(arena, cache_folder(arena, "links"), path), *runtime = variable("XDG_RUNTIME_DIR");
    if (!alias && runtime && runtime[0] == '/')
        alias = alias_in(arena, joined(arena, "%s/kimgshim/links", runtime), path);
    return alias;
}

/* Names our pid and not "self", since children often close the descriptors that they inherit. */
static const char *alias_by_descriptor(struct arena *arena, const char *path)
{
    const char *process = real_path(arena, "/proc/self");
    int opened = process ? open(folder_of(arena, path), O_PATH | O_DIRECTORY) : -1;
    if (opened < 0)
        return NULL;
    int kept = fcntl(opened, F_DUPFD, HIGH_DESCRIPTOR);
    if (kept < 0)
        kept = fcntl(opened, F_DUPFD, STDERR_FILENO + 1);
    close(opened);
    const char *alias = joined(arena, "%s/fd/%d/%s", process, kept, file_name_of(path));
    return access(alias, F_OK) == 0 ? alias : NULL;
}

const char *loader_alias(struct arena *arena, const char *path)
{
    const char *alias = lasting_alias(arena, path);
    if (!alias)
        alias = alias_by_descriptor(arena, path);
    if (!alias)
        complain("the loader cannot take the path %s, and there is no /proc or writable cache folder to give it "
                 "another; use a folder whose path has no space, colon, semicolon or $",
                 path);
    return alias;
}
