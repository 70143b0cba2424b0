/* The process in which `simulate` checks that the driver starts on the simulated GPUs. */
#include "host/cuda_api.h"
#include "kimgshim/simulate/machine.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SECONDS_UNTIL_HUNG = 60
};

static void *driver;

static void *driver_function(const char *name)
{
    void *function = dlsym(driver, name);
    if (!function)
        exit(printf("libcuda.so.1 has no %s\n", name) != 0);
    return function;
}

static void expect_success(const char *call, int error)
{
    const char *name = NULL;
    if (!error)
        return;
    ((int (*)(int, const char **))driver_function("cuGetErrorName"))(error, &name);
    printf("%s returned %d (%s)\n", call, error, name ? name : "an unknown error");
    exit(1);
}

#define CALL(name, parameters, ...) expect_success(#name, ((int(*) parameters)driver_function(#name))(__VA_ARGS__))

int start_check_main(int count, char **capabilities)
{
    alarm(SECONDS_UNTIL_HUNG);
    driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver) {
        puts(dlerror());
        return 1;
    }
    CALL(cuInit, (unsigned), 0);
    for (int device = 0; device < count; device++) {
        int major = 0, minor = 0;
        void *context;
        CALL(cuDeviceGetAttribute, (int *, int, int), &major, ATTRIBUTE_CAPABILITY_MAJOR, device);
        CALL(cuDeviceGetAttribute, (int *, int, int), &minor, ATTRIBUTE_CAPABILITY_MINOR, device);
        if (major * 10 + minor != strtol(capabilities[device], NULL, 10)) {
            printf("the driver takes sm_%s for sm_%d%d\n", capabilities[device], major, minor);
            return 1;
        }
        CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, device);
    }
    return 0;
}
