/* kimgshim simulate: executes a command on simulated GPUs, under NVIDIA's real driver. */
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/read_report.h"
#include "kimgshim/process/preload.h"
#include "kimgshim/simulate/choose_driver.h"
#include "kimgshim/simulate/each.h"
#include "kimgshim/simulate/like.h"
#include "kimgshim/simulate/machine.h"
#include "kimgshim/simulate/start.h"

#include <stdio.h>
#include <stdlib.h>

static const char help[] =
    "Examples:\n"
    "  kimgshim simulate --gpu \"RTX 5090\" -- python repro.py\n"
    "  kimgshim simulate --each --gpu T4,A100,B200 -- python smoke_test.py\n"
    "  kimgshim simulate --like kimgshim-node7-4127.json -- python repro.py\n"
    "\n"
    "Runs a command with the shim on a GPU that you do not have. NVIDIA's real driver decides\n"
    "which code loads; kernels are launched but do not execute. The driver is the one on the\n"
    "library path if that will do, or else is downloaded from conda-forge into your cache.\n"
    "\n"
    "Usage: kimgshim simulate --gpu GPU|--like REPORT [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "\n"
    "  --gpu GPU          sm_86, 86, 8.6 or a name such as \"RTX 3090\"; list or repeat for up to 8\n"
    "  --each             run once on each of up to 32 GPUs, and end with a table of results\n"
    "  --like REPORT      take the GPUs, the driver and CUDA's variables from a saved report\n"
    "  --driver VERSION   575, 575.57.08, or the CUDA version that it serves, such as 12.9\n"
    "  --no-shim          leave the shim out, to see CUDA's own error\n" SHIM_OPTIONS_HELP
    "  -h, --help         print this\n"
    "\n" LAUNCH_STATUS_HELP " With --each, in place of COMMAND's own: 0 if it\n"
    "succeeded on every GPU and no finding shows that its GPU code did not run, else 1.";

enum {
    OPTION_GPU = FIRST_OTHER_OPTION,
    OPTION_EACH,
    OPTION_LIKE,
    OPTION_DRIVER,
    OPTION_NO_SHIM,
};

struct simulate_options {
    struct named_gpus named;
    const char *like, *driver;
    bool each, no_shim, help;
};

/* NULL if the options fit together. */
static const char *usage_error(const struct simulate_options *options, bool has_command)
{
    if (!has_command)
        return "no command given, as in 'kimgshim simulate --gpu sm_120 -- python repro.py'";
    if (options->each && options->like)
        return "--each takes its GPUs from --gpu, so it cannot be used with --like";
    if (options->each && options->no_shim)
        return "--each needs the shim to find errors, so it cannot be used with --no-shim";
    if (options->each && options->named.count == 0)
        return "no --gpu given, as in 'kimgshim simulate --each --gpu T4,A100 -- python repro.py'";
    if (options->named.count == 0 && !options->like)
        return "no --gpu or --like given, as in 'kimgshim simulate --gpu sm_120 -- python repro.py'";
    return NULL;
}

static bool read_options(struct arena *arena, int argc, char **argv, struct simulate_options *options)
{
    static const struct option known[] = {
        {"gpu", required_argument, NULL, OPTION_GPU},
        {"each", no_argument, NULL, OPTION_EACH},
        {"like", required_argument, NULL, OPTION_LIKE},
        {"driver", required_argument, NULL, OPTION_DRIVER},
        {"no-shim", no_argument, NULL, OPTION_NO_SHIM},
        {"report", required_argument, NULL, OPTION_REPORT},
        {"on-error", required_argument, NULL, OPTION_ON_ERROR},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; !options->help && (option = getopt_long(argc, argv, "+:h", known, NULL)) != -1;) {
        if (option == 'h')
            options->help = true;
        else if (option == OPTION_EACH)
            options->each = true;
        else if (option == OPTION_LIKE)
            options->like = optarg;
        else if (option == OPTION_DRIVER)
            options->driver = optarg;
        else if (option == OPTION_NO_SHIM)
            options->no_shim = true;
        else if (option == OPTION_GPU ? !named_gpus_add(arena, &options->named, optarg)
                                      : !take_shim_option("simulate", option, argv))
            return false;
    }
    const char *error = options->help ? NULL : usage_error(options, optind < argc);
    if (error)
        print_usage_error("simulate", "%s", error);
    return !error;
}

static bool read_report(struct arena *arena, const char *path, struct report *report, struct sim_config *config)
{
    const char *error = report_read_file(arena, path, report);
    if (error)
        print_error_line("%s: %s", path, error);
    return !error && (config->gpu_count > 0 || sim_config_add_reported_gpus(arena, config, report, path));
}

static int simulate_once(struct arena *arena, const struct simulate_options *options, char **command)
{
    struct sim_config config = {0};
    for (const struct sim_gpu *gpu = options->named.gpus; gpu < options->named.gpus + options->named.count; gpu++)
        if (!sim_config_add_gpu(arena, &config, gpu->model->sm, gpu->name))
            return EXIT_CANNOT_START;
    struct report report = {0};
    struct start_options how = {.like = options->like ? &report : NULL, .no_shim = options->no_shim, .announce = true};
    if ((how.like && !read_report(arena, options->like, &report, &config)) ||
        !choose_driver(arena, &config, options->driver, how.like))
        return EXIT_CANNOT_START;
    return start_simulated(arena, &config, how, command);
}

int simulate_main(int argc, char **argv)
{
    if (argc > 1 && same_string(argv[1], START_CHECK_OPTION))
        return start_check_main(argc - 2, argv + 2);
    struct arena arena = {0};
    struct simulate_options options = {0};
    int status = EXIT_CANNOT_START;
    if (read_options(&arena, argc, argv, &options)) {
        if (options.help) {
            puts(help);
            status = 0;
        } else if (has_simulator(&arena)) {
            status = options.each ? simulate_each(&arena, &options.named, options.driver, argv + optind)
                                  : simulate_once(&arena, &options, argv + optind);
        }
    }
    arena_free(&arena);
    return status;
}
