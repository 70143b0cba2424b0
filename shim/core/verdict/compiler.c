#include "verdict/compiler.h"

#include "base/util.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"

enum {
    FIRST_TOOLKIT_WITH_A = 120,
    FIRST_TOOLKIT_WITH_F = 129,
};

bool image_of_name(const char *name, struct image *image)
{
    bool ptx = name && starts_with(name, "compute_");
    if (!ptx && !(name && (starts_with(name, "sm_") || starts_with(name, "lto_"))))
        return false;
    *image = (struct image){.kind = ptx ? IMAGE_PTX : IMAGE_CUBIN};
    return image_parse_architecture(strchr(name, '_') + 1, image);
}

struct toolkits toolkits_for_image(const struct image *image)
{
    const struct gpu_arch *arch = gpu_arch_of(image->sm);
    if (!arch)
        return (struct toolkits){0};
    unsigned for_suffix = image->suffix == 'f' ? FIRST_TOOLKIT_WITH_F : image->suffix ? FIRST_TOOLKIT_WITH_A : 0;
    return (struct toolkits){arch->first_toolkit > for_suffix ? arch->first_toolkit : for_suffix, arch->last_toolkit};
}

enum cause judge_request(const struct image *image, unsigned release)
{
    struct toolkits able = toolkits_for_image(image);
    if (!release)
        return CAUSE_NONE;
    /* The catalog has every target of the CUDA releases that it knows. */
    if (able.first ? release < able.first : release <= driver_newest()->cuda)
        return CAUSE_COMPILER_TOO_OLD;
    return able.last && release > able.last ? CAUSE_COMPILER_TOO_NEW : CAUSE_NONE;
}
