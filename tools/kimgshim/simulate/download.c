/* Downloads NVIDIA's user-space driver from conda-forge, through the user's conda client. */
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/process/child.h"
#include "kimgshim/process/install.h"
#include "kimgshim/process/program.h"
#include "kimgshim/process/scratch.h"
#include "kimgshim/simulate/choose_driver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/wait.h>

#define PACKAGE "cuda-compat-impl"
#define DIRECTORY_IN_PACKAGE "cuda-compat"

enum {
    MOST_LINES_SHOWN = 20
};

static const char *find_client(struct arena *arena)
{
    /* Where the client is a shell function, its set-up leaves the program's path in a variable. */
    const char *names[] = {"micromamba", "mamba", "conda", getenv_nonempty("MAMBA_EXE"), getenv_nonempty("CONDA_EXE")};
    return find_any_program(arena, names, COUNT_OF(names));
}

static bool holds_driver(struct arena *arena, const char *directory, const char *version)
{
    const char *library = real_path(arena, arena_printf(arena, "%s/libcuda.so.1", directory));
    return library && same_string(file_name_of(library), arena_printf(arena, "libcuda.so.%s", version));
}

/* Returns NULL, or what went wrong. The client's output is shown only if it fails. */
static const char *run_client(struct arena *arena, const char *client, const char *prefix, const char *package)
{
    struct strings command = {0};
    xstrings_add(arena, &command, client, "create", "--yes", "--quiet", "--no-deps", "--override-channels", "--channel",
                 "conda-forge", "--prefix", prefix, package, NULL);
    struct child_outcome run = child_run(arena, &command, (struct child_options){0});
    if (run.status == 0)
        return NULL;
    for (size_t i = run.lines.count > MOST_LINES_SHOWN ? run.lines.count - MOST_LINES_SHOWN : 0; i < run.lines.count;
         i++)
        print_error_line("  %s", run.lines.items[i]);
    return arena_printf(arena, "%s could not download %s (%s %d)", client, package,
                        WIFEXITED(run.status) ? "status" : "signal",
                        WIFEXITED(run.status) ? WEXITSTATUS(run.status) : WTERMSIG(run.status));
}

static void install(struct arena *arena, const char *client, const char *directory, const char *version)
{
    print_error_line("downloading NVIDIA's driver %s (conda-forge's " PACKAGE ") into %s", version, directory);
    print_error_line(
        "it is NVIDIA's software, and NVIDIA's End User License Agreement for CUDA applies to it, not kimgshim's "
        "licence");
    const char *prefix = arena_printf(arena, "%s.partial", directory);
    const char *downloaded = arena_printf(arena, "%s/" DIRECTORY_IN_PACKAGE, prefix);
    remove_tree(prefix);
    remove_tree(directory);
    const char *error = run_client(arena, client, prefix, arena_printf(arena, PACKAGE "==%s", version));
    if (!error && !holds_driver(arena, downloaded, version))
        error = arena_printf(arena, "the package " PACKAGE " %s has no " DIRECTORY_IN_PACKAGE "/libcuda.so.%s", version,
                             version);
    if (!error && rename(downloaded, directory) != 0)
        error = arena_printf(arena, "cannot move the driver to %s: %s", directory, strerror(errno));
    remove_tree(prefix);
    if (error)
        fail("%s", error);
}

/* The client inherits the descriptor, so if we are killed the lock holds until its own children have stopped writing.
 */
static int take_lock(struct arena *arena, const char *drivers, const char *version)
{
    const char *path = arena_printf(arena, "%s/%s.lock", drivers, version);
    int fd = make_directories(drivers, 0755) ? open(path, O_RDWR | O_CREAT, 0644) : -1;
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        print_error_line("waiting for another process that is downloading driver %s", version);
    if (fd < 0 || flock(fd, LOCK_EX) != 0)
        fail("cannot keep driver %s in %s: %s; set XDG_CACHE_HOME to another folder", version, drivers,
             strerror(errno));
    return fd;
}

const char *download_driver(struct arena *arena, const char *version)
{
    const char *drivers = cache_directory(arena, "drivers");
    if (!drivers)
        fail("there is no home folder to keep driver %s in; set XDG_CACHE_HOME", version);
    const char *directory = arena_printf(arena, "%s/%s", drivers, version);
    if (!holds_driver(arena, directory, version)) {
        const char *client = find_client(arena);
        if (!client)
            fail("downloading driver %s needs micromamba, mamba or conda on PATH; install one of them (Miniforge has "
                 "two), or put a folder with that driver's libcuda.so.1 in LD_LIBRARY_PATH",
                 version);
        int lock = take_lock(arena, drivers, version);
        if (!holds_driver(arena, directory, version))
            install(arena, client, directory, version);
        flock(lock, LOCK_UN);
        close(lock);
    }
    return arena_printf(arena, "%s/libcuda.so.1", directory);
}
