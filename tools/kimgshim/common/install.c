#include "kimgshim/common/install.h"

#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __aarch64__
#define MULTIARCH "aarch64-linux-gnu"
#else
#define MULTIARCH "x86_64-linux-gnu"
#endif

/* From the command's folder: a build has the libraries beside it, and an install has them under its prefix.
 * A wheel uses libexec, because `pip install --target` drops lib. */
static const char *const library_folders[] = {".", "../lib", "../lib64", ("../lib/" MULTIARCH), "../libexec"};

const char *real_path(struct arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    return path && realpath(path, resolved) ? joined(arena, "%s", resolved) : NULL;
}

const char *folder_of(struct arena *arena, const char *path)
{
    int length = (int)(file_name_of(path) - path);
    return joined(arena, "%.*s", length > 1 ? length - 1 : length, path);
}

static const char *library_near(struct arena *arena, const char *folder, const char *file_name)
{
    const char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(library_folders) && !found; i++) {
        found = real_path(arena, joined(arena, "%s/%s/%s", folder, library_folders[i], file_name));
        if (!found)
            found = real_path(arena, joined(arena, "%s/%s/kimgshim/%s", folder, library_folders[i], file_name));
    }
    return found;
}

const char *find_own_library(struct arena *arena, const char *file_name)
{
    /* The path given to exec serves in a container without /proc. */
    const char *command = real_path(arena, "/proc/self/exe");
    if (!command)
        command = real_path(arena, (const char *)getauxval(AT_EXECFN));
    if (!command) {
        complain("cannot find %s, because this command cannot find itself: %s", file_name, strerror(errno));
        return NULL;
    }
    const char *folder = folder_of(arena, command), *found = library_near(arena, folder, file_name);
    if (!found)
        complain("cannot find %s in %s or the lib folder beside it; copy or mount the whole install folder", file_name,
                 folder);
    return found;
}

const char *cache_folder(struct arena *arena, const char *name)
{
    const char *cache = variable("XDG_CACHE_HOME"), *home = variable("HOME");
    if (cache && cache[0] == '/')
        return joined(arena, "%s/kimgshim/%s", cache, name);
    if (!home) {
        const struct passwd *user = getpwuid(geteuid());
        home = user ? user->pw_dir : NULL;
    }
    return home && home[0] == '/' ? joined(arena, "%s/.cache/kimgshim/%s", home, name) : NULL;
}

bool make_folders(struct arena *arena, const char *path)
{
    char *partial = joined(arena, "%s/", path);
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(partial, F_OK) != 0 && mkdir(partial, 0755) != 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    return true;
}
