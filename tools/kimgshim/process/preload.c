#include "kimgshim/process/preload.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/process/install.h"

#include <errno.h>

void take_shim_option(int option)
{
    if (option == OPTION_REPORT && !*optarg)
        fail_usage("--report needs a folder, as in '--report /tmp/findings'");
    bool is_action = same_string(optarg, "continue") || same_string(optarg, "exit") || same_string(optarg, "abort");
    if (option == OPTION_ON_ERROR && !is_action)
        fail_usage("--on-error takes continue, exit or abort, not '%s'", optarg);
    set_variable(option == OPTION_REPORT ? "KIMGSHIM_REPORT" : "KIMGSHIM_ON_ERROR", optarg);
}

void default_asan_option(struct arena *arena, const char *name, const char *value)
{
    const char *options = getenv_nonempty("ASAN_OPTIONS");
    if (!options || !strstr(options, name))
        prepend_to_variable(arena, "ASAN_OPTIONS", arena_printf(arena, "%s=%s", name, value));
}

void drop_preload(struct arena *arena, const char *file_name)
{
    const char *existing = getenv_nonempty("LD_PRELOAD"), *kept = NULL;
    for (char *rest = existing ? arena_printf(arena, "%s", existing) : NULL; rest;) {
        const char *entry = strsep(&rest, " :");
        if (*entry && !same_string(file_name_of(entry), file_name))
            kept = kept ? arena_printf(arena, "%s:%s", kept, entry) : entry;
    }
    set_variable("LD_PRELOAD", kept);
}

void preload(struct arena *arena, const char *path)
{
    drop_preload(arena, file_name_of(path));
    prepend_to_variable(arena, "LD_PRELOAD", loader_alias(arena, path));
    /* The shim gives gcc's ASan this option too, but a program's own default options replace the shim's. */
    default_asan_option(arena, "verify_asan_link_order", "0");
}

const char *put_on_library_path(struct arena *arena, const char *library)
{
    const char *directory = or_exit(parent_of(arena, loader_alias(arena, library)));
    prepend_to_variable(arena, "LD_LIBRARY_PATH", directory);
    return directory;
}

/* The path is made absolute, because child processes may change directory. */
static void make_absolute(struct arena *arena, const char *name)
{
    const char *path = getenv_nonempty(name);
    if (!path || path[0] == '/')
        return;
    const char *here = real_path(arena, ".");
    if (!here)
        fail("cannot make '%s' (%s) absolute, because the current folder cannot be found: %s", path, name,
             strerror(errno));
    set_variable(name, arena_printf(arena, "%s/%s", same_string(here, "/") ? "" : here, path));
}

void preload_shim(struct arena *arena)
{
    preload(arena, find_own_library(arena, SHIM_FILE_NAME));
    if (!getenv_nonempty("KIMGSHIM_STUBS"))
        set_variable("KIMGSHIM_STUBS", "1");
    make_absolute(arena, "KIMGSHIM_REPORT");
    make_absolute(arena, "KIMGSHIM_LOG");
}
