/* What the wrappers do with a result. The functions are inline, so that a successful call costs one comparison, and so
 * that their return address is the wrapper's. */
#pragma once

#include "diagnose/error_text.h"
#include "diagnose/failure.h"
#include "diagnose/first_launch.h"
#include "diagnose/lifecycle.h"
#include "diagnose/slow_jit.h"
#include "ending/refusal.h"
#include "hooks/trampolines.h"
#include "loaded/peek.h"
#include "route/routes.h"
#include "track/events.h"
#include "track/launched.h"
#include "track/load.h"
#include "track/progress.h"
#include "track/starters.h"

#define INLINE static inline __attribute__((always_inline))

struct call {
    const char *name;
    int error;
    const void *real;
};

INLINE bool failed(struct call call)
{
    return __builtin_expect(call.error != 0, 0);
}

INLINE void registered(void **module, const void *host, const char *name, enum symbol_kind kind)
{
    routes_note_kernel((struct routed_name){HOOK___cudaRegisterFunction, "__cudaRegisterFunction"}, host, name);
    watch_register(module, host, name, kind);
}

INLINE void used_in_runtime(struct call call, enum use use, const void *subject)
{
    if (failed(call))
        watch_use_failed(call.name, call.error, API_RUNTIME, use, subject, NULL);
}

INLINE void used_in_driver(struct call call, enum use use, const void *handle)
{
    if (failed(call))
        watch_use_failed(call.name, call.error, API_DRIVER, use, handle, NULL);
    else
        watch_jit_time(handle, NULL);
}

/* These functions are shared among their many wrappers, since they are seldom called or the call is slow. */
#define SHARED static __attribute__((noinline, unused))

SHARED __attribute__((cold)) void observe_launch(const char *name, int error, const void *kernel, void *stream)
{
    if (error)
        watch_use_failed(name, error, API_DRIVER, USE_LAUNCH, kernel, stream);
    watch_first_launch(name, error, kernel, stream);
}

/* It is a macro so that the stream is read only when it is needed. */
#define LAUNCHED(call, kernel, stream) \
    (failed(call) || !launched_contains(kernel) ? observe_launch((call).name, (call).error, kernel, stream) : (void)0)

INLINE const void *kernel_of_node(const struct kernel_node *node)
{
    return node ? node->function : NULL;
}

/* The driver has read the bytes if the call succeeded. */
INLINE bool read_argument(struct call call, const void *address, void *copy, size_t size)
{
    return failed(call) ? peek(address, copy, size) == size : address && memcpy(copy, address, size);
}

INLINE const void *kernel_of_node_v2(struct call call, const struct kernel_node_v2 *node)
{
    const void *kernel = NULL;
    if (read_argument(call, node, &kernel, sizeof kernel) && !kernel)
        read_argument(call, &node->kernel, &kernel, sizeof kernel);
    return kernel;
}

INLINE void added_node(struct call call, const void *kernel)
{
    LAUNCHED(call, kernel, NULL);
}

/* CUDA 13 added a parameter to cudaGraphAddNode and kept its name. The fifth argument is the node before 13, and a
 * small count from 13 on. */
INLINE const void *node_added(const void *fifth, const void *sixth)
{
    return (uintptr_t)fifth > UINT16_MAX ? fifth : sixth;
}

INLINE void used_graph_node(struct call call, enum api api, const struct graph_node *node)
{
    int type;
    if ((api == API_RUNTIME && !failed(call)) || !read_argument(call, node, &type, sizeof type) ||
        type != NODE_TYPE_KERNEL)
        return;
    if (api == API_RUNTIME)
        used_in_runtime(call, USE_LAUNCH, kernel_of_node_v2(call, &node->kernel));
    else
        added_node(call, kernel_of_node_v2(call, &node->kernel));
}

INLINE void loaded(struct call call, void **handle, const void *image, const char *path, bool preserved)
{
    if (failed(call)) {
        watch_load_failed(call.name, call.error, image, path);
        return;
    }
    watch_load(*handle, &(struct load_request){image, path, call.real, .preserved = preserved});
    watch_jit_time(*handle, NULL);
}

INLINE bool is_preserved(struct call call, const int *options, void *const *values, unsigned count)
{
    for (unsigned i = 0; !failed(call) && options && values && i < count; i++)
        if (options[i] == LIBRARY_OPTION_PRESERVED && values[i])
            return true;
    return false;
}

INLINE void linked(struct call call, int input_type, const void *image, const char *path)
{
    watch_jit_time(NULL, NULL);
    if (failed(call) && input_type <= LINK_INPUT_FATBIN)
        watch_load_failed(call.name, call.error, image, path);
    else if (input_type == LINK_INPUT_FATBIN)
        watch_link_input(image, path, call.real);
}

INLINE void looked_up(struct call call, enum use use, void *handle, const char *name, enum symbol_kind kind)
{
    if (failed(call)) {
        watch_lookup_failed(call.name, call.error, use, handle, name, kind);
        return;
    }
    progress_note();
    watch_jit_time(handle, name);
    if (name && kind == SYMBOL_KERNEL)
        starters_note_kernel_found(__builtin_return_address(0));
}

/* Records a module or kernel handle, which can still fail later, or be of a stub. */
INLINE void derived(struct call call, void **handle, void *from, const char *kernel, bool any_device)
{
    looked_up(call, USE_LOOKUP, from, kernel, SYMBOL_KERNEL);
    if (!failed(call))
        watch_derive(*handle, from, kernel, any_device);
}

INLINE void found_entry_point(struct call call, const char *name, void **function)
{
    starters_note_entry_point(name);
    if (!failed(call) && name && function && *function)
        *function = wrap_recognised_pointer(name, *function);
}

INLINE void explained(struct call call, int error, const char **text)
{
    if (!failed(call) && text)
        *text = watch_error_text(error, *text);
}

INLINE void initialised(struct call call)
{
    watch_jit_time(NULL, NULL);
    starters_note_init(__builtin_return_address(0), !failed(call));
    if (!failed(call))
        watch_initialised(call.real);
}

INLINE void opened_device(struct call call, int device)
{
    watch_jit_time(NULL, NULL);
    if (failed(call))
        watch_open_failed(call.name, call.error, device); /* in eager mode, a new context loads every module */
    else
        watch_device_opened(device, call.real);
}

SHARED void compiled(struct call call, enum compiler_kind kind, void *program, const char *const *options, int count)
{
    if (!failed(call))
        watch_compiler_succeeded(kind, call.real);
    else if (program && count >= 0)
        watch_compiler_failed(&(struct compiler_failure){kind, call.name, call.error, call.real, program,
                                                         request_in(options, (size_t)count)});
}

SHARED void used_link(struct call call, void *link, bool completed)
{
    if (failed(call))
        watch_compiler_failed(
            &(struct compiler_failure){COMPILER_NVJITLINK, call.name, call.error, call.real, NULL, link_request(link)});
    else if (completed)
        watch_compiler_succeeded(COMPILER_NVJITLINK, call.real);
}

SHARED void created_link(struct call call, void **link, const char *const *options, unsigned count)
{
    if (!link)
        return;
    link_request_note(*link, request_in(options, count));
    used_link(call, *link, false);
}

INLINE void sized_log(struct call call, void *program, size_t *size)
{
    if (!failed(call))
        watch_log_size(program, size);
}

INLINE void read_log(struct call call, void *program, char *log)
{
    if (!failed(call))
        watch_log(program, log);
}
