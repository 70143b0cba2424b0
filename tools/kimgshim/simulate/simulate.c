/* kimgshim simulate: executes a command on simulated GPUs, under NVIDIA's real driver. */
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/read_report.h"
#include "kimgshim/process/preload.h"
#include "kimgshim/simulate/choose_driver.h"
#include "kimgshim/simulate/each.h"
#include "kimgshim/simulate/like.h"
#include "kimgshim/simulate/machine.h"
#include "kimgshim/simulate/start.h"

static const char help[] =
    "Examples:\n"
    "  kimgshim simulate --gpu \"RTX 5090\" -- python repro.py\n"
    "  kimgshim simulate --each --gpu T4,A100,B200 -- python smoke_test.py\n"
    "  kimgshim simulate --like kimgshim-node7-4127.json -- python repro.py\n"
    "\n"
    "Runs a command with the shim on a GPU that you do not have. NVIDIA's real driver\n"
    "decides which code loads; kernels are launched but do not execute. The driver is\n"
    "the one on the library path if that will do, or else is downloaded from\n"
    "conda-forge into your cache.\n"
    "\n"
    "Usage: kimgshim simulate --gpu GPU [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "       kimgshim simulate --like REPORT [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "\n"
    "  --gpu GPU          sm_86, 86, 8.6 or a name such as \"RTX 3090\"; list or repeat\n"
    "                     for up to 8\n"
    "  --each             run once on each of up to 32 GPUs, and end with a table\n"
    "  --like REPORT      take the GPUs, driver and CUDA's variables from a report\n"
    "  --driver VERSION   575, 575.57.08, or the CUDA version that it serves, 12.9\n"
    "  --no-shim          leave the shim out, to see CUDA's own error\n" SHIM_OPTIONS_HELP
    "  -h, --help         print this\n"
    "\n" LAUNCH_STATUS_HELP "With --each, in place of COMMAND's own: 0 if it succeeded on every GPU and no\n"
    "finding shows that its GPU code did not run, else 1.\n";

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
    bool each, no_shim;
};

static void require_consistent(const struct simulate_options *options, bool has_command)
{
    if (!has_command)
        fail_usage("no command given, as in 'kimgshim simulate --gpu sm_120 -- python repro.py'");
    if (options->each && options->like)
        fail_usage("--each takes its GPUs from --gpu, so it cannot be used with --like");
    if (options->each && options->no_shim)
        fail_usage("--each needs the shim to find errors, so it cannot be used with --no-shim");
    if (options->each && options->named.count == 0)
        fail_usage("no --gpu given, as in 'kimgshim simulate --each --gpu T4,A100 -- python repro.py'");
    if (options->named.count == 0 && !options->like)
        fail_usage("no --gpu or --like given, as in 'kimgshim simulate --gpu sm_120 -- python repro.py'");
}

static void read_options(struct arena *arena, int argc, char **argv, struct simulate_options *options)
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
    for (int option; (option = next_option(argc, argv, "+:h", known, help)) != -1;) {
        if (option == OPTION_GPU)
            named_gpus_add(arena, &options->named, optarg);
        else if (option == OPTION_EACH)
            options->each = true;
        else if (option == OPTION_LIKE)
            take_once("--like", &options->like);
        else if (option == OPTION_DRIVER)
            take_once("--driver", &options->driver);
        else if (option == OPTION_NO_SHIM)
            options->no_shim = true;
        else
            take_shim_option(option);
    }
    require_consistent(options, optind < argc);
}

static _Noreturn void simulate_once(struct arena *arena, const struct simulate_options *options, char **command)
{
    if (options->named.count > MAX_GPUS)
        fail("the simulator plays at most %d GPUs at once", MAX_GPUS);
    struct sim_config config = {.gpu_count = options->named.count};
    memcpy(config.gpus, options->named.gpus, sizeof config.gpus);
    struct report report = {0};
    struct start_options how = {.like = options->like ? &report : NULL, .no_shim = options->no_shim, .announce = true};
    const char *error = how.like ? report_read_file(arena, options->like, &report) : NULL;
    if (error)
        fail("%s: %s", options->like, error);
    if (config.gpu_count == 0)
        sim_config_add_reported_gpus(arena, &config, &report, options->like);
    choose_driver(arena, &config, options->driver, how.like);
    start_simulated(arena, &config, how, command);
}

int simulate_main(int argc, char **argv)
{
    if (argc > 1 && same_string(argv[1], START_CHECK_OPTION))
        return start_check_main(argc - 2, argv + 2);
    struct arena arena = {0};
    struct simulate_options options = {0};
    read_options(&arena, argc, argv, &options);
    require_simulator(&arena);
    if (!options.each)
        simulate_once(&arena, &options, argv + optind);
    finish(simulate_each(&arena, &options.named, options.driver, argv + optind));
}
