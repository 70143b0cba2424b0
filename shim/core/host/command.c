/* Finds the kimgshim command, for advice that tells the user to run it. */
#include "base/files.h"
#include "base/util.h"
#include "host/process.h"
#include "loaded/objects.h"

static bool can_run(const char *path)
{
    return path && access(path, X_OK) == 0;
}

static bool is_on_path(struct arena *arena)
{
    for (char *rest = arena_strdup(arena, getenv("PATH")); rest;)
        if (can_run(path_in(arena, strsep(&rest, ":"), "kimgshim")))
            return true;
    return false;
}

/* A build has the command beside the shim. An install has the shim up to three directories below its prefix. */
const char *command_off_path(struct arena *arena)
{
    static const char *const places[] = {"kimgshim", "../bin/kimgshim", "../../bin/kimgshim", "../../../bin/kimgshim"};
    struct object own;
    if (is_on_path(arena) || !object_at(places, &own))
        return NULL;
    const char *directory = parent_of(arena, real_path(arena, object_path(arena, &own)));
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *path = path_in(arena, directory, places[i]);
        if (can_run(path) && !path_exists(path_in(arena, path, ".")))
            return real_path(arena, path);
    }
    return NULL;
}
