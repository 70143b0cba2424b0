/* What the wrappers do with a result. The functions are inline, so that a successful call costs one comparison. */
#pragma once

#include "base/peek.h"
#include "diagnose/error_text.h"
#include "diagnose/failure.h"
#include "diagnose/lifecycle.h"
#include "hooks/trampolines.h"
#include "runtime/routes.h"
#include "track/events.h"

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

INLINE void used_in_driver(struct call call, enum use use, const void *handle, void *stream)
{
    if (failed(call))
        watch_use_failed(call.name, call.error, API_DRIVER, use, handle, stream);
}

INLINE const void *kernel_of_node(const struct kernel_node *node)
{
    return node ? node->function : NULL;
}

INLINE const void *kernel_of_node_v2(struct call call, const struct kernel_node_v2 *node)
{
    struct kernel_node_v2 copy;
    if (!failed(call) || peek(node, &copy, sizeof copy) != sizeof copy)
        return NULL;
    return copy.function ? copy.function : copy.kernel;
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
    if (failed(call) && peek(node, &type, sizeof type) == sizeof type && type == NODE_TYPE_KERNEL)
        watch_use_failed(call.name, call.error, api, USE_LAUNCH, kernel_of_node_v2(call, &node->kernel), NULL);
}

INLINE void *stream_of(struct call call, const struct driver_launch_config *config)
{
    return failed(call) && config ? config->stream : NULL;
}

INLINE void loaded(struct call call, void **handle, const void *image, const char *path)
{
    if (failed(call))
        watch_load_failed(call.name, call.error, image, path);
    else
        watch_load(*handle, image, path, call.real);
}

INLINE void linked(struct call call, int input_type, const void *image, const char *path)
{
    if (failed(call) && input_type <= LINK_INPUT_FATBIN)
        watch_load_failed(call.name, call.error, image, path);
    else if (input_type == LINK_INPUT_FATBIN)
        watch_link_input(image, path, call.real);
}

INLINE void looked_up(struct call call, enum use use, void *handle, const char *name, enum symbol_kind kind)
{
    if (failed(call))
        watch_lookup_failed(call.name, call.error, use, handle, name, kind);
}

/* Records a module or kernel handle that came from a library. It can still fail later, on another GPU or for a missing
 * name. */
INLINE void derived(struct call call, void **handle, void *library, const char *kernel)
{
    looked_up(call, USE_LOOKUP, library, kernel, SYMBOL_KERNEL);
    if (!failed(call))
        watch_derive(*handle, library, kernel);
}

INLINE void found_entry_point(struct call call, const char *name, void **function)
{
    if (!failed(call) && name && function && *function)
        *function = wrap_recognised_pointer(name, *function);
}

INLINE void explained(struct call call, int error, const char **text)
{
    if (!failed(call) && text)
        *text = watch_error_text(error, *text);
}

INLINE void opened_device(struct call call, int device)
{
    if (failed(call))
        watch_open_failed(call.name, call.error, device); /* in eager mode, a new context loads every module */
    else
        watch_device_opened(device, call.real);
}
