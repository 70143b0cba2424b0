#include "track/devices.h"

#include "base/files.h"
#include "base/util.h"
#include "catalog/drivers.h"
#include "catalog/libraries.h"
#include "host/gpu_list.h"
#include "route/routes.h"
#include "runtime/lock.h"

#include <stdatomic.h>

/* Never changed once it is published. */
struct learnt_machine {
    struct report report;
    struct target settings; /* CUDA's variables, which the driver reads when it starts */
    bool from_driver;
};

static const struct learnt_machine nothing_learnt;
static _Atomic(const struct learnt_machine *) learnt = &nothing_learnt;
static _Atomic uint64_t opened; /* a bit for each GPU */
static atomic_bool jit_missing, loads_lazily, log_subscribed;

/* It is searched for again after any unloading, which may have been the driver's. */
static struct found_driver {
    struct driver_api api;
    unsigned unload_count;
} found;

/* Finds the driver, and calls nothing in it. */
static bool devices_driver(struct driver_api *api, const void *hint)
{
    unsigned unloads = routes_unload_count();
    if (!shim_lock())
        return false;
    struct found_driver known = found;
    shim_unlock();
    *api = known.api;
    if (known.api.cuInit && known.unload_count == unloads)
        return true;
    if (!driver_find(api, known.api.cuInit ? (const void *)known.api.cuInit : hint))
        return false;
    if (shim_lock()) {
        found = (struct found_driver){*api, unloads};
        shim_unlock();
    }
    return true;
}

const struct report *devices_known(void)
{
    return &learnt->report;
}

/* Takes over the arena, which holds the report's data. */
static void publish(struct arena arena, const struct report *report, bool from_driver)
{
    struct learnt_machine *machine = arena_alloc(&arena, 1, sizeof *machine);
    if (machine) {
        *machine = (struct learnt_machine){.report = *report, .from_driver = from_driver};
        target_read_environment(&machine->settings);
    }
    for (const struct learnt_machine *old = learnt; !arena.exhausted && !old->from_driver;)
        if (atomic_compare_exchange_strong(&learnt, &old, machine))
            return;
    arena_free(&arena);
}

const struct report *devices_learn(const void *hint)
{
    struct driver_api api;
    if (!learnt->from_driver && devices_driver(&api, hint)) {
        struct arena arena = {0};
        struct report report = {0};
        if (driver_ask_machine(&arena, &api, &report))
            publish(arena, &report, true);
        else
            arena_free(&arena);
    }
    return learnt->from_driver ? devices_known() : NULL;
}

const struct report *devices_list(void)
{
    struct driver_api api;
    int version;
    if (learnt == &nothing_learnt && devices_driver(&api, NULL) && api.cuDriverGetVersion(&version) == 0) {
        struct arena arena = {0};
        struct report report = {.driver.cuda = cuda_of_driver_api(version)};
        gpus_list(&arena, &report);
        publish(arena, &report, false);
    }
    return devices_known()->driver.cuda ? devices_known() : NULL;
}

struct report devices_describe(struct arena *arena)
{
    struct report report = *devices_known();
    struct driver_api api;
    if (devices_driver(&api, NULL))
        driver_describe_file(arena, &api, &report.driver);
    return report;
}

int device_in_use(void *stream)
{
    struct driver_api api;
    if (devices_known()->device_count == 1)
        return 0;
    return devices_driver(&api, NULL) ? driver_device_in_use(&api, stream) : -1;
}

void devices_subscribe_to_log(log_callback *callback, const void *hint)
{
    static atomic_flag tried = ATOMIC_FLAG_INIT;
    struct driver_api api;
    void *handle;
    if (devices_driver(&api, hint) && api.cuLogsRegisterCallback && !atomic_flag_test_and_set(&tried))
        log_subscribed = api.cuLogsRegisterCallback(callback, NULL, &handle) == 0;
}

bool devices_log_is_subscribed(void)
{
    return log_subscribed;
}

void devices_ask_loading_mode(void)
{
    struct driver_api api;
    int mode;
    loads_lazily = devices_driver(&api, NULL) && api.cuModuleGetLoadingMode && api.cuModuleGetLoadingMode(&mode) == 0 &&
                   mode == LOADING_MODE_LAZY;
}

bool devices_load_lazily(void)
{
    return loads_lazily;
}

bool driver_library_is_absent(const char *name)
{
    struct arena arena = {0};
    struct driver driver = devices_describe(&arena).driver;
    const char *directory = parent_of(&arena, driver.path);
    /* The driver opens its PTX compiler by a link, and its other libraries by their whole version. */
    const char *suffix = same_string(name, PTX_COMPILER_NAME) ? "1" : driver.version;
    const char *beside = directory && suffix ? arena_printf(&arena, "%s/%s.so.%s", directory, name, suffix) : NULL;
    bool absent = beside && !objects_include(name) && !path_exists(beside);
    arena_free(&arena);
    return absent;
}

void devices_note_error(int error)
{
    if (error == ERROR_NO_JIT_COMPILER || (error == ERROR_UNKNOWN && driver_library_is_absent(PTX_COMPILER_NAME)))
        jit_missing = true;
}

struct target device_target(const struct device *device)
{
    const struct learnt_machine *machine = learnt;
    struct target target = machine->settings;
    target.sm = device->sm;
    target.cuda = machine->report.driver.cuda;
    target.jit_missing = jit_missing;
    return target;
}

uint64_t devices_alike(int index)
{
    const struct report *machine = devices_known();
    uint64_t alike = 0;
    for (size_t i = 0; i < machine->device_count; i++)
        alike |= machine->devices[i].sm == machine->devices[index].sm ? device_bit((int)i) : 0;
    return alike;
}

int kernel_registers(const void *handle, bool any_device, int device)
{
    struct driver_api api;
    int count, error = ERROR_NOT_INITIALIZED;
    bool has_driver = devices_driver(&api, NULL);
    if (has_driver && any_device && api.cuKernelGetAttribute)
        error = api.cuKernelGetAttribute(&count, FUNCTION_ATTRIBUTE_REGISTERS, (void *)handle, device);
    else if (has_driver && !any_device && api.cuFuncGetAttribute)
        error = api.cuFuncGetAttribute(&count, FUNCTION_ATTRIBUTE_REGISTERS, (void *)handle);
    return error ? -1 : count;
}

uint64_t devices_opened(void)
{
    return opened;
}

bool device_note_opened(int index)
{
    return !(atomic_fetch_or(&opened, device_bit(index)) & device_bit(index));
}

void devices_ask_opened(void)
{
    struct driver_api api;
    unsigned flags;
    const struct report *machine = devices_learn(NULL);
    if (!machine)
        return;
    bool can_ask = devices_driver(&api, NULL) && api.cuDevicePrimaryCtxGetState;
    for (int i = 0, active; can_ask && (size_t)i < machine->device_count; i++)
        if (api.cuDevicePrimaryCtxGetState(i, &flags, &active) == 0 && active)
            device_note_opened(i);
    devices_ask_loading_mode();
}

bool device_was_opened(int index)
{
    return opened & device_bit(index);
}

/* A child cannot use its parent's contexts. The driver's functions are looked up again, because another thread may have
 * been storing them at the fork. */
void devices_after_fork(void)
{
    opened = 0;
    found.unload_count = routes_unload_count() - 1;
}
