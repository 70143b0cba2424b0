#include "kimgshim/simulate/machine.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/process/capture.h"
#include "kimgshim/process/install.h"
#include "kimgshim/process/preload.h"
#include "kimgshim/process/program.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define SIMULATOR "libsimgpu.so"
#define NVML "nvml/libnvidia-ml.so.1" /* nvidia-smi is beside it */

/* The first numbers the GPUs as listed. The second is an invalid directory, which keeps the driver from connecting to
 * this machine's MPS daemon. */
static const struct {
    const char *name, *value;
} driver_settings[] = {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}, {"CUDA_MPS_PIPE_DIRECTORY", "/dev/null/no-mps"}};

bool has_simulator(struct arena *arena)
{
#ifdef __x86_64__
    return find_own_library(arena, SIMULATOR) && find_own_library(arena, NVML);
#else
    (void)arena;
    print_error_line("the simulated GPU runs on x86-64 only; 'kimgshim check --gpu' works on any machine");
    return false;
#endif
}

bool enter_simulated_machine(struct arena *arena, const struct sim_config *config)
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
    const char *simulator = find_own_library(arena, SIMULATOR), *nvml = find_own_library(arena, NVML);
    nvml = simulator && nvml ? loader_alias(arena, nvml) : NULL;
    if (!nvml)
        return false;
    const char *directory = or_exit(parent_of(arena, nvml));
    prepend_to_variable(arena, "LD_LIBRARY_PATH", directory);
    prepend_to_variable(arena, "PATH", directory);
    set_variable("SIMGPU_LIBRARY_PATH", directory);
    return preload(arena, simulator);
}

/* The check gets none of the user's preloads or CUDA variables, which may suit only the user's program. */
static char **check_environment(struct arena *arena, const struct sim_config *config, const char *simulator)
{
    char **environment = xcalloc(arena, COUNT_OF(driver_settings) + 5, sizeof *environment), **end = environment;
    const char *library_path = getenv("LD_LIBRARY_PATH");
    *end++ = xasprintf(arena, "SIMGPU=%s", sim_config_simgpu_list(arena, config));
    *end++ = xasprintf(arena, "LD_PRELOAD=%s", simulator);
    *end++ = xasprintf(arena, "LD_LIBRARY_PATH=%s", library_path ? library_path : "");
    *end++ = xasprintf(arena, "CUDA_CACHE_DISABLE=1");
    for (size_t i = 0; i < COUNT_OF(driver_settings); i++)
        *end++ = xasprintf(arena, "%s=%s", driver_settings[i].name, driver_settings[i].value);
    return environment;
}

static const char *describe_failure(struct arena *arena, const struct captured *run)
{
    if (WIFSIGNALED(run->status) && WTERMSIG(run->status) == SIGALRM)
        return "the driver did not finish starting within a minute";
    if (WIFSIGNALED(run->status))
        return xasprintf(arena, "the driver crashed (%s)", strsignal(WTERMSIG(run->status)));
    const char *reason = run->lines.count ? run->lines.items[run->lines.count - 1] : "the driver ended the process";
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        return xasprintf(arena, "%s; 'ulimit -v' is set, and CUDA reserves far more addresses than it uses", reason);
    return reason;
}

const char *why_gpus_do_not_start(struct arena *arena, const struct sim_config *config)
{
    const char *simulator = find_own_library(arena, SIMULATOR);
    simulator = simulator ? loader_alias(arena, simulator) : NULL;
    const char *arguments[MAX_GPUS + 4] = {find_own_command(arena), "simulate", START_CHECK_OPTION};
    if (!simulator || !arguments[0])
        return "the simulator cannot be loaded";
    for (size_t i = 0; i < config->gpu_count; i++)
        arguments[3 + i] = xasprintf(arena, "%u", release_name_for_sm(config->release, config->gpus[i].model->sm));
    struct captured run = run_captured(arena, arguments, check_environment(arena, config, simulator));
    if (run.error)
        return xasprintf(arena, "cannot run %s: %s", arguments[0], strerror(run.error));
    return run.status == 0 ? NULL : describe_failure(arena, &run);
}
