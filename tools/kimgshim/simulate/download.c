/* Downloads NVIDIA's user-space driver from conda-forge, through the user's conda client. */
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/install.h"
#include "kimgshim/common/program.h"
#include "kimgshim/simulate/choose_driver.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#define PACKAGE "cuda-compat-impl"
#define DIRECTORY_IN_PACKAGE "cuda-compat"

static const char *find_client(struct arena *arena)
{
    /* Where the client is a shell function, its set-up leaves the program's path in a variable. */
    const char *names[] = {"micromamba", "mamba", "conda", getenv_nonempty("MAMBA_EXE"), getenv_nonempty("CONDA_EXE")};
    const char *client = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !client; i++)
        client = names[i] ? find_program(arena, names[i]) : NULL;
    return client;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static bool holds_driver(struct arena *arena, const char *directory, const char *version)
{
    const char *library = real_path(arena, xasprintf(arena, "%s/libcuda.so.1", directory));
    return library && same_string(file_name_of(library), xasprintf(arena, "libcuda.so.%s", version));
}

/* Standard input and output belong to the user's command, so the client shows its progress on stderr. */
static int spawn_client(pid_t *child, const char *const *arguments)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (!error)
        error = posix_spawn(child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static bool run_client(const char *client, const char *prefix, const char *package)
{
    const char *arguments[] = {client,      "create",      "--yes",    "--no-deps", "--override-channels",
                               "--channel", "conda-forge", "--prefix", prefix,      package,
                               NULL};
    /* If our parent set SIGCHLD to be ignored, the client's exit status would be lost. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    pid_t child;
    int status = 0, error = spawn_client(&child, arguments);
    if (!error && waitpid(child, &status, 0) < 0)
        error = errno;
    signal(SIGCHLD, inherited);
    if (error)
        print_error_line("cannot run %s: %s", client, strerror(error));
    else if (status != 0)
        print_error_line("%s could not download %s (%s %d)", client, package, WIFEXITED(status) ? "status" : "signal",
                         WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    return !error && status == 0;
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
    bool installed = run_client(client, prefix, xasprintf(arena, PACKAGE "==%s", version)) &&
                     move_into_place(arena, xasprintf(arena, "%s/" DIRECTORY_IN_PACKAGE, prefix), directory, version);
    remove_tree(prefix);
    /* The client has just told the user to activate the prefix, which no longer exists. */
    if (installed)
        print_error_line("the driver is now in %s; there is no environment to activate", directory);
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
