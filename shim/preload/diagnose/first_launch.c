#include "diagnose/first_launch.h"

#include "advice/advice.h"
#include "diagnose/error_text.h"
#include "diagnose/find_stub.h"
#include "diagnose/locate.h"
#include "diagnose/slow_jit.h"
#include "findings/emit.h"
#include "runtime/errors.h"
#include "runtime/isolate.h"
#include "runtime/settings.h"
#include "track/devices.h"

/* The fewest registers that ptxas gives to any kernel, and to one that makes a call. */
enum {
    LEAST_REGISTERS = 4,
    LEAST_REGISTERS_WITH_CALL = 24,
};

/* One working kernel in twenty has the registers of a stub that calls. Decompressing a large image for it would add
 * more than 1% to a PyTorch job's first step, so that is done only on request. */
enum {
    LARGEST_CHEAP_IMAGE = 2 << 20
};

struct stub_launch {
    const char *call;
    int error;
    const struct device *device;
    struct arena arena;
    struct found_stub found;
    struct stored_finding *stored;
};

static void report_stub(void *context)
{
    struct stub_launch *launch = context;
    struct finding finding = {
        .severity = launch->found.verdict == STUB_FAULT ? SEVERITY_ERROR : SEVERITY_WARNING,
        .error = launch->error,
        .call = launch->call,
        .library.state = LIBRARY_UNKNOWN,
        .kernel = launch->found.stub.kernel,
        .module = launch->found.stub.module,
        .device = *launch->device,
        .target = device_target(launch->device),
    };
    struct module_ref ref = {.address = launch->found.address};
    module_ref_find_origin(&launch->arena, &ref);
    describe_owner(&launch->arena, &ref, &(struct stack){0}, &finding);
    finding_judge(&finding);
    launch->stored = findings_store(&launch->arena, &finding, true, DISPOSITION_EMIT);
    if (launch->stored)
        emit_stored(launch->stored, finding.severity, message_deadline());
}

/* The count of registers spares most working kernels the reading of their code. Once a kernel has trapped, the driver
 * no longer gives it, and the cost no longer matters. */
static struct stored_finding *examine(struct stub_launch launch, const void *handle, bool any_device)
{
    int registers = kernel_registers(handle, any_device, launch.device->index);
    if (registers > LEAST_REGISTERS && registers != LEAST_REGISTERS_WITH_CALL)
        return NULL;
    bool is_limited = registers == LEAST_REGISTERS_WITH_CALL && !settings()->all_stubs;
    struct target target = device_target(launch.device);
    launch.found = find_stub(&launch.arena, handle, &target, is_limited ? LARGEST_CHEAP_IMAGE : UINT64_MAX);
    if (launch.found.verdict)
        run_isolated(report_stub, &launch);
    arena_free(&launch.arena);
    return launch.stored;
}

/* Only a blocking launch can return its own kernel's fault. Any other failed launch has run nothing. */
static bool has_run(int error)
{
    const char *blocking = is_kernel_fault(error) ? getenv("CUDA_LAUNCH_BLOCKING") : NULL;
    return !error || (blocking && blocking[0] == '1');
}

void watch_first_launch(const char *call, int error, const void *handle, void *stream)
{
    KEEP_ERRNO;
    watch_jit_time(handle, NULL);
    if (!has_run(error))
        return;
    struct launch_record record = {0};
    int device =
        settings()->stubs && launch_record_get(handle, &record) && devices_learn(NULL) ? device_in_use(stream) : -1;
    if (device < 0 || (size_t)device >= devices_known()->device_count) {
        launch_record_set(handle, &record, true);
        return;
    }
    struct stub_launch launch = {.call = call, .error = error, .device = &devices_known()->devices[device]};
    bool is_first = !(record.judged & device_bit(device));
    struct stored_finding *stored = is_first ? examine(launch, handle, record.any_device) : NULL;
    record.judged |= devices_alike(device);
    if (stored && body_is_fatal(finding_body(&stored->finding)))
        error_text_follow_fault(stored);
    /* A CUkernel may yet be launched on a GPU of another kind, where it gets another image. */
    launch_record_set(handle, &record, !record.any_device || !(devices_opened() & ~record.judged));
    if (stored && stored->finding.severity == SEVERITY_ERROR)
        apply_on_error();
}
