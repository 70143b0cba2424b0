#include "host/cuda_driver.h"

#include "base/files.h"
#include "base/util.h"
#include "catalog/drivers.h"
#include "catalog/variables.h"

bool object_is_driver(const struct object *object)
{
    return starts_with(dynamic_soname(object->dynamic).text, "libcuda.so");
}

static bool take_if_driver(const struct object *object, void *context)
{
    struct driver_api *api = context;
    if (!object_is_driver(object))
        return false;
#define FIND_DRIVER_QUERY(name, parameters) api->name = dynamic_symbol(object->dynamic, #name);
    DRIVER_QUERIES(FIND_DRIVER_QUERY)
    return api->cuInit && api->cuDriverGetVersion && api->cuDeviceGetCount && api->cuDeviceGetName &&
           api->cuDeviceGetAttribute && api->cuCtxGetCurrent && api->cuCtxGetDevice;
}

bool driver_find(struct driver_api *api, const void *hint)
{
    struct object object;
    return (object_at(hint, &object) && take_if_driver(&object, api)) || objects_visit(take_if_driver, api);
}

static struct device ask_device(struct arena *arena, const struct driver_api *api, int index)
{
    struct device device = {.index = index};
    int major, minor;
    if (api->cuDeviceGetAttribute(&major, ATTRIBUTE_CAPABILITY_MAJOR, index) == 0 &&
        api->cuDeviceGetAttribute(&minor, ATTRIBUTE_CAPABILITY_MINOR, index) == 0)
        device.sm = (unsigned)(major * 10 + minor);
    char name[256] = "";
    if (api->cuDeviceGetName(name, sizeof name - 1, index) == 0)
        device.name = arena_strdup(arena, name);
    return device;
}

bool driver_ask_machine(struct arena *arena, const struct driver_api *api, struct report *report)
{
    int version, count;
    if (api->cuDriverGetVersion(&version) != 0 || api->cuDeviceGetCount(&count) != 0 || count <= 0)
        return false;
    report->driver.cuda = cuda_of_driver_api(version);
    report->devices = arena_alloc(arena, (size_t)count, sizeof *report->devices);
    report->device_count = report->devices ? (size_t)count : 0;
    for (size_t i = 0; i < report->device_count; i++)
        report->devices[i] = ask_device(arena, api, (int)i);
    return !arena->exhausted;
}

void driver_describe_file(struct arena *arena, const struct driver_api *api, struct driver *driver)
{
    struct object libcuda;
    const char *path = object_at((const void *)api->cuInit, &libcuda) ? object_path(arena, &libcuda) : NULL;
    const char *real = real_path(arena, path);
    driver->path = real ? real : path;
    if (!driver->path || !starts_with(file_name_of(driver->path), "libcuda.so."))
        return;
    /* On Jetson and WSL the file is named libcuda.so.1.1, and that suffix is not a driver version. */
    const char *suffix = file_name_of(driver->path) + strlen("libcuda.so.");
    if (strspn(suffix, DIGITS) >= 3)
        driver->version = suffix;
}

static int device_of(const struct driver_api *api, void *context, const void *current)
{
    int device = -1;
    if (context == current)
        return api->cuCtxGetDevice(&device) == 0 ? device : -1;
    if (!api->cuCtxPushCurrent_v2 || !api->cuCtxPopCurrent_v2 || api->cuCtxPushCurrent_v2(context) != 0)
        return -1;
    if (api->cuCtxGetDevice(&device) != 0)
        device = -1;
    api->cuCtxPopCurrent_v2(&context);
    return device;
}

int driver_device_in_use(const struct driver_api *api, void *stream)
{
    void *current = NULL, *context = NULL;
    if (api->cuCtxGetCurrent(&current) != 0)
        return -1;
    if ((uintptr_t)stream <= LAST_BUILT_IN_STREAM || !api->cuStreamGetCtx || api->cuStreamGetCtx(stream, &context) != 0)
        context = current;
    return context ? device_of(api, context, current) : -1;
}

static bool switched_on(enum variable_role role)
{
    const char *value = NULL;
    for (const struct known_variable *known = NULL; !value && (known = variable_next(known, role));)
        value = getenv(known->name);
    return value && value[0] == '1';
}

void target_read_environment(struct target *target)
{
    target->jit_forced = switched_on(VARIABLE_FORCES_JIT);
    target->jit_disabled = switched_on(VARIABLE_DISABLES_JIT);
}
