#include "kimgshim/simulate/differences.h"

#include "base/util.h"
#include "kimgshim/cli.h"
#include "kimgshim/run/program.h"
#include "kimgshim/run/strings.h"
#include "kimgshim/simulate/driver.h"
#include "kimgshim/simulate/like.h"

#include <unistd.h>

#define DIFFERS "differs from the report: "

enum {
    MOST_LINES_OF_A_KIND = 16
};

static const struct planned_gpu *stand_in_for(const struct plan *plan, const struct device *device, size_t position)
{
    /* GPUs named by --gpu take the places of the report's in order. */
    if (!plan->gpus[0].reported)
        return position < plan->gpu_count ? &plan->gpus[position] : NULL;
    for (size_t i = 0; i < plan->gpu_count; i++)
        if (plan->gpus[i].reported->index == device->index)
            return &plan->gpus[i];
    return NULL;
}

static void compare_gpus(struct arena *arena, const struct plan *plan, const struct report *report)
{
    size_t count, lines = 0;
    const struct device *devices = reported_devices(arena, report, &count);
    if (count != plan->gpu_count)
        complain(DIFFERS "it had %zu GPU%s, and this run has %zu", count, count == 1 ? "" : "s", plan->gpu_count);
    for (size_t i = 0; i < count && lines < MOST_LINES_OF_A_KIND; i++) {
        const struct planned_gpu *gpu = stand_in_for(plan, &devices[i], i);
        unsigned sm = gpu ? release_name_for_sm(plan->release, gpu->model->sm) : 0;
        int index = gpu ? (int)(gpu - plan->gpus) : 0;
        if (gpu && sm == devices[i].sm && index == devices[i].index)
            continue;
        const char *was = devices[i].sm ? joined(arena, "sm_%u", devices[i].sm) : "of an unknown capability";
        complain(DIFFERS "its GPU %d (%s) is %s here", devices[i].index, was,
                 gpu ? joined(arena, "GPU %d (sm_%u)", index, sm) : "left out");
        lines++;
    }
}

static void compare_drivers(struct arena *arena, const struct plan *plan, const struct report *report)
{
    const struct driver *driver = &report->driver;
    const char *cuda = driver->cuda ? joined(arena, " (CUDA %u.%u)", driver->cuda / 10, driver->cuda % 10) : "";
    if (!same_string(driver->version, plan->driver_version))
        complain(DIFFERS "its driver was %s%s, and this one is %s",
                 driver->version ? driver->version : "of an unknown version", cuda, plan->driver_version);
    if (!reported_ptx_compiler_missing(report) && !has_ptx_compiler(plan))
        complain(DIFFERS "the driver on the library path here has no PTX compiler (libnvidia-ptxjitcompiler)");
}

static void compare_machines(const struct machine *machine)
{
    if (machine->cpu && !same_string(machine->cpu, "x86_64"))
        complain(DIFFERS "its machine was %s and this one is x86_64, so packages here are other builds", machine->cpu);
    if (machine->jetson)
        complain(DIFFERS "its machine was a Jetson (%s), whose driver is a separate build", machine->jetson);
    if (machine->wsl)
        complain(DIFFERS "it ran under WSL, whose driver is a separate build");
}

static void compare_library(struct arena *arena, const struct library *reported)
{
    const char *package = reported->package
                              ? joined(arena, " (%s%s%s)", reported->package, reported->version ? " " : "",
                                       reported->version ? reported->version : "")
                              : "";
    if (access(reported->path, F_OK) != 0) {
        complain(DIFFERS "there is no %s%s here, so the command needs the same build from elsewhere", reported->path,
                 package);
        return;
    }
    struct elf_identity here = {0};
    if (reported->build_id && identify_file(arena, reported->path, &here) &&
        !same_string(reported->build_id, here.build_id))
        complain(DIFFERS "%s%s is another build here", reported->path, package);
}

static void compare_libraries(struct arena *arena, const struct report *report)
{
    struct strings seen = {0};
    for (size_t i = 0; i < report->finding_count && seen.count < MOST_LINES_OF_A_KIND; i++) {
        const struct library *library = &report->findings[i].library;
        if (library->path && !strings_contain(&seen, library->path) && strings_add(arena, &seen, library->path))
            compare_library(arena, library);
    }
}

static void compare_verdicts(struct arena *arena, const struct plan *plan, const struct report *report)
{
    const struct finding *finding = first_changed_verdict(plan, plan->release, report);
    if (!finding)
        return;
    enum cause cause = simulated_cause(plan, plan->release, finding);
    complain(DIFFERS "with this GPU and driver, the code that failed in %s should %s",
             finding->library.path ? file_name_of(finding->library.path) : "it",
             cause == CAUSE_NONE ? "load" : joined(arena, "fail for another cause (%s)", cause_name(cause)));
}

void name_differences(struct arena *arena, const struct plan *plan, const struct report *report)
{
    compare_gpus(arena, plan, report);
    compare_drivers(arena, plan, report);
    compare_machines(&report->machine);
    compare_libraries(arena, report);
    compare_verdicts(arena, plan, report);
}
