#include "host/components.h"

#include "base/util.h"
#include "catalog/drivers.h"

#include <stdlib.h>

unsigned module_toolkit(const struct module *module)
{
    unsigned from_ptx = 0;
    for (size_t i = 0; i < module->image_count; i++) {
        const struct image *image = &module->images[i];
        if (image->toolkit)
            return image->toolkit;
        if (image->kind == IMAGE_PTX)
            from_ptx = cuda_of_ptx_isa(image->version);
    }
    return from_ptx;
}

unsigned cuda_of_version(const char *version)
{
    char *rest;
    unsigned long major = version ? strtoul(version, &rest, 10) : 0;
    if (major == 0 || major > 99 || rest[0] != '.' || rest[1] < '0' || rest[1] > '9')
        return 0;
    return (unsigned)major * 10 + (unsigned)(rest[1] - '0');
}

const char *compiler_name(const struct component *compiler)
{
    return same_string(compiler->name, "nvrtc") ? "NVRTC" : "nvJitLink";
}

static bool can_have_made(const struct component *compiler, unsigned toolkit)
{
    if (!toolkit || !compiler->version)
        return true;
    unsigned release = cuda_of_version(compiler->version);
    if (!release)
        return strtoul(compiler->version, NULL, 10) == toolkit / 10;
    /* The file's name says 11.2 for every later release of CUDA 11, and two releases can share one PTX version. */
    const struct driver_release *own = driver_for_cuda(release);
    return release == toolkit || (release == 112 && toolkit / 10 == 11) ||
           (own && cuda_of_ptx_isa(own->ptx_isa) == toolkit);
}

const struct component *compiler_of(const struct report *report, const struct finding *finding)
{
    static const char *const compilers[] = {"nvrtc", "nvjitlink"};
    if (finding->origin != ORIGIN_RUN_TIME || finding->cause == CAUSE_BAD_IMAGE)
        return NULL;
    for (size_t kind = 0; kind < COUNT_OF(compilers); kind++) {
        for (size_t i = 0; i < report->component_count; i++) {
            const struct component *component = &report->components[i];
            if (same_string(component->name, compilers[kind]) && component->path &&
                can_have_made(component, module_toolkit(&finding->module)))
                return component;
        }
    }
    return NULL;
}
