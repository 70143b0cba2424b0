/* The events that the wrappers report on a healthy run. Any thread may call these functions, and they leave errno and
 * CUDA's state unchanged. */
#pragma once

#include <stdbool.h>

enum api {
    API_RUNTIME,
    API_DRIVER,
};

/* What a call wanted to do with the code. It decides whether a failure is printed or deferred. */
enum use {
    USE_LAUNCH, /* a launch, or a kernel node in a graph */
    USE_VARIABLE,
    USE_QUERY,
    USE_LOAD,
    USE_LOOKUP,
    USE_MANAGED, /* the lookup of a managed variable, which runtimes make at start-up */
};

enum symbol_kind {
    SYMBOL_KERNEL = 0,
    SYMBOL_VARIABLE = 1,
};

/* A shared runtime's registrations. `host` is the address by which the program refers to the symbol. */
void watch_register(void **handle, const void *host, const char *name, enum symbol_kind kind);
void watch_unregister(void **handle);

/* An address in the object that registered the module, or NULL. It is needed because unregistering is a tail call,
 * whose return address does not identify that object. */
const void *watch_module_home(void **handle);

/* The driver's handles. A derived one is a library's module, or a kernel of a library, a module or another kernel's
 * handle; `kernel` is the name, if the call had one. `any_device` is set for a CUkernel, which serves every GPU. */
struct load_request;
void watch_load(const void *handle, const struct load_request *request);
void watch_derive(const void *handle, const void *from, const char *kernel, bool any_device);
void watch_unload(const void *handle);

/* The driver's linker has accepted a fatbin, given as an image or a path. */
void watch_link_input(const void *image, const char *path, const void *driver);
