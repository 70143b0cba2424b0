#include "base/util.h"
#include "runtime/lock.h"
#include "track/devices.h"
#include "track/events.h"
#include "track/handles.h"

#include <errno.h>

static struct input {
    struct arena arena;
    struct code code;
    struct strings kernels;
} recent[16];
static size_t added;

static void keep_if_left_out(const struct device *device, const void *image, const char *path)
{
    struct input input = {0};
    struct target target = gpus_target(device);
    if (code_read(&input.arena, image, path, &input.code) &&
        judge_module(&input.code.module, &target).cause != CAUSE_NONE &&
        code_kernels(&input.arena, &input.code, &input.kernels) && input.kernels.count) {
        struct input *slot = &recent[added++ % COUNT_OF(recent)];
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
    int device = gpus_learn(&driver) ? gpus_in_use(&driver, NULL) : -1;
    shim_lock();
    if (device >= 0 && (size_t)device < gpus_known()->device_count)
        keep_if_left_out(&gpus_known()->devices[device], image, path);
    shim_unlock();
    errno = saved_errno;
}

const struct code *left_out_with(const char *kernel)
{
    for (size_t i = 0; i < COUNT_OF(recent); i++)
        if (strings_contain(&recent[i].kernels, kernel))
            return &recent[i].code;
    return NULL;
}
