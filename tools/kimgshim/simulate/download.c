/* Downloads NVIDIA's user-space driver from conda-forge, through the user's conda client or py-rattler. */
#include "advice/commands.h"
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

/* Its arguments are py-rattler's directory, the prefix and the package. rattler's threads can crash while Python shuts
 * down, so the script skips that. */
static const char rattler_script[] =
    "import asyncio, os, sys\n"
    "sys.path.insert(0, sys.argv[1])\n"
    "import rattler\n"
    "async def install(prefix, package):\n"
    "    system = rattler.VirtualPackage.detect()\n"
    "    records = await rattler.solve(['conda-forge'], [package], virtual_packages=system)\n"
    "    await rattler.install(records, prefix, show_progress=False)\n"
    "asyncio.run(install(*sys.argv[2:]))\n"
    "os._exit(0)\n";

/* pip's --target needs no virtual environment, and changes no Python. */
static _Noreturn void ask_for_rattler(struct arena *arena, const char *python, const char *directory,
                                      const char *version)
{
    struct strings probe = {0};
    struct text command = {0};
    xstrings_add(arena, &probe, python, "-I", "-c", "import pip", NULL);
    const char *sudo = geteuid() ? "sudo " : "";
    bool has_pip = python && child_run(arena, &probe, (struct child_options){0}).status == 0;
    if (!has_pip && python && find_program(arena, "uv"))
        text_add(&command, "uv pip install --python python3");
    else if (!has_pip && find_program(arena, "apt-get"))
        text_addf(&command, "%sapt-get update && %sapt-get install python3-pip && /usr/bin/python3 -m pip install",
                  sudo, sudo);
    else if (has_pip)
        text_add(&command, "python3 -m pip install");
    else
        fail("downloading driver %s needs micromamba, mamba, conda or Python's pip on PATH", version);
    add_with_value(&command, " --target", directory);
    print_error_line("downloading driver %s needs a conda client, and none is on PATH; get one from PyPI with this "
                     "command, and then simulate again:",
                     version);
    print_error_command(arena_printf(arena, "%s py-rattler", text_str(&command)));
    exit(EXIT_CANNOT_START);
}

/* A command that installs a package into a prefix, without those two arguments. */
static struct strings find_client(struct arena *arena, const char *version)
{
    /* Where the client is a shell function, its set-up leaves the program's path in a variable. */
    const char *names[] = {"micromamba", "mamba", "conda", getenv_nonempty("MAMBA_EXE"), getenv_nonempty("CONDA_EXE")};
    const char *client = find_any_program(arena, names, COUNT_OF(names));
    const char *python = find_program(arena, "python3"), *rattler = cache_directory(arena, "rattler");
    struct strings command = {0};
    if (client)
        xstrings_add(arena, &command, client, "create", "--yes", "--quiet", "--no-deps", "--override-channels",
                     "--channel", "conda-forge", "--prefix", NULL);
    else if (python && path_exists(path_in(arena, rattler, "rattler")))
        xstrings_add(arena, &command, python, "-I", "-c", rattler_script, rattler, NULL);
    else
        ask_for_rattler(arena, python, rattler, version);
    return command;
}

static bool holds_driver(struct arena *arena, const char *directory, const char *version)
{
    const char *library = real_path(arena, arena_printf(arena, "%s/libcuda.so.1", directory));
    return library && same_string(file_name_of(library), arena_printf(arena, "libcuda.so.%s", version));
}

/* Returns NULL, or what went wrong. The client's output is shown only if it fails. */
static const char *run_client(struct arena *arena, struct strings command, const char *prefix, const char *package)
{
    xstrings_add(arena, &command, prefix, package, NULL);
    struct child_outcome run = child_run(arena, &command, (struct child_options){0});
    if (run.status == 0)
        return NULL;
    for (size_t i = run.lines.count > MOST_LINES_SHOWN ? run.lines.count - MOST_LINES_SHOWN : 0; i < run.lines.count;
         i++)
        print_error_line("  %s", run.lines.items[i]);
    return arena_printf(arena, "%s could not download %s (%s %d)", command.items[0], package,
                        WIFEXITED(run.status) ? "status" : "signal",
                        WIFEXITED(run.status) ? WEXITSTATUS(run.status) : WTERMSIG(run.status));
}

static void install(struct arena *arena, struct strings client, const char *directory, const char *version)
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
        struct strings client = find_client(arena, version);
        int lock = take_lock(arena, drivers, version);
        if (!holds_driver(arena, directory, version))
            install(arena, client, directory, version);
        flock(lock, LOCK_UN);
        close(lock);
    }
    return arena_printf(arena, "%s/libcuda.so.1", directory);
}
