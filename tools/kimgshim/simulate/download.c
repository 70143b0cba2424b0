/* Downloads NVIDIA's user-space driver from conda-forge, through the user's conda client. */
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/process/capture.h"
#include "kimgshim/process/install.h"
#include "kimgshim/process/program.h"
#include "kimgshim/process/remove_tree.h"
#include "kimgshim/simulate/choose_driver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#define PACKAGE "cuda-compat-impl"
#define DIRECTORY_IN_PACKAGE "cuda-compat"

enum {
    MOST_LINES_SHOWN = 20
};

static const char *find_client(struct arena *arena)
{
    /* Where the client is a shell function, its set-up leaves the program's path in a variable. */
    const char *names[] = {"micromamba", "mamba", "conda", getenv_nonempty("MAMBA_EXE"), getenv_nonempty("CONDA_EXE")};
    const char *client = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !client; i++)
        client = names[i] ? find_program(arena, names[i]) : NULL;
    return client;
}

static bool holds_driver(struct arena *arena, const char *directory, const char *version)
{
    const char *library = real_path(arena, xasprintf(arena, "%s/libcuda.so.1", directory));
    return library && same_string(file_name_of(library), xasprintf(arena, "libcuda.so.%s", version));
}

/* The client's output is shown only if it fails. */
static bool run_client(struct arena *arena, const char *client, const char *prefix, const char *package)
{
    const char *arguments[] = {client,      "create",      "--yes",    "--quiet", "--no-deps", "--override-channels",
                               "--channel", "conda-forge", "--prefix", prefix,    package,     NULL};
    struct captured run = run_captured(arena, arguments, environ);
    if (run.error)
        print_error_line("cannot run %s: %s", client, strerror(run.error));
    if (run.error || run.status == 0)
        return !run.error;
    for (size_t i = run.lines.count > MOST_LINES_SHOWN ? run.lines.count - MOST_LINES_SHOWN : 0; i < run.lines.count;
         i++)
        print_error_line("  %s", run.lines.items[i]);
    print_error_line("%s could not download %s (%s %d)", client, package, WIFEXITED(run.status) ? "status" : "signal",
                     WIFEXITED(run.status) ? WEXITSTATUS(run.status) : WTERMSIG(run.status));
    return false;
}

static bool move_into_place(struct arena *arena, const char *downloaded, const char *directory, const char *version)
{
    if (!holds_driver(arena, downloaded, version)) {
        print_error_line("the package " PACKAGE " %s has no " DIRECTORY_IN_PACKAGE "/libcuda.so.%s", version, version);
        return false;
    }
    remove_tree(directory);
    if (rename(downloaded, directory) == 0)
        return true;
    print_error_line("cannot move the driver to %s: %s", directory, strerror(errno));
    return false;
}

static bool install(struct arena *arena, const char *client, const char *directory, const char *version)
{
    print_error_line("downloading NVIDIA's driver %s (conda-forge's " PACKAGE ") into %s", version, directory);
    print_error_line(
        "it is NVIDIA's software, and NVIDIA's End User License Agreement for CUDA applies to it, not kimgshim's "
        "licence");
    const char *prefix = xasprintf(arena, "%s.partial", directory);
    remove_tree(prefix);
    bool installed = run_client(arena, client, prefix, xasprintf(arena, PACKAGE "==%s", version)) &&
                     move_into_place(arena, xasprintf(arena, "%s/" DIRECTORY_IN_PACKAGE, prefix), directory, version);
    remove_tree(prefix);
    return installed;
}

/* The client inherits the descriptor, so if we are killed the lock holds until it has stopped writing. */
static int take_lock(struct arena *arena, const char *directory, const char *version)
{
    const char *drivers = or_exit(parent_of(arena, directory));
    int fd =
        make_directories(drivers, 0755) ? open(xasprintf(arena, "%s.lock", directory), O_RDWR | O_CREAT, 0644) : -1;
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    if (fd >= 0 && errno == EWOULDBLOCK) {
        print_error_line("waiting for another process that is downloading driver %s", version);
        if (flock(fd, LOCK_EX) == 0)
            return fd;
    }
    print_error_line("cannot keep driver %s in %s: %s; set XDG_CACHE_HOME to another folder", version, drivers,
                     strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

static bool download(struct arena *arena, const char *directory, const char *version)
{
    const char *client = find_client(arena);
    if (!client) {
        print_error_line(
            "downloading driver %s needs micromamba, mamba or conda on PATH; install one of them (Miniforge has two), "
            "or put a folder with that driver's libcuda.so.1 in LD_LIBRARY_PATH",
            version);
        return false;
    }
    int lock = take_lock(arena, directory, version);
    if (lock < 0)
        return false;
    bool present = holds_driver(arena, directory, version) || install(arena, client, directory, version);
    flock(lock, LOCK_UN);
    close(lock);
    return present;
}

const char *download_driver(struct arena *arena, const char *version)
{
    const char *drivers = cache_directory(arena, "drivers");
    if (!drivers) {
        print_error_line("there is no home folder to keep driver %s in; set XDG_CACHE_HOME", version);
        return NULL;
    }
    const char *directory = xasprintf(arena, "%s/%s", drivers, version);
    if (!holds_driver(arena, directory, version) && !download(arena, directory, version))
        return NULL;
    return xasprintf(arena, "%s/libcuda.so.1", directory);
}
