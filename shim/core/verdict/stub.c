#include "verdict/stub.h"

#include "base/util.h"

bool chosen_image(const struct module *module, const struct target *target, size_t *chosen)
{
    struct verdict verdict = judge_module(module, target);
    bool loads = verdict.error == LOAD_SUCCEEDS && verdict.image && verdict.module == module;
    *chosen = loads ? (size_t)(verdict.image - module->images) : 0;
    return loads;
}

/* Machine code and PTX for one target come from the same source, so only optimisation can make their bodies differ. */
bool image_has_more(const struct image *image, const struct image *chosen)
{
    bool same_target = chosen && image->sm == chosen->sm && image->suffix == chosen->suffix;
    return image->has_kernel == PRESENCE_YES || (image->body == BODY_REAL && !same_target);
}

const struct image *oldest_with_more(const struct module *module, const struct image *chosen)
{
    const struct image *oldest = NULL;
    for (size_t i = 0; i < module->image_count; i++) {
        const struct image *image = &module->images[i];
        if (image_has_more(image, chosen) && (!oldest || image->sm < oldest->sm))
            oldest = image;
    }
    return oldest;
}

enum stub_verdict judge_stub(const struct stub *stub, const struct target *target)
{
    struct verdict verdict = judge_module(&stub->module, target);
    if (verdict.cause != CAUSE_STUB_KERNEL)
        return STUB_HARMLESS;
    enum body body = verdict.image->body;
    if (oldest_with_more(&stub->module, verdict.image))
        return body_is_fatal(body) ? STUB_FAULT : STUB_SUSPECT;
    /* A program may launch a kernel just to print. One of CUTLASS's prints only to say that it was compiled out. */
    bool complains = body == BODY_PRINTS && starts_with(stub->kernel, "_ZN7cutlass");
    return body_is_fatal(body) || complains ? STUB_SUSPECT : STUB_HARMLESS;
}
