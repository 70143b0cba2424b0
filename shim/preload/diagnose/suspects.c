#include "diagnose/suspects.h"

#include "diagnose/affected.h"
#include "diagnose/emit.h"
#include "host/cuda_api.h"
#include "track/devices.h"

struct search {
    const char *call, *error_name;
    int error;
    const struct device *device;
};

static bool would_give(const struct judged_library *library, const struct finding *finding)
{
    int error = finding->error == ERROR_UNKNOWN ? ERROR_NO_JIT_COMPILER : finding->error;
    return library->verdict.modules_lacking && judge_module(&finding->module, &finding->target).error == error;
}

static void name_if_suspect(struct judged_library *library, void *context)
{
    const struct search *search = context;
    struct finding finding = library_finding(library, search->device);
    finding.suspected = true;
    finding.call = search->call;
    finding.error = search->error;
    finding.error_name = search->error_name;
    bool cannot_run = library->verdict.state == LIBRARY_MISSING;
    if (search->error ? would_give(library, &finding) && (cannot_run || !library_dispatches(library->path))
                      : cannot_run)
        speak(&finding);
}

void suspects_of_error(const char *call, int error, const char *error_name)
{
    const struct report *machine = gpus_known();
    for (size_t i = 0; i < machine->device_count; i++) {
        const struct device *device = &machine->devices[i];
        struct target target = gpus_target(device);
        if (gpus_was_opened(device->index))
            libraries_visit(&target, name_if_suspect, &(struct search){call, error_name, error, device});
    }
}

void suspects_of_exit(void)
{
    suspects_of_error(NULL, 0, NULL);
}
