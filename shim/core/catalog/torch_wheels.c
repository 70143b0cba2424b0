#include "catalog/torch_wheels.h"

#include "base/util.h"
#include "base/version.h"

#include <stdlib.h>

enum {
    MOST_ARCHITECTURES = 8,
    RELEASE_WITH_MOST_VARIANTS = 211,
};

/* From PyTorch's build scripts. Release builds hold no PTX. Oldest variant first. */
static const struct variant {
    unsigned cuda, first_release, last_release;
    unsigned char x86_64[MOST_ARCHITECTURES], aarch64[MOST_ARCHITECTURES];
} variants[] = {
    {102, 111, 112, {37, 50, 60, 70}, {0}},
    {113, 111, 112, {37, 50, 60, 70, 75, 80, 86}, {0}},
    {117, 113, 200, {37, 50, 60, 70, 75, 80, 86}, {0}},
    {118, 200, 205, {37, 50, 60, 70, 75, 80, 86, 90}, {0}},
    {121, 201, 205, {50, 60, 70, 75, 80, 86, 90}, {0}},
    {124, 204, 206, {50, 60, 70, 75, 80, 86, 90}, {0}},
    {126, 206, 208, {50, 60, 70, 75, 80, 86, 90}, {0}},
    {126, 209, 214, {50, 60, 70, 75, 80, 86, 90}, {80, 90}},
    {128, 207, 207, {75, 80, 86, 90, 100, 120}, {0}},
    {128, 208, 208, {70, 75, 80, 86, 90, 100, 120}, {0}},
    {128, 209, 210, {70, 75, 80, 86, 90, 100, 120}, {80, 90, 100, 120}},
    {128, 211, 211, {75, 80, 86, 90, 100, 120}, {80, 90, 100, 120}},
    {130, 209, 214, {75, 80, 86, 90, 100, 120}, {80, 90, 100, 110, 120}},
    {132, 212, 216, {75, 80, 86, 90, 100, 120}, {80, 90, 100, 110, 120}},
};

unsigned torch_release_of(const char *text)
{
    struct version version = parse_version(text, 2);
    return version.count >= 2 && version.parts[0] ? version.parts[0] * 100 + version.parts[1] : 0;
}

unsigned torch_oldest_python(unsigned release)
{
    return release >= 209 ? 10 : release >= 205 ? 9 : release >= 200 ? 8 : 7;
}

static bool covers(const struct variant *variant, bool aarch64, struct target target)
{
    const unsigned char *sms = aarch64 ? variant->aarch64 : variant->x86_64;
    for (size_t i = 0; i < MOST_ARCHITECTURES && sms[i]; i++) {
        struct image image = {.kind = IMAGE_CUBIN, .sm = sms[i], .toolkit = variant->cuda};
        if (image_fit(&image, &target) == FIT_USABLE)
            return true;
    }
    return false;
}

static unsigned distance(unsigned a, unsigned b)
{
    return a > b ? a - b : b - a;
}

bool torch_wheel_for(const struct target *target, const unsigned *others, size_t other_count, bool aarch64,
                     struct torch_wheel installed, struct torch_wheel *wheel)
{
    uint64_t least = UINT64_MAX;
    unsigned wanted = installed.release ? installed.release : RELEASE_WITH_MOST_VARIANTS;
    for (const struct variant *variant = variants; variant < variants + COUNT_OF(variants); variant++) {
        unsigned release = wanted < variant->first_release  ? variant->first_release
                           : wanted > variant->last_release ? variant->last_release
                                                            : wanted;
        bool known_to_fail = installed.fails && variant->cuda == installed.cuda && release == installed.release;
        if (known_to_fail || !covers(variant, aarch64, (struct target){.sm = target->sm, .cuda = target->cuda}))
            continue;
        uint64_t uncovered = 0;
        unsigned lacks = 0;
        for (size_t i = 0; i < other_count; i++) {
            if (!covers(variant, aarch64, (struct target){.sm = others[i], .cuda = target->cuda})) {
                uncovered++;
                lacks = others[i];
            }
        }
        uint64_t cost = uncovered << 32 | distance(release, wanted) << 16 | distance(variant->cuda, installed.cuda);
        if (cost < least) {
            least = cost;
            *wheel = (struct torch_wheel){.cuda = variant->cuda, .release = release, .lacks = lacks};
        }
    }
    return least != UINT64_MAX;
}
