/* kimgshim run: executes a command with the shim loaded. */
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/process/preload.h"

#include <stdio.h>

static const char help[] =
    "Example:\n"
    "  kimgshim run --report findings -- python train.py\n"
    "\n"
    "Runs a command, and all that it starts, with the shim loaded. The command takes this\n"
    "process's place, so its pid, signals and streams are its own, as in a container's entrypoint.\n"
    "\n"
    "Usage: kimgshim run [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "\n" SHIM_OPTIONS_HELP "  -h, --help         print this\n"
    "\n" LAUNCH_STATUS_HELP;

int run_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"report", required_argument, NULL, OPTION_REPORT},
        {"on-error", required_argument, NULL, OPTION_ON_ERROR},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "+:h", options, NULL)) != -1;) {
        if (option == 'h') {
            puts(help);
            return 0;
        }
        if (!take_shim_option("run", option, argv))
            return EXIT_CANNOT_START;
    }
    if (optind == argc) {
        print_usage_error("run", "no command given, as in 'kimgshim run -- python train.py'");
        return EXIT_CANNOT_START;
    }
    struct arena arena = {0};
    int status = preload_shim(&arena) ? launch(&arena, argv + optind) : EXIT_CANNOT_START;
    arena_free(&arena);
    return status;
}
