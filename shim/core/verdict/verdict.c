#include "verdict/verdict.h"

#include "base/util.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"

enum {
    FIRST_MIXED_SM = 80 /* drivers that mix Jetson and desktop code no longer support older Jetsons */
};

/* The kinds of image that the driver loads, in the order in which it prefers them. */
static const enum image_kind loadable_kinds[] = {IMAGE_CUBIN, IMAGE_PTX, IMAGE_TILE};

static const char *const cause_names[] = {
#define CAUSE_NAME(enumerator, name) [enumerator] = (name),
    CAUSES(CAUSE_NAME)};

const char *cause_name(enum cause cause)
{
    return (size_t)cause < COUNT_OF(cause_names) ? cause_names[cause] : NULL;
}

_Static_assert(COUNT_OF(cause_names) < 32, "a set of causes needs a bit for each");

bool cause_is_in(enum cause cause, unsigned set)
{
    return set >> cause & 1;
}

/* The enumerators are numbered in the order of CAUSES, which is the order of precedence. */
static bool cause_precedes(enum cause cause, enum cause other)
{
    return cause < other;
}

static unsigned driver_of(const struct target *target)
{
    return target->cuda ? target->cuda : driver_newest()->cuda;
}

static unsigned larger(unsigned a, unsigned b)
{
    return a > b ? a : b;
}

/* A version of Tile IR has the number of the CUDA release that brought it. */
static unsigned cuda_of_tile_version(unsigned version)
{
    unsigned minor = version % 100;
    return version / 100 * 10 + (minor < 9 ? minor : 9);
}

/* Whether the driver does not see the image at all. */
static bool is_skipped(const struct image *image, const struct target *target)
{
    return image->concatenated && driver_of(target) < DRIVER_READS_CONCATENATED;
}

unsigned image_oldest_driver(const struct image *image)
{
    unsigned oldest = image->compression == COMPRESSION_ZSTD ? DRIVER_READS_ZSTD : 0;
    if (image->concatenated)
        oldest = DRIVER_READS_CONCATENATED;
    if (image->kind == IMAGE_TILE)
        return larger(oldest, larger(FIRST_TILE_DRIVER, cuda_of_tile_version(image->version)));
    if (image->kind == IMAGE_PTX)
        return larger(oldest, cuda_of_ptx_isa(image->version));
    if (image->kind != IMAGE_CUBIN)
        return oldest;
    if (image->version >= CODE_VERSION_ABI_8)
        oldest = larger(oldest, image->sm < FIRST_ABI_8_SM ? 130 : DRIVER_READS_ABI_8);
    /* Machine code runs on every driver of its toolkit's major release. */
    const struct gpu_arch *arch = gpu_arch_of(image->sm);
    unsigned toolkit = image->toolkit ? image->toolkit : arch ? arch->first_toolkit : 0;
    return larger(oldest, toolkit / 10 * 10);
}

static enum fit fit_of_architecture(const struct image *image, const struct target *target)
{
    unsigned built = sm_canonical(image->sm), gpu = sm_canonical(target->sm);
    if (built == gpu)
        return FIT_USABLE;
    if (image->sm > target->sm)
        return FIT_FOR_NEWER_GPU;
    bool same_family = built / 10 == gpu / 10;
    if (image->kind == IMAGE_PTX)
        return image->suffix == 'a' || (image->suffix == 'f' && !same_family) ? FIT_SUFFIX : FIT_USABLE;
    if (!same_family)
        return FIT_FOR_OLDER_GPU;
    if (image->suffix == 'a')
        return FIT_SUFFIX;
    bool crosses_to_jetson = sm_is_jetson(built) || sm_is_jetson(gpu);
    bool may_cross = driver_of(target) >= DRIVER_MIXES_JETSON_CODE && built >= FIRST_MIXED_SM;
    return crosses_to_jetson && !may_cross ? FIT_JETSON : FIT_USABLE;
}

/* NVIDIA's specification says that Tile IR is portable to every platform that supports its version or a later one. It
 * does not cover an older driver of the same major release, the architecture in a fatbin's entry, or CUDA's variables.
 */
static enum fit fit_of_tile(const struct image *image, const struct target *target)
{
    if (target->sm < FIRST_TILE_SM)
        return FIT_FOR_NEWER_GPU;
    if (driver_of(target) < FIRST_TILE_DRIVER || is_skipped(image, target))
        return FIT_FORMAT_TOO_NEW;
    unsigned first_for_gpu = target->sm / 10 == 9 ? 133 : target->sm / 10 == 8 ? 132 : 131;
    bool promised = driver_of(target) >= larger(image_oldest_driver(image), first_for_gpu) &&
                    (image->suffix ? image->sm == target->sm : image->sm <= target->sm);
    return promised && !target->jit_disabled && !target->jit_missing ? FIT_USABLE : FIT_TILE_UNCERTAIN;
}

enum fit image_fit(const struct image *image, const struct target *target)
{
    if (image->kind == IMAGE_LTO)
        return FIT_NEEDS_LINK;
    if (image->kind == IMAGE_TILE)
        return fit_of_tile(image, target);
    if (image->kind != IMAGE_CUBIN && image->kind != IMAGE_PTX)
        return FIT_UNREADABLE;
    enum fit fit = fit_of_architecture(image, target);
    if (fit != FIT_USABLE)
        return fit;
    if (is_skipped(image, target))
        return FIT_FORMAT_TOO_NEW;
    bool readable = image_oldest_driver(image) <= driver_of(target);
    if (image->kind == IMAGE_CUBIN)
        return !readable ? FIT_FORMAT_TOO_NEW : target->jit_forced ? FIT_JIT_FORCED : FIT_USABLE;
    if (target->jit_disabled)
        return FIT_JIT_DISABLED;
    if (target->jit_missing)
        return FIT_JIT_MISSING;
    if (cuda_of_ptx_isa(image->version) > driver_of(target))
        return FIT_ISA_TOO_NEW;
    return readable ? FIT_USABLE : FIT_FORMAT_TOO_NEW;
}

static int specificity(const struct image *image)
{
    return image->suffix == 'a' ? 2 : image->suffix == 'f';
}

/* Whether the driver prefers `image` to an `earlier` one of its kind. It takes the nearest architecture, and then the
 * most specific suffix. */
static bool preferred(const struct image *image, const struct image *earlier, const struct target *target)
{
    if (!earlier || image->sm != earlier->sm)
        return !earlier || image->sm > earlier->sm;
    /* An older driver ignores the suffix of PTX. It takes the last image for exactly this GPU, or the first for an
     * older one. */
    if (image->kind == IMAGE_PTX && driver_of(target) < DRIVER_SEES_PTX_SUFFIX)
        return image->sm == target->sm;
    return specificity(image) > specificity(earlier);
}

static const struct image *best_with_fit(const struct module *module, const struct target *target, enum image_kind kind,
                                         enum fit fit)
{
    const struct image *best = NULL;
    for (size_t i = 0; i < module->image_count; i++) {
        const struct image *image = &module->images[i];
        if (image->kind == kind && image_fit(image, target) == fit && preferred(image, best, target))
            best = image;
    }
    return best;
}

static const struct image *any_with_fit(const struct module *module, const struct target *target, enum fit fit)
{
    const struct image *best = NULL;
    for (size_t i = 0; !best && i < COUNT_OF(loadable_kinds); i++)
        best = best_with_fit(module, target, loadable_kinds[i], fit);
    return best;
}

/* Whether the driver would try this image. The driver chooses before it knows whether it can use the image. */
static bool is_candidate(const struct module *module, const struct image *image, const struct target *target)
{
    if (is_skipped(image, target))
        return false;
    if (image->kind == IMAGE_TILE)
        return fit_of_tile(image, target) == FIT_USABLE;
    enum fit fit = fit_of_architecture(image, target);
    if (image->kind == IMAGE_CUBIN) {
        /* From Blackwell on, the driver takes machine code for another GPU of the family only if it can read the
         * compatibility records inside that code. */
        bool unproven =
            image->sm >= FIRST_ABI_8_SM && image->sm != target->sm && image_oldest_driver(image) > driver_of(target);
        return fit == FIT_USABLE && !unproven && !target->jit_forced;
    }
    if (module->format == MODULE_PTX)
        return true;
    const struct gpu_arch *arch = gpu_arch_of(image->sm);
    if (arch && arch->first_toolkit > driver_of(target))
        return false;
    return fit == FIT_USABLE || (fit == FIT_SUFFIX && driver_of(target) < DRIVER_SEES_PTX_SUFFIX);
}

static const struct image *pick_of_kind(const struct module *module, const struct target *target, enum image_kind kind)
{
    const struct image *best = NULL;
    for (size_t i = 0; i < module->image_count; i++) {
        const struct image *image = &module->images[i];
        if (image->kind == kind && is_candidate(module, image, target) && preferred(image, best, target))
            best = image;
    }
    return best;
}

/* The driver tries one image, and never falls back to another. */
static const struct image *pick(const struct module *module, const struct target *target)
{
    const struct image *picked = NULL;
    for (size_t i = 0; !picked && i < COUNT_OF(loadable_kinds); i++)
        picked = pick_of_kind(module, target, loadable_kinds[i]);
    return picked;
}

static enum load_error error_of(const struct image *picked, const struct target *target)
{
    if (!picked)
        return LOAD_NO_BINARY;
    if (picked->kind == IMAGE_PTX) {
        if (target->jit_disabled)
            return LOAD_JIT_DISABLED;
        if (target->jit_missing)
            return LOAD_JIT_NOT_FOUND;
        if (picked->compression == COMPRESSION_ZSTD && driver_of(target) < DRIVER_READS_ZSTD)
            return LOAD_INVALID_PTX;
        if (cuda_of_ptx_isa(picked->version) > driver_of(target))
            return LOAD_PTX_TOO_NEW;
        if (fit_of_architecture(picked, target) != FIT_USABLE)
            return LOAD_INVALID_PTX;
    }
    return image_oldest_driver(picked) > driver_of(target) ? LOAD_INVALID_IMAGE : LOAD_SUCCEEDS;
}

static struct verdict verdict_of(const struct module *module, enum cause cause, int error, const struct image *image)
{
    return (struct verdict){.cause = cause, .error = error, .image = image, .module = module};
}

/* Finds the cause when no image was built for this GPU. */
static struct verdict judge_architectures(const struct module *module, const struct target *target, int error)
{
    for (size_t i = 0; i < module->image_count; i++) {
        enum fit fit = image_fit(&module->images[i], target);
        if (fit == FIT_UNREADABLE || fit == FIT_TILE_UNCERTAIN)
            return verdict_of(module, CAUSE_UNKNOWN, error, &module->images[i]);
    }

    const struct image *jetson = any_with_fit(module, target, FIT_JETSON);
    if (jetson && sm_is_jetson(target->sm))
        return verdict_of(module, CAUSE_JETSON, error, jetson);
    const struct image *specific = any_with_fit(module, target, FIT_SUFFIX);
    if (specific)
        return verdict_of(module, CAUSE_ARCH_SPECIFIC, error, specific);

    const struct image *older = jetson ? jetson : any_with_fit(module, target, FIT_FOR_OLDER_GPU), *newer = NULL;
    for (size_t i = 0; i < module->image_count; i++) {
        const struct image *image = &module->images[i];
        if (image_fit(image, target) == FIT_FOR_NEWER_GPU && (!newer || image->sm < newer->sm))
            newer = image;
    }
    if (older)
        return verdict_of(module, newer ? CAUSE_NOT_BUILT : CAUSE_GPU_TOO_NEW, error, older);
    return verdict_of(module, newer ? CAUSE_GPU_TOO_OLD : CAUSE_UNKNOWN, error, newer);
}

static struct verdict judge_images(const struct module *module, const struct target *target)
{
    if (module->corruption || module->format == MODULE_UNRECOGNISED)
        return verdict_of(module, CAUSE_BAD_IMAGE, LOAD_INVALID_IMAGE, NULL);
    if (!target->sm)
        return verdict_of(module, CAUSE_UNKNOWN, LOAD_NO_BINARY, NULL);

    const struct image *picked = pick(module, target), *image;
    enum load_error error = error_of(picked, target);
    if (error == LOAD_SUCCEEDS && body_is_stub(picked->body))
        return verdict_of(module, CAUSE_STUB_KERNEL, error, picked);
    if (error == LOAD_SUCCEEDS)
        return verdict_of(module, picked->has_kernel == PRESENCE_NO ? CAUSE_KERNEL_NOT_IN_IMAGE : CAUSE_NONE, error,
                          picked);

    /* The causes for an image that fits the GPU but cannot be used, in order of precedence. */
    static const struct {
        enum fit fit;
        enum cause cause;
    } obstacles[] = {
        {FIT_JIT_FORCED, CAUSE_JIT_FORCED},   {FIT_JIT_DISABLED, CAUSE_JIT_DISABLED},
        {FIT_JIT_MISSING, CAUSE_JIT_MISSING}, {FIT_USABLE, CAUSE_PTX_SHADOWED},
        {FIT_ISA_TOO_NEW, CAUSE_PTX_TOO_NEW}, {FIT_FORMAT_TOO_NEW, CAUSE_DRIVER_TOO_OLD},
    };
    for (size_t i = 0; i < COUNT_OF(obstacles); i++) {
        bool shadowed = obstacles[i].cause == CAUSE_PTX_SHADOWED;
        if (shadowed && (!picked || picked->kind != IMAGE_PTX))
            continue;
        if ((image = any_with_fit(module, target, obstacles[i].fit)))
            return verdict_of(module, obstacles[i].cause, error, shadowed ? picked : image);
    }
    return judge_architectures(module, target, error);
}

/* The driver links a device-linked module again if every part has an image for the GPU. */
static struct verdict judge_parts(const struct module *module, const struct target *target, struct verdict whole)
{
    struct verdict relinked = {0};
    for (size_t i = 0; i < module->part_count; i++) {
        struct verdict part = judge_images(&module->parts[i], target);
        if (part.error != LOAD_SUCCEEDS)
            return cause_precedes(whole.cause, part.cause) ? whole : part;
        if (!relinked.image || image_needs_jit(part.image))
            relinked = verdict_of(part.module, CAUSE_NONE, LOAD_SUCCEEDS, part.image);
    }
    return relinked;
}

struct verdict judge_module(const struct module *module, const struct target *target)
{
    /* The driver forces compiling only when it chooses among a fatbin's images. */
    struct target effective = *target;
    effective.jit_forced &= module->format != MODULE_CUBIN;
    struct verdict whole = judge_images(module, &effective);
    if (whole.error == LOAD_SUCCEEDS || whole.cause == CAUSE_BAD_IMAGE || !module->part_count)
        return whole;
    return judge_parts(module, target, whole);
}

const char *image_rejection_reason(const struct image *image, const struct target *target,
                                   const struct verdict *verdict)
{
    static const char *const reasons[] = {
        [FIT_USABLE] = "usable, but the driver picks another",
        [FIT_FOR_OLDER_GPU] = "for an older GPU",
        [FIT_FOR_NEWER_GPU] = "for a newer GPU",
        [FIT_JETSON] = "this driver keeps Jetson and desktop machine code apart",
        [FIT_SUFFIX] = "its suffix ties it to another GPU",
        [FIT_ISA_TOO_NEW] = "its PTX version is newer than the driver",
        [FIT_FORMAT_TOO_NEW] = "its format is newer than the driver",
        [FIT_JIT_FORCED] = "the environment forces the use of PTX",
        [FIT_JIT_DISABLED] = "the environment forbids compiling PTX",
        [FIT_JIT_MISSING] = "the driver's PTX compiler is missing",
        [FIT_NEEDS_LINK] = "needs an explicit link",
        [FIT_TILE_UNCERTAIN] = "the driver may or may not be able to compile it",
        [FIT_UNREADABLE] = "of a kind that kimgshim cannot read",
    };
    if (!target->sm)
        return "not judged, since the GPU is unknown";
    if (image == verdict->image && verdict->error == LOAD_SUCCEEDS)
        return verdict->cause == CAUSE_NONE          ? "chosen"
               : verdict->cause == CAUSE_STUB_KERNEL ? "chosen, but has only a stub"
                                                     : "chosen, but lacks the kernel";
    if (image == verdict->image && verdict->cause == CAUSE_PTX_SHADOWED)
        return "chosen, although the driver cannot compile it for this GPU";
    enum fit fit = image_fit(image, target);
    return fit == FIT_USABLE && verdict->cause == CAUSE_BAD_IMAGE ? "would fit, but the module is damaged"
                                                                  : reasons[fit];
}
