/* kimgshim simulate: executes a command on simulated GPUs, under NVIDIA's real driver. */
#include "base/util.h"
#include "base/version.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/install.h"
#include "kimgshim/common/preload.h"
#include "kimgshim/common/read_report.h"
#include "kimgshim/simulate/choose_driver.h"
#include "kimgshim/simulate/like.h"

#include <stdio.h>
#include <stdlib.h>

static const char help[] =
    "Examples:\n"
    "  kimgshim simulate --gpu \"RTX 5090\" -- python repro.py\n"
    "  kimgshim simulate --like kimgshim-node7-4127.json -- python repro.py\n"
    "\n"
    "Runs a command with the shim on a GPU that you do not have. NVIDIA's real driver decides\n"
    "which code loads; kernels are launched but do not execute. The driver is the one on the\n"
    "library path if that will do, or else is downloaded from conda-forge into your cache.\n"
    "\n"
    "Usage: kimgshim simulate --gpu GPU|--like REPORT [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "\n"
    "  --gpu GPU          sm_86, 86, 8.6 or a name such as \"RTX 3090\"; list or repeat for up to 8\n"
    "  --like REPORT      take the GPUs, the driver and CUDA's variables from a saved report\n"
    "  --driver VERSION   575, 575.57.08, or the CUDA version that it serves, such as 12.9\n"
    "  --no-shim          leave the shim out, to see CUDA's own error\n" SHIM_OPTIONS_HELP
    "  -h, --help         print this\n"
    "\n" LAUNCH_STATUS_HELP;

enum {
    OPTION_GPU = FIRST_OTHER_OPTION,
    OPTION_LIKE,
    OPTION_DRIVER,
    OPTION_NO_SHIM,
};

struct simulate_options {
    const char *like, *driver;
    bool no_shim, help;
};

static bool read_options(struct arena *arena, int argc, char **argv, struct simulate_options *options,
                         struct sim_config *config)
{
    static const struct option known[] = {
        {"gpu", required_argument, NULL, OPTION_GPU},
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
        else if (option == OPTION_LIKE)
            options->like = optarg;
        else if (option == OPTION_DRIVER)
            options->driver = optarg;
        else if (option == OPTION_NO_SHIM)
            options->no_shim = true;
        else if (option == OPTION_GPU ? !sim_config_add_named_gpus(arena, config, optarg)
                                      : !take_shim_option("simulate", option, argv))
            return false;
    }
    if (options->help || (optind < argc && (config->gpu_count > 0 || options->like)))
        return true;
    print_usage_error("simulate", "no %s given, as in 'kimgshim simulate --gpu sm_120 -- python repro.py'",
                      optind < argc ? "--gpu or --like" : "command");
    return false;
}

static bool read_report(struct arena *arena, const char *path, struct report *report, struct sim_config *config)
{
    const char *error = report_read_file(arena, path, report);
    if (error)
        print_error_line("%s: %s", path, error);
    return !error && (config->gpu_count > 0 || sim_config_add_reported_gpus(arena, config, report, path));
}

static const char *find_simulator(struct arena *arena)
{
#ifdef __x86_64__
    return find_own_library(arena, "libsimgpu.so");
#else
    (void)arena;
    print_error_line("the simulated GPU runs on x86-64 only; 'kimgshim check --gpu' works on any machine");
    return NULL;
#endif
}

static void describe_gpus_to_driver(struct arena *arena, const struct sim_config *config)
{
    set_variable("SIMGPU", sim_config_simgpu_list(arena, config));
    /* The GPUs are numbered as listed. CUDA_VISIBLE_DEVICES is unset, because it refers to the real GPUs. */
    set_variable("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    if (getenv("CUDA_VISIBLE_DEVICES"))
        print_error_line("note: CUDA_VISIBLE_DEVICES is unset for this run, so that every simulated GPU is seen");
    set_variable("CUDA_VISIBLE_DEVICES", NULL);
    /* An invalid pipe directory keeps the driver from connecting to this machine's MPS daemon. */
    set_variable("CUDA_MPS_PIPE_DIRECTORY", "/dev/null/no-mps");
    /* The driver maps memory in the address range that ASan would protect. */
    default_asan_option(arena, "protect_shadow_gap", "0");
}

/* The driver loads cached PTX even when it cannot or may not compile, so an earlier run's cache could hide such a
 * failure. */
static void choose_ptx_cache(struct arena *arena, const struct report *like)
{
    struct target target = {.jit_missing = like && reported_ptx_compiler_missing(like)};
    target_read_environment(&target);
    const char *users_choice = getenv_nonempty("CUDA_CACHE_PATH");
    if ((target.jit_disabled || target.jit_missing) && (like || !users_choice))
        set_variable("CUDA_CACHE_DISABLE", "1");
    /* A separate cache is used, so that the cache of this machine's real driver is not changed. */
    if (!users_choice)
        set_variable("CUDA_CACHE_PATH", cache_directory(arena, "compiled"));
}

static bool apply_report(struct arena *arena, const struct sim_config *config, const struct report *report)
{
    adopt_reported_variables(arena, report);
    if (reported_ptx_compiler_missing(report)) {
        if (!hide_ptx_compiler(arena))
            return false;
        print_error_line("as in the report: the driver has no PTX compiler");
    }
    name_differences(arena, config, report);
    return true;
}

static bool prepare(struct arena *arena, const struct simulate_options *options, struct sim_config *config)
{
    struct report report = {0};
    const struct report *like = options->like ? &report : NULL;
    const char *simulator = find_simulator(arena);
    if (!simulator || (like && !read_report(arena, options->like, &report, config)) ||
        !choose_driver(arena, config, options->driver, like) || !provide_driver(arena, config))
        return false;
    unsigned cuda = release_cuda(config->release);
    print_error_line(
        "simulating %s under driver %s (CUDA %u.%u); kernels do not execute, so their results mean nothing",
        sim_config_gpu_names(arena, config), config->driver_version, DOTTED(cuda));
    describe_gpus_to_driver(arena, config);
    if (like && !apply_report(arena, config, like))
        return false;
    choose_ptx_cache(arena, like);
    if (options->no_shim)
        drop_preload(arena, SHIM_FILE_NAME);
    return preload(arena, simulator, PRELOAD_LAST) && (options->no_shim || preload_shim(arena));
}

int simulate_main(int argc, char **argv)
{
    struct arena arena = {0};
    struct simulate_options options = {0};
    struct sim_config config = {0};
    int status = EXIT_CANNOT_START;
    if (read_options(&arena, argc, argv, &options, &config)) {
        if (options.help) {
            puts(help);
            status = 0;
        } else if (prepare(&arena, &options, &config)) {
            status = launch(&arena, argv + optind);
        }
    }
    arena_free(&arena);
    return status;
}
