#include "track/devices.h"

#include "base/util.h"
#include "catalog/libraries.h"
#include "runtime/lock.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static struct report known;
static struct arena known_arena;
static uint64_t opened; /* a bit for each GPU */
static bool jit_missing;

bool devices_learn(struct driver_api *api)
{
    shim_lock();
    bool found = driver_find(api), learnt = known.device_count > 0;
    shim_unlock();
    if (!found || learnt)
        return found;

    struct arena arena = {0};
    struct report machine = {0};
    learnt = driver_ask_machine(&arena, api, &machine);
    shim_lock();
    if (learnt && !known.device_count) {
        driver_describe_file(&arena, &api->object, &machine.driver);
        known = machine;
        known_arena = arena;
    } else {
        arena_free(&arena);
    }
    shim_unlock();
    return learnt;
}

int device_in_use(const struct driver_api *api, void *stream)
{
    return known.device_count == 1 ? 0 : driver_device_in_use(api, stream);
}

const struct report *devices_known(void)
{
    return &known;
}

static bool compiler_is_absent(void)
{
    static const char compiler[] = PTX_COMPILER_NAME ".so";
    const char *driver = known.driver.path;
    struct object loaded;
    char beside[PATH_MAX];
    if (!driver || object_named(compiler, &loaded))
        return false;
    snprintf(beside, sizeof beside, "%.*s%s.1", (int)(file_name_of(driver) - driver), driver, compiler);
    return access(beside, F_OK) != 0;
}

void devices_note_error(int error)
{
    jit_missing |= error == ERROR_NO_JIT_COMPILER || (error == ERROR_UNKNOWN && compiler_is_absent());
}

struct target device_target(const struct device *device)
{
    struct target target = {.sm = device->sm, .cuda = known.driver.cuda, .jit_missing = jit_missing};
    target_read_environment(&target);
    return target;
}

static void forget_opened(void)
{
    opened = 0;
}

void device_note_opened(int index)
{
    static struct fork_reset reset = {.reset = forget_opened};
    shim_on_fork(&reset);
    opened |= UINT64_C(1) << (index & 63);
}

bool device_was_opened(int index)
{
    return opened >> (index & 63) & 1;
}
