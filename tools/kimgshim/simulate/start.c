#include "kimgshim/simulate/start.h"

#include "base/util.h"
#include "base/version.h"
#include "host/cuda_driver.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/process/install.h"
#include "kimgshim/process/preload.h"
#include "kimgshim/process/program.h"
#include "kimgshim/simulate/choose_driver.h"
#include "kimgshim/simulate/like.h"
#include "kimgshim/simulate/machine.h"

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

static void apply_report(struct arena *arena, const struct sim_config *config, const struct report *report)
{
    adopt_reported_variables(arena, report);
    if (reported_ptx_compiler_missing(report)) {
        hide_ptx_compiler(arena);
        print_error_line("as in the report: the driver has no PTX compiler");
    }
    name_differences(arena, config, report);
}

void start_simulated(struct arena *arena, const struct sim_config *config, struct start_options options, char **command)
{
    provide_driver(arena, config);
    /* Without this check a framework would fall back to the CPU, and seem to pass. choose_driver has already checked a
     * driver that is untested. */
    const char *failure = config->release->untested_cuda ? NULL : why_gpus_do_not_start(arena, config);
    if (failure)
        fail("the simulated GPU did not come up under driver %s: %s", config->driver_version, failure);
    unsigned cuda = release_cuda(config->release);
    if (options.announce)
        print_error_line(
            "simulating %s under driver %s (CUDA %u.%u); kernels do not execute, so their results mean nothing",
            sim_config_gpu_names(arena, config), config->driver_version, DOTTED(cuda));
    enter_simulated_machine(arena, config);
    if (options.like)
        apply_report(arena, config, options.like);
    choose_ptx_cache(arena, options.like);
    if (options.no_shim)
        drop_preload(arena, SHIM_FILE_NAME);
    else
        preload_shim(arena);
    launch(arena, command);
}
