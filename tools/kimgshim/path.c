/* kimgshim path: prints where the shim is. */
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/process/install.h"

#include <stdio.h>

static const char help[] = "Example:\n"
                           "  LD_PRELOAD=$(kimgshim path) python train.py\n"
                           "\n"
                           "Prints the absolute path of libkimgshim.so. If that holds a space, a colon or\n"
                           "the like, which LD_PRELOAD cannot take, the path printed goes through a link in\n"
                           "your cache folder.\n"
                           "\n"
                           "Usage: kimgshim path\n"
                           "\n"
                           "Exit status: 0; 2 if the library cannot be found.\n";

int path_main(int argc, char **argv)
{
    if (argc > 1 && (same_string(argv[1], "--help") || same_string(argv[1], "-h"))) {
        fputs(help, stdout);
        return 0;
    }
    if (argc > 1)
        fail_usage("'kimgshim path' takes no arguments, but was given '%s'", argv[1]);
    struct arena arena = {0};
    const char *shim = find_own_library(&arena, SHIM_FILE_NAME), *alias = lasting_alias(&arena, shim);
    if (!alias)
        print_error_line(
            "warning: LD_PRELOAD cannot take this path, and no link to it could be made; use 'kimgshim run'");
    puts(alias ? alias : shim);
    arena_free(&arena);
    return 0;
}
