/* Finds the kimgshim command, for advice that tells the user to run it. */
#include "base/files.h"
#include "base/util.h"
#include "host/premises.h"
#include "loaded/objects.h"

/* A build has the command beside the shim. An install has the shim up to three directories below its prefix. */
void premises_find_command(struct arena *arena, struct premises *premises)
{
    static const char *const places[] = {"kimgshim", "../bin/kimgshim", "../../bin/kimgshim", "../../../bin/kimgshim"};
    struct object own;
    if (find_program(arena, "kimgshim") || !object_at(places, &own))
        return;
    const char *directory = parent_of(arena, real_path(arena, object_path(arena, &own)));
    for (size_t i = 0; i < COUNT_OF(places) && !premises->command; i++)
        premises->command = real_path(arena, find_program(arena, path_in(arena, directory, places[i])));
    premises->lacks_command = !premises->command;
}
