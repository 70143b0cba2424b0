#include "kimgshim/process/preload.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/process/install.h"
#include "kimgshim/process/program.h"

#include <errno.h>

bool take_shim_option(const char *subcommand, int option, char **argv)
{
    switch (option) {
    case OPTION_REPORT:
        if (!*optarg) {
            print_usage_error(subcommand, "--report needs a folder, as in '--report /tmp/findings'");
            return false;
        }
        set_variable("KIMGSHIM_REPORT", optarg);
        return true;
    case OPTION_ON_ERROR:
        if (!same_string(optarg, "continue") && !same_string(optarg, "exit") && !same_string(optarg, "abort")) {
            print_usage_error(subcommand, "--on-error takes continue, exit or abort, not '%s'", optarg);
            return false;
        }
        set_variable("KIMGSHIM_ON_ERROR", optarg);
        return true;
    default:
        print_option_error(subcommand, option, argv);
        return false;
    }
}

void default_asan_option(struct arena *arena, const char *name, const char *value)
{
    const char *options = getenv_nonempty("ASAN_OPTIONS");
    if (!options || !strstr(options, name))
        prepend_to_variable(arena, "ASAN_OPTIONS", xasprintf(arena, "%s=%s", name, value));
}

void drop_preload(struct arena *arena, const char *file_name)
{
    const char *existing = getenv_nonempty("LD_PRELOAD"), *kept = NULL;
    for (char *rest = existing ? xasprintf(arena, "%s", existing) : NULL; rest;) {
        const char *entry = strsep(&rest, " :");
        if (*entry && !same_string(file_name_of(entry), file_name))
            kept = kept ? xasprintf(arena, "%s:%s", kept, entry) : entry;
    }
    set_variable("LD_PRELOAD", kept);
}

bool preload(struct arena *arena, const char *path)
{
    const char *alias = loader_alias(arena, path);
    if (!alias)
        return false;
    drop_preload(arena, file_name_of(path));
    prepend_to_variable(arena, "LD_PRELOAD", alias);
    /* The shim gives gcc's ASan this option too, but a program's own default options replace the shim's. */
    default_asan_option(arena, "verify_asan_link_order", "0");
    return true;
}

/* The path is made absolute, because child processes may change directory. */
static bool make_absolute(struct arena *arena, const char *name)
{
    const char *path = getenv_nonempty(name);
    if (!path || path[0] == '/')
        return true;
    const char *here = real_path(arena, ".");
    if (!here) {
        print_error_line("cannot make '%s' (%s) absolute, because the current folder cannot be found: %s", path, name,
                         strerror(errno));
        return false;
    }
    set_variable(name, xasprintf(arena, "%s/%s", same_string(here, "/") ? "" : here, path));
    return true;
}

bool preload_shim(struct arena *arena)
{
    const char *shim = find_own_library(arena, SHIM_FILE_NAME);
    return shim && preload(arena, shim) && make_absolute(arena, "KIMGSHIM_REPORT") &&
           make_absolute(arena, "KIMGSHIM_LOG");
}

int launch(struct arena *arena, char **command)
{
    const char *obstacle = why_preload_is_ignored(arena, command[0]);
    if (obstacle)
        print_error_line("warning: %s", obstacle);
    return become_command(arena, command);
}
