#include "kimgshim/process/program.h"

#include "advice/commands.h"
#include "base/util.h"
#include "host/premises.h"
#include "kimgshim/common/cli.h"

#include <elf.h>
#include <errno.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

enum {
    SCRIPT_LINE_SIZE = 256, /* these two are the kernel's limits */
    NESTED_SCRIPTS = 4,
};

/* The file's first bytes with a NUL after them; "" if it cannot be read. */
static const char *start_of(struct arena *arena, const char *path)
{
    const char *start = read_small_file(arena, path, SCRIPT_LINE_SIZE - 1, NULL);
    return start ? start : "";
}

/* The file that the kernel will load: the program, or the interpreter at the end of its #! lines. */
static const char *follow_scripts(struct arena *arena, const char *path)
{
    for (int depth = 0; depth < NESTED_SCRIPTS && find_program(arena, path); depth++) {
        const char *start = start_of(arena, path);
        if (!starts_with(start, "#!"))
            break;
        const char *interpreter = start + 2 + strspn(start + 2, " \t");
        path = arena_strndup(arena, interpreter, strcspn(interpreter, " \t\n"));
    }
    return path;
}

/* The loader ignores preloads by path in a program that gains privileges. */
static const char *privilege_gained(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
        return NULL;
    bool may_change_user = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
    if (may_change_user && (status.st_mode & S_ISUID) && status.st_uid != getuid())
        return "is setuid";
    if (may_change_user && (status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) && status.st_gid != getgid())
        return "is setgid";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities";
    return NULL;
}

bool identify_file(struct arena *arena, const char *path, struct elf_identity *identity)
{
    struct source source;
    if (!source_open(path, &source))
        return false;
    bool known = elf_identify(arena, &source, identity);
    source_close(&source);
    return known;
}

/* Like a static program, the dynamic loader names no interpreter. It does apply preloads to the program that it
 * runs. */
static bool is_the_loader(struct arena *arena, const char *path)
{
    const char *real = real_path(arena, path), *name = file_name_of(real ? real : path);
    return starts_with(name, "ld-") && strstr(name, ".so");
}

static const char *linking_obstacle(struct arena *arena, const char *path)
{
    const char *start = start_of(arena, path);
    if (starts_with(start, ELFMAG) && start[EI_CLASS] == ELFCLASS32)
        return "is a 32-bit program";
    struct elf_identity identity = {0};
    if (identify_file(arena, path, &identity) && !identity.interpreter && !is_the_loader(arena, path))
        return "is statically linked";
    return NULL;
}

/* A program that its dynamic loader starts gains no privileges. The program's arguments may be secret, so they are not
 * printed. */
static void print_next_steps(struct arena *arena, const char *program, const char *loaded, bool has_arguments)
{
    struct premises premises = {0};
    struct elf_identity identity = {0};
    struct text command = {0};
    premises_find_command(arena, &premises);
    const char *own = premises.command ? premises.command : "kimgshim";
    bool can_rerun = identify_file(arena, loaded, &identity) && identity.interpreter;
    if (can_rerun) {
        text_add_shell_word(&command, own);
        add_with_value(&command, " run --", identity.interpreter);
        add_with_value(&command, "", loaded);
        add_with_value(&command, "", loaded == program ? NULL : program);
        print_error_line("to run it with the shim, and without its privileges, %s:",
                         has_arguments ? "add its arguments to this" : "use this");
        print_error_command(text_to_arena(arena, &command));
    }
    text_add_shell_word(&command, own);
    add_with_value(&command, " check", loaded);
    print_error_line("%sjudge its own device code, which needs no shim:", can_rerun ? "or " : "");
    print_error_command(text_to_arena(arena, &command));
}

/* `loaded` is the program itself, or its interpreter. */
static void warn_if_preload_is_ignored(struct arena *arena, const char *program, const char *loaded, bool has_arguments)
{
    const char *subject = loaded == program ? program : arena_printf(arena, "%s, which runs %s,", loaded, program);
    const char *reason = privilege_gained(loaded);
    if (reason)
        print_error_line("warning: %s %s, so it ignores LD_PRELOAD, and so may the programs that it starts", subject,
                         reason);
    else if ((reason = linking_obstacle(arena, loaded)))
        print_error_line("warning: %s %s, so the shim is loaded only into the programs that it starts", subject,
                         reason);
    if (reason)
        print_next_steps(arena, program, loaded, has_arguments);
}

void launch(struct arena *arena, char **command)
{
    const char *program = find_program(arena, command[0]), *loaded = program ? follow_scripts(arena, program) : NULL;
    if (loaded && find_program(arena, loaded))
        warn_if_preload_is_ignored(arena, program, loaded, command[1] != NULL);
    execvp(command[0], command);
    int error = errno;
    if (!loaded || error != ENOENT)
        print_error_line("cannot run '%s': %s", command[0], strerror(error));
    else if (access(loaded, F_OK) != 0)
        print_error_line("cannot run '%s': its interpreter '%s' does not exist", command[0], loaded);
    else
        print_error_line("cannot run '%s': the loader that %s was linked for does not exist", command[0], loaded);
    exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}
