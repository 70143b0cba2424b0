#include "kimgshim/simulate/choose_driver.h"

#include "base/files.h"
#include "base/util.h"
#include "catalog/drivers.h"
#include "catalog/libraries.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/install.h"
#include "kimgshim/simulate/like.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#define PTX_COMPILER PTX_COMPILER_NAME ".so.1"

struct local_driver {
    const char *path;    /* NULL if the loader finds none */
    const char *version; /* NULL unless the file's name gives it, which the simulator needs */
    unsigned branch;
};

/* Asks the loader itself, so that the answer is the one that the command will get. Loading touches no device. */
static struct local_driver find_local_driver(struct arena *arena)
{
    struct local_driver local = {0};
    void *handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return local;
    struct link_map *map;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0)
        local.path = real_path(arena, map->l_name);
    dlclose(handle);
    if (local.path && starts_with(file_name_of(local.path), "libcuda.so.")) {
        const char *version = file_name_of(local.path) + strlen("libcuda.so.");
        struct driver_release release;
        if (strchr(version, '.') && driver_parse(version, &release))
            local = (struct local_driver){local.path, version, release.branch};
    }
    return local;
}

/* Lower is better. A newer driver runs whatever the wanted one could, so it comes before an older one. */
static unsigned distance(const struct plan *plan, const struct release *release, unsigned branch,
                         const struct report *like)
{
    enum {
        OLDER = 1000,
        OTHER_VERDICT = 10000
    };
    if (release->branch == branch)
        return 0;
    return (release->branch > branch ? release->branch - branch : OLDER + branch - release->branch) +
           (like && first_changed_verdict(plan, release, like) ? OTHER_VERDICT : 0);
}

/* With no branch wanted: the local driver, or else the newest. */
static const struct release *best_release(const struct plan *plan, const struct local_driver *local, unsigned branch,
                                          const struct report *like)
{
    size_t count;
    const struct release *releases = simulated_releases(&count), *best = NULL;
    unsigned least = UINT_MAX;
    for (const struct release *release = releases; release < releases + count; release++) {
        bool is_local = release->branch == local->branch;
        unsigned cost = branch ? distance(plan, release, branch, like) : !is_local;
        if ((is_local || release->download) && plan_suits(plan, release) && cost < least) {
            least = cost;
            best = release;
        }
    }
    return best;
}

static void complain_of_no_driver(struct arena *arena, const struct plan *plan)
{
    size_t count;
    const struct release *releases = simulated_releases(&count), *release = releases;
    while (release < releases + count && !plan_suits(plan, release))
        release++;
    if (release == releases + count)
        complain("no driver that the simulator supports can drive these together: %s", plan_gpu_names(arena, plan));
    else
        complain(
            "simulating %s needs driver %u, which conda-forge does not have; put the folder of its libcuda.so.1 in "
            "LD_LIBRARY_PATH",
            plan_gpu_names(arena, plan), release->branch);
}

/* "575.57" and "12.9" are both met by 575.57.08; "575.51.03" is not. */
static bool meets(const struct plan *plan, const char *wanted, const struct driver_release *named)
{
    bool is_cuda_version = strtoul(wanted, NULL, 10) != named->branch;
    return is_cuda_version ? named->cuda == release_cuda(plan->release) : starts_with(plan->driver_version, wanted);
}

bool choose_driver(struct arena *arena, struct plan *plan, const char *wanted, const struct report *like)
{
    struct driver_release named = {0};
    if (wanted && !driver_parse(wanted, &named)) {
        complain_of_usage("simulate", "--driver takes a version such as 575, 575.57.08 or 12.9, not '%s'", wanted);
        return false;
    }
    unsigned branch = like ? reported_branch(like) : 0;
    const char *version = like ? like->driver.version : NULL;
    if (wanted) {
        branch = named.branch ? named.branch : driver_newest()->branch;
        version = wanted;
    }
    struct local_driver local = find_local_driver(arena);
    const struct release *release = best_release(plan, &local, branch, wanted ? NULL : like);
    if (!release) {
        complain_of_no_driver(arena, plan);
        return false;
    }
    bool download_is_closer =
        version && same_string(version, release->download) && !same_string(version, local.version);
    plan->release = release;
    plan->driver_is_local = release->branch == local.branch && !download_is_closer;
    plan->driver_version = joined(arena, "%s", plan->driver_is_local ? local.version : release->download);
    if (!branch && local.path && !plan->driver_is_local)
        complain("note: the simulator does not support %s with these GPUs, so it takes another driver", local.path);
    if (wanted && !meets(plan, wanted, &named))
        complain("warning: the simulator has no driver %s for these GPUs; %s stands in, and may load other code",
                 wanted, plan->driver_version);
    return true;
}

static bool search_first(struct arena *arena, const char *library)
{
    const char *alias = loader_alias(arena, library);
    if (alias)
        prepend_to_variable(arena, "LD_LIBRARY_PATH", or_exit(parent_of(arena, alias)));
    return alias;
}

bool provide_driver(struct arena *arena, const struct plan *plan)
{
    if (plan->driver_is_local)
        return true;
    const char *library = download_driver(arena, plan->driver_version);
    return library && search_first(arena, library);
}

bool has_ptx_compiler(const struct plan *plan)
{
    if (!plan->driver_is_local)
        return true;
    void *handle = dlopen(PTX_COMPILER, RTLD_LAZY | RTLD_LOCAL);
    if (handle)
        dlclose(handle);
    return handle;
}

/* The loader gives up at an empty file of the right name, so this hides every copy further along its path. */
bool hide_ptx_compiler(struct arena *arena)
{
    const char *folder = cache_folder(arena, "no-ptx-compiler");
    const char *stand_in = folder ? joined(arena, "%s/" PTX_COMPILER, folder) : NULL;
    int fd = folder && make_folders(folder, 0755) ? open(stand_in, O_RDONLY | O_CREAT | O_CLOEXEC, 0644) : -1;
    if (fd < 0) {
        complain("the report's driver had no PTX compiler, and hiding ours needs a writable cache folder: %s",
                 folder ? joined(arena, "%s: %s", folder, strerror(errno)) : "set XDG_CACHE_HOME");
        return false;
    }
    close(fd);
    return search_first(arena, stand_in);
}
