/* kimgshim run: executes a command with the shim loaded. */
#include "kimgshim/common/cli.h"
#include "kimgshim/process/preload.h"
#include "kimgshim/process/program.h"

static const char help[] = "Example:\n"
                           "  kimgshim run --report findings -- python train.py\n"
                           "\n"
                           "Runs a command, and all that it starts, with the shim loaded. The command takes\n"
                           "this process's place, so its pid, signals and streams are its own, as in a\n"
                           "container's entrypoint.\n"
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
    for (int option; (option = next_option(argc, argv, "+:h", options, help)) != -1;)
        take_shim_option(option);
    if (optind == argc)
        fail_usage("no command given, as in 'kimgshim run -- python train.py'");
    struct arena arena = {0};
    preload_shim(&arena);
    launch(&arena, argv + optind);
}
