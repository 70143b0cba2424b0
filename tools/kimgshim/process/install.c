#include "kimgshim/process/install.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __aarch64__
#define MULTIARCH "aarch64-linux-gnu"
#else
#define MULTIARCH "x86_64-linux-gnu"
#endif

/* Where the libraries may be, relative to the command's directory. A build has them beside the command, and an install
 * under its prefix. A wheel uses libexec, because `pip install --target` drops lib. */
static const char *const library_directories[] = {".", "../lib", "../lib64", ("../lib/" MULTIARCH), "../libexec"};

static const char *library_near(struct arena *arena, const char *directory, const char *file_name)
{
    const char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(library_directories) && !found; i++) {
        found = real_path(arena, arena_printf(arena, "%s/%s/%s", directory, library_directories[i], file_name));
        if (!found)
            found = real_path(arena,
                              arena_printf(arena, "%s/%s/kimgshim/%s", directory, library_directories[i], file_name));
    }
    return found;
}

const char *find_own_command(struct arena *arena)
{
    /* In a container without /proc, the path that was given to exec is used instead. */
    const char *command = real_path(arena, "/proc/self/exe");
    if (!command && !(command = real_path(arena, (const char *)getauxval(AT_EXECFN))))
        fail("cannot find its libraries, because this command cannot find itself: %s", strerror(errno));
    return command;
}

const char *find_own_library(struct arena *arena, const char *file_name)
{
    const char *directory = or_exit(parent_of(arena, find_own_command(arena)));
    const char *found = library_near(arena, directory, file_name);
    /* uv can install each file as a link into its cache, where the files lie apart. */
    const char *link = found ? NULL : parent_of(arena, clean_path(arena, (const char *)getauxval(AT_EXECFN)));
    if (link)
        found = library_near(arena, link, file_name);
    if (!found)
        fail("cannot find %s in %s or the lib folder beside it; copy or mount the whole install folder", file_name,
             *directory ? directory : "/");
    return found;
}

const char *cache_directory(struct arena *arena, const char *name)
{
    const char *cache = getenv_nonempty("XDG_CACHE_HOME"), *home = getenv_nonempty("HOME");
    if (cache && cache[0] == '/')
        return arena_printf(arena, "%s/kimgshim/%s", cache, name);
    if (!home) {
        const struct passwd *user = getpwuid(geteuid());
        home = user ? user->pw_dir : NULL;
    }
    return home && home[0] == '/' ? arena_printf(arena, "%s/.cache/kimgshim/%s", home, name) : NULL;
}

enum {
    HIGH_DESCRIPTOR = 700 /* above those that shell scripts pick, and below the usual limit of 1024 */
};

static bool loader_can_take(const char *path)
{
    return !strpbrk(path, " :;$");
}

/* Links are made only in private directories, because whoever can replace one can run code in the user's programs. */
static bool is_private(const char *directory)
{
    struct stat status;
    return stat(directory, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* The link points to the file's directory, so that the file keeps its name. */
static const char *alias_in(struct arena *arena, const char *links, const char *path)
{
    if (!links || !loader_can_take(links) || !make_directories(links, 0755) || !is_private(links) ||
        !is_private(or_exit(parent_of(arena, links))))
        return NULL;
    const char *directory = or_exit(parent_of(arena, path)),
               *link = arena_printf(arena, "%s/%016" PRIx64, links, fnv1a(FNV1A_START, directory, strlen(directory)));
    if (symlink(directory, link) != 0 && errno != EEXIST)
        return NULL;
    const char *alias = arena_printf(arena, "%s/%s", link, file_name_of(path)), *target = real_path(arena, alias);
    return target && same_string(target, real_path(arena, path)) ? alias : NULL;
}

const char *lasting_alias(struct arena *arena, const char *path)
{
    if (loader_can_take(path))
        return path;
    const char *alias = alias_in(arena, cache_directory(arena, "links"), path),
               *runtime = getenv_nonempty("XDG_RUNTIME_DIR");
    if (!alias && runtime && runtime[0] == '/')
        alias = alias_in(arena, arena_printf(arena, "%s/kimgshim/links", runtime), path);
    return alias;
}

/* The path has our pid and not "self", because children often close the descriptors that they inherit. */
static const char *alias_by_descriptor(struct arena *arena, const char *path)
{
    const char *process = real_path(arena, "/proc/self");
    int opened = process ? open(or_exit(parent_of(arena, path)), O_PATH | O_DIRECTORY) : -1;
    if (opened < 0)
        return NULL;
    int kept = fcntl(opened, F_DUPFD, HIGH_DESCRIPTOR);
    if (kept < 0)
        kept = fcntl(opened, F_DUPFD, STDERR_FILENO + 1);
    close(opened);
    const char *alias = arena_printf(arena, "%s/fd/%d/%s", process, kept, file_name_of(path));
    return access(alias, F_OK) == 0 ? alias : NULL;
}

const char *loader_alias(struct arena *arena, const char *path)
{
    const char *alias = lasting_alias(arena, path);
    if (!alias)
        alias = alias_by_descriptor(arena, path);
    if (!alias)
        fail("the loader cannot take the path %s, and there is no /proc or writable cache folder to give it "
             "another; use a folder whose path has no space, colon, semicolon or $",
             path);
    return alias;
}
