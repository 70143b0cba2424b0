#include "kimgshim/simulate/machine.h"

#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/process/child.h"
#include "kimgshim/process/install.h"
#include "kimgshim/process/preload.h"
#include "kimgshim/process/program.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define SIMULATOR "libsimgpu.so"
#define NVML "nvml/libnvidia-ml.so.1" /* nvidia-smi is beside it */

/* PCI_BUS_ID makes the driver number the GPUs as they were listed. The invalid directory keeps it from connecting to
 * this machine's MPS daemon. */
static const struct {
    const char *name, *value;
} driver_settings[] = {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}, {"CUDA_MPS_PIPE_DIRECTORY", "/dev/null/no-mps"}};

void require_simulator(struct arena *arena)
{
#ifndef __x86_64__
    fail("the simulated GPU runs on x86-64 only; 'kimgshim check --gpu' works on any machine");
#endif
    find_own_library(arena, SIMULATOR);
    find_own_library(arena, NVML);
}

void enter_simulated_machine(struct arena *arena, const struct sim_config *config)
{
    set_variable("SIMGPU", sim_config_simgpu_list(arena, config));
    for (size_t i = 0; i < COUNT_OF(driver_settings); i++)
        set_variable(driver_settings[i].name, driver_settings[i].value);
    /* CUDA_VISIBLE_DEVICES refers to the real GPUs. */
    if (getenv("CUDA_VISIBLE_DEVICES"))
        print_error_line("note: CUDA_VISIBLE_DEVICES is unset for this run, so that every simulated GPU is seen");
    set_variable("CUDA_VISIBLE_DEVICES", NULL);
    /* The driver maps memory in the address range that ASan would protect. */
    default_asan_option(arena, "protect_shadow_gap", "0");
    /* Adding to an unset PATH would lose the default directories. */
    if (!getenv("PATH"))
        set_variable("PATH", DEFAULT_PATH);
    const char *directory = put_on_library_path(arena, find_own_library(arena, NVML));
    prepend_to_variable(arena, "PATH", directory);
    set_variable("SIMGPU_LIBRARY_PATH", directory);
    preload(arena, find_own_library(arena, SIMULATOR));
}

/* The check gets none of the user's preloads or CUDA variables, which may suit only the user's program. */
static struct strings check_environment(struct arena *arena, const struct sim_config *config)
{
    struct strings variables = {0};
    const char *library_path = getenv("LD_LIBRARY_PATH");
    xstrings_addf(arena, &variables, "SIMGPU=%s", sim_config_simgpu_list(arena, config));
    xstrings_addf(arena, &variables, "LD_PRELOAD=%s", loader_alias(arena, find_own_library(arena, SIMULATOR)));
    xstrings_addf(arena, &variables, "LD_LIBRARY_PATH=%s", library_path ? library_path : "");
    xstrings_addf(arena, &variables, "CUDA_CACHE_DISABLE=1");
    for (size_t i = 0; i < COUNT_OF(driver_settings); i++)
        xstrings_addf(arena, &variables, "%s=%s", driver_settings[i].name, driver_settings[i].value);
    return variables;
}

static const char *describe_failure(struct arena *arena, const struct child_outcome *run)
{
    if (WIFSIGNALED(run->status) && WTERMSIG(run->status) == SIGALRM)
        return "the driver did not finish starting within a minute";
    if (WIFSIGNALED(run->status))
        return arena_printf(arena, "the driver crashed (%s)", strsignal(WTERMSIG(run->status)));
    const char *reason = run->lines.count ? run->lines.items[run->lines.count - 1] : "the driver ended the process";
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        return arena_printf(arena, "%s; 'ulimit -v' is set, and CUDA reserves far more addresses than it uses", reason);
    return reason;
}

const char *why_gpus_do_not_start(struct arena *arena, const struct sim_config *config)
{
    struct strings command = {0}, environment = check_environment(arena, config);
    xstrings_add(arena, &command, find_own_command(arena), "simulate", START_CHECK_OPTION, NULL);
    for (size_t i = 0; i < config->gpu_count; i++)
        xstrings_addf(arena, &command, "%u", release_name_for_sm(config->release, config->gpus[i].model->sm));
    struct child_outcome run = child_run(arena, &command, (struct child_options){.environment = &environment});
    return run.status == 0 ? NULL : describe_failure(arena, &run);
}
