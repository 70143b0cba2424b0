#include "diagnose/driver_log.h"

#include "advice/advice.h"
#include "diagnose/kernel_name.h"
#include "ending/suspects.h"
#include "findings/emit.h"
#include "findings/findings.h"
#include "findings/judged.h"
#include "route/resolve.h"
#include "runtime/errors.h"
#include "runtime/isolate.h"
#include "runtime/settings.h"
#include "track/devices.h"
#include "track/link_inputs.h"

#include <stdatomic.h>
#include <stdlib.h>

static atomic_bool left_to_runtime;

/* The latest message that came before the shim knew of any GPU in use. This happens if Python opened the shim with
 * dlopen. */
static _Atomic uintptr_t unplaced_caller;
static atomic_uint unplaced_sm;

/* The log gives only the library. Its kernels are known only if the library is small enough to list. */
static void name_kernel(struct arena *arena, struct stack *stack, const struct affected *affected,
                        struct finding *finding)
{
    struct launch_hints hints = launch_hints_gather(arena, stack, NULL);
    hints.from_registers = (struct strings){0}; /* register hints have not been verified for these old runtimes */
    finding->kernel = launch_hints_pick(&hints, &affected->kernels);
    if (!finding->kernel && affected->count_complete && affected->count <= AFFECTED_NAMES_KEPT)
        finding->candidates = affected->kernels;
}

/* `stack` is NULL if the failed call has already returned. */
static void note_failed_load(struct stack *stack, const struct object *caller, const struct device *device)
{
    struct arena arena = {0};
    struct target target = device_target(device);
    struct judged_library *library = library_judged(caller, &target, NO_DEADLINE);
    if (!library || !library->verdict.modules_missing)
        return;
    struct finding finding = library_finding(library, device);
    finding.call = CALL_IN_DRIVER;
    finding.error = judge_module(&finding.module, &target).error;
    const struct load_error_code *code = load_error_code(finding.error);
    finding.error_name = code ? code->driver_name : NULL;
    finding_judge(&finding);

    bool deferred = !library->verdict.main_missing;
    const struct affected *affected =
        library->verdict.multi_arch ? NULL
                                    : library_count(library, caller, &target, NO_DEADLINE, &(uint64_t){NAMING_BUDGET});
    if (affected) {
        name_kernel(&arena, stack ? stack : &(struct stack){.captured = true}, affected, &finding);
        deferred &= !finding.kernel;
    }
    bool expected = !devices_load_lazily() || library_gaps_are_expected(library);
    enum disposition quiet = expected ? DISPOSITION_EXPECTED : DISPOSITION_DEFER;
    struct stored_finding *stored =
        findings_store(&arena, &finding, stack != NULL, deferred ? quiet : DISPOSITION_EMIT);
    arena_free(&arena);
    suspects_note(stored);
    if (stored && (!deferred || settings()->verbose))
        emit_stored(stored, SEVERITY_WARNING, message_deadline());
}

/* The log's callback must not call CUDA for the current GPU, so this takes the first GPU in use that matches. */
static const struct device *device_meant(unsigned sm)
{
    const struct report *machine = devices_known();
    for (size_t i = 0; i < machine->device_count; i++)
        if (device_was_opened(machine->devices[i].index) && (!sm || machine->devices[i].sm == sm))
            return &machine->devices[i];
    return NULL;
}

/* `context` points to the architecture that the log names, which is 0 if compiling failed. */
static void note_message(void *context)
{
    unsigned sm = *(const unsigned *)context;
    struct stack stack = {0};
    struct object caller;
    if (!sm)
        devices_note_error(ERROR_UNKNOWN); /* the log does not say why compiling failed */
    /* If the call came through one of our wrappers, that wrapper will see the error itself, with more facts. */
    if (!stack_direct_caller(&stack, &caller) || object_is_shim(&caller))
        return;
    if (object_is_runtime(&caller)) {
        left_to_runtime = true;
        return;
    }
    const struct device *device = device_meant(sm);
    if (device) {
        note_failed_load(&stack, &caller, device);
    } else {
        unplaced_sm = sm;
        unplaced_caller = caller.start;
    }
}

void driver_log_catch_up(void)
{
    struct object caller;
    const void *address = (const void *)atomic_exchange(&unplaced_caller, 0);
    const struct device *device = device_meant(unplaced_sm);
    if (address && device && object_at(address, &caller))
        note_failed_load(NULL, &caller, device);
}

/* The driver calls this on the failing thread and may hold its own locks, so nothing below calls CUDA. */
static void on_message(void *context, int level, char *message, size_t length)
{
    (void)context;
    (void)length;
    static const char no_code[] = "No device code available for GPU ISA ";
    if (level != LOG_LEVEL_ERROR || !message)
        return;
    const char *found = strstr(message, no_code);
    if (!found && !strstr(message, "JIT compilation failed"))
        return;
    unsigned sm = found ? (unsigned)strtoul(found + strlen(no_code), NULL, 10) : 0;
    link_inputs_note_logged_fault();
    run_isolated(note_message, &sm);
}

void driver_log_listen(const void *driver)
{
    devices_subscribe_to_log(on_message, driver);
}

bool driver_log_left_to_runtime(void)
{
    return left_to_runtime;
}
