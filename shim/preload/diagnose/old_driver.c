#include "diagnose/old_driver.h"

#include "advice/advice.h"
#include "base/version.h"
#include "ending/ending.h"
#include "findings/emit.h"
#include "findings/judged.h"
#include "package/identify.h"
#include "route/resolve.h"
#include "runtime/isolate.h"
#include "stack/stack.h"
#include "track/devices.h"
#include "track/registry.h"
#include "track/starters.h"

/* Chooses the library to judge. The first caller of a shared runtime often has no device code, as PyTorch's
 * libc10_cuda.so has none. Then the library of the same package that registered the most modules is chosen. If there is
 * none, the caller is chosen if it links to the runtime, and otherwise the runtime itself, as when Python opened it
 * through ctypes. */
static struct object main_user_of(struct arena *arena, const struct object *runtime, const struct object *caller)
{
    struct object best = object_needs(caller, runtime) ? *caller : *runtime;
    if (registrations_by(arena, caller).count)
        return *caller;
    const char *package = package_at(arena, object_path(arena, caller));
    struct object_list loaded = package ? objects_list(arena) : (struct object_list){0};
    for (size_t i = 0, most = 0; i < loaded.count; i++) {
        size_t count = registrations_by(arena, &loaded.items[i]).count;
        if (count > most && same_string(package, package_at(arena, object_path(arena, &loaded.items[i])))) {
            most = count;
            best = loaded.items[i];
        }
    }
    return best;
}

/* The library is judged under the newest driver, since the question is whether an update would help. */
static void emit_for_device(struct arena *arena, const struct object *owner, const struct device *device,
                            unsigned release, struct deadline deadline)
{
    struct finding finding = {
        .severity = SEVERITY_WARNING,
        .error = ERROR_INSUFFICIENT_DRIVER,
        .error_name = "cudaErrorInsufficientDriver",
        .call = CALL_TO_RUNTIME,
        .runtime = release,
        .library.path = object_path(arena, owner),
        .module_is_typical = true,
        .device = *device,
        .target = device_target(device),
    };
    struct target updated = finding_target(&finding);
    const struct judged_library *library = library_judged(owner, &updated, NO_DEADLINE);
    /* If the library's main code would run, its example is one of the few modules that would not, and would mislead. */
    if (library && library_overall_state(&library->verdict) != LIBRARY_PARTIAL)
        finding.module = library->verdict.example;
    finding_judge(&finding);
    struct stored_finding *stored = findings_store(arena, &finding, true, DISPOSITION_EMIT);
    if (stored)
        emit_stored(stored, SEVERITY_WARNING, deadline);
    ending_watch();
}

/* A shared runtime's name gives its release. A static runtime's lookups give it only under a driver before CUDA 12,
 * because under later drivers it skips the functions that they lack. There the next major release is assumed, because a
 * runtime accepts every driver of its own major release. */
static unsigned release_of_runtime(const struct runtime_signs *signs, const struct object *runtime, unsigned driver)
{
    static const char prefix[] = "libcudart.so.";
    struct short_name soname = dynamic_soname(runtime->dynamic);
    if (starts_with(soname.text, prefix))
        return major_of_version(soname.text + strlen(prefix)) * 10;
    return signs->asked_empty_name ? (driver / 10 + 1) * 10 : signs->release;
}

/* CUDA_VISIBLE_DEVICES names GPUs by number or by UUID, so any other value hides them all. */
static bool every_gpu_is_hidden(void)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && !is_in(visible[strspn(visible, " ")], DIGITS) && !strstr(visible, "GPU-") &&
           !strstr(visible, "MIG-");
}

static void explain_old_driver(void *signs)
{
    struct stack stack = {0};
    struct object runtime, owner;
    /* A program that is told to use no GPU is not hindered by the driver. */
    if (every_gpu_is_hidden())
        return;
    const struct report *machine = devices_list();
    if (!machine || !stack_direct_caller(&stack, &runtime) || !stack_true_caller(&stack, &owner))
        return;
    unsigned release = release_of_runtime(signs, &runtime, machine->driver.cuda);
    if (release <= machine->driver.cuda)
        return;
    struct arena scratch = {0};
    if (object_is_runtime(&runtime))
        owner = main_user_of(&scratch, &runtime, &owner);
    for (size_t i = 0; i == 0 || i < machine->device_count; i++) {
        struct arena arena = {0};
        const struct device *device = machine->device_count ? &machine->devices[i] : &(struct device){.index = -1};
        emit_for_device(&arena, &owner, device, release, message_deadline());
        arena_free(&arena);
    }
    arena_free(&scratch);
}

void watch_close(const void *handle, const void *caller)
{
    struct runtime_signs signs;
    if (starters_note_close(handle, caller, &signs))
        run_isolated(explain_old_driver, &signs);
}
