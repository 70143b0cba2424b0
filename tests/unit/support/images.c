#include "support/images.h"

#include "base/util.h"
#include "catalog/drivers.h"
#include "support/unit.h"

#include <stdlib.h>

static struct image image_of_name(const char *name, unsigned toolkit)
{
    char *rest;
    struct image image = {.kind = starts_with(name, "sm_") ? IMAGE_CUBIN : IMAGE_PTX};
    image.sm = (unsigned)strtoul(strchr(name, '_') + 1, &rest, 10);
    if (*rest == 'a' || *rest == 'f')
        image.suffix = *rest++;
    if (*rest == '@')
        toolkit = (unsigned)strtoul(rest + 1, &rest, 10) * 10 + (unsigned)strtoul(strchr(name, '.') + 1, NULL, 10);
    if (image.kind == IMAGE_PTX) {
        image.version = driver_for_cuda(toolkit)->ptx_isa;
    } else {
        image.version = toolkit >= 130 || image.sm >= 100 ? 108 : 107;
        image.toolkit = toolkit;
    }
    return image;
}

struct module module_of_names(struct arena *arena, const char *names, unsigned toolkit)
{
    struct module module = {.format = MODULE_FATBIN};
    char *rest = arena_strdup(arena, names);
    for (const char *name; (name = strsep(&rest, ","));) {
        module.images = arena_grow(arena, module.images, module.image_count, sizeof *module.images);
        assert_non_null(module.images);
        module.images[module.image_count++] = image_of_name(name, toolkit);
    }
    return module;
}
