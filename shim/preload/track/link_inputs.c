/* Remembers the inputs that the driver's linker dropped. Given a fatbin with no image for the GPU, the linker reports
 * success, and the failure comes later as a kernel that is not found. */
#include "base/util.h"
#include "runtime/lock.h"
#include "track/devices.h"
#include "track/events.h"
#include "track/handles.h"

#include <errno.h>

static struct link_input {
    struct arena arena;
    struct module_ref ref;
    struct strings kernels;
} recent[16];
static size_t added;

static void keep_if_dropped(const struct device *device, const void *image, const char *path)
{
    struct link_input input = {0};
    struct target target = device_target(device);
    if (module_ref_read(&input.arena, image, path, &input.ref) &&
        judge_module(&input.ref.module, &target).cause != CAUSE_NONE &&
        module_ref_kernels(&input.arena, &input.ref, &input.kernels) && input.kernels.count) {
        struct link_input *slot = &recent[added++ % COUNT_OF(recent)];
        arena_free(&slot->arena);
        *slot = input;
    } else {
        arena_free(&input.arena);
    }
}

void watch_link_input(const void *image, const char *path)
{
    int saved_errno = errno;
    struct driver_api driver;
    int device = devices_learn(&driver) ? device_in_use(&driver, NULL) : -1;
    shim_lock();
    if (device >= 0 && (size_t)device < devices_known()->device_count)
        keep_if_dropped(&devices_known()->devices[device], image, path);
    shim_unlock();
    errno = saved_errno;
}

const struct module_ref *dropped_input_with(const char *kernel)
{
    for (size_t i = 0; i < COUNT_OF(recent); i++)
        if (strings_contain(&recent[i].kernels, kernel))
            return &recent[i].ref;
    return NULL;
}
