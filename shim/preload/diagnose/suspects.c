#include "diagnose/suspects.h"

#include "advice/advice.h"
#include "diagnose/emit.h"
#include "diagnose/judged.h"
#include "track/devices.h"

static bool is_suspect(const struct judged_library *library, const struct finding *finding)
{
    bool cannot_run = library->verdict.main_missing;
    if (!finding->error)
        return cannot_run;
    int error = finding->error == ERROR_UNKNOWN ? ERROR_NO_JIT_COMPILER : finding->error;
    return library->verdict.modules_missing && judge_module(&finding->module, &finding->target).error == error &&
           !library_gaps_are_expected(library);
}

void suspects_of_error(const char *call, int error, const char *error_name)
{
    struct arena arena = {0};
    struct object_list loaded = objects_list(&arena);
    const struct report *machine = devices_known();
    for (const struct device *device = machine->devices; device < machine->devices + machine->device_count; device++) {
        struct target target = device_target(device);
        for (size_t i = 0; i < loaded.count && device_was_opened(device->index); i++) {
            const struct judged_library *library = library_judged(&loaded.items[i], &target, NO_DEADLINE);
            if (!library || !library->path)
                continue;
            struct finding finding = library_finding(library, device);
            finding.suspected = true;
            finding.call = call;
            finding.error = error;
            finding.error_name = error_name;
            if (!is_suspect(library, &finding))
                continue;
            finding_judge(&finding);
            emit(&finding, message_deadline());
        }
    }
    arena_free(&arena);
}
