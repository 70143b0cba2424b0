/* The kimgshim command: picks a subcommand. */
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/demangle_timer.h"
#include "kimgshim/common/env.h"

#include <jansson.h>
#include <stdio.h>

static const struct command {
    const char *name;
    int (*main)(int argc, char **argv);
    int status_of_failure;
    const char *job;
} commands[] = {
    {"run", run_main, EXIT_CANNOT_START, "run a command with the shim loaded"},
    {"check", check_main, EXIT_ERROR, "say whether an environment, wheel or image will load on a GPU"},
    {"fix", fix_main, EXIT_ERROR, "plan, and with --apply install, packages that run on a GPU"},
    {"find", find_main, EXIT_ERROR, "name the newest release of a package that has code for a GPU"},
    {"report", report_main, EXIT_ERROR, "turn saved findings into one Markdown bug report"},
    {"simulate", simulate_main, EXIT_CANNOT_START, "run a command with the shim on a simulated GPU"},
    {"path", path_main, EXIT_ERROR, "print the shim's absolute path, for LD_PRELOAD"},
};

static void print_help(void)
{
    puts("Example:\n"
         "  kimgshim run -- python train.py\n"
         "\n"
         "Explains CUDA's \"no kernel image is available for execution on the device\".\n"
         "\n"
         "Usage: kimgshim COMMAND [ARGUMENT]...\n"
         "       kimgshim help [COMMAND]\n"
         "       kimgshim --version\n"
         "\n"
         "Commands:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-9s %s\n", commands[i].name, commands[i].job);
    puts("\n'kimgshim help COMMAND' lists a command's options and exit statuses.");
}

/* Jansson would otherwise report a lack of memory as invalid JSON, or leave a value out. */
static void *allocate_for_json(size_t size)
{
    return or_exit(malloc(size));
}

int main(int argc, char **argv)
{
    const struct command *command = NULL;
    /* "help check" is "check --help". */
    if (argc > 1 && same_string(argv[1], "help")) {
        argv[1] = argc > 2 && !same_string(argv[2], "help") ? argv[2] : "--help";
        argv[argc > 2 ? 2 : 1] = "--help";
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (same_string(argv[1], commands[i].name)) {
            command = &commands[i];
            set_subcommand(command->name, command->status_of_failure);
        }
    }
    on_no_memory = out_of_memory;
    demangle_timer_enable();
    json_set_alloc_funcs(allocate_for_json, free);
    if (argc < 2)
        fail_usage("no command given, as in 'kimgshim run -- python train.py'");
    if (same_string(argv[1], "--help") || same_string(argv[1], "-h"))
        print_help();
    else if (same_string(argv[1], "--version"))
        puts("kimgshim " KIMGSHIM_VERSION);
    else if (!command)
        fail_usage("'%s' is not one of run, check, fix, find, report, simulate and path", argv[1]);
    finish(command ? command->main(argc - 1, argv + 1) : 0);
}
