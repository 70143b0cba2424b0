/* Advice to install another of PyTorch's builds, for PyTorch itself, what comes with it, and its extensions. */
#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/torch_wheels.h"

struct torch_wheel {
    unsigned cuda;       /* 128 for the variant cu128 */
    unsigned release;    /* the release with this variant that is nearest to the installed one */
    unsigned missing_sm; /* for a chosen wheel: another wanted GPU that it does not cover, or 0 */
    bool fails;          /* for the installed wheel: it failed on the GPU, whatever the catalog says */
};

/* "2.5.1+cu118" gives 205; NULL or anything else gives 0. */
static unsigned torch_release_of(const char *text)
{
    struct version version = parse_version(text, USUAL_DIGITS);
    unsigned major = version.parts[0], minor = version.parts[1];
    return version.count >= 2 && major && major < 100 && minor < 100 ? major * 100 + minor : 0;
}

static bool covers(const struct torch_variant *variant, bool aarch64, struct target target)
{
    /* PyTorch compiles some operators at run time, with the variant's own NVRTC. */
    if (toolkit_cannot_target(variant->cuda, target.sm))
        return false;
    const unsigned char *sms = aarch64 ? variant->aarch64 : variant->x86_64;
    for (size_t i = 0; i < TORCH_MOST_ARCHITECTURES && sms[i]; i++) {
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

/* Finds the wheel that covers the target and is the smallest step from the installed release and variant, either of
 * which may be 0 for unknown. One that also covers the `others` is preferred. False if none does. */
static bool torch_wheel_for(const struct target *target, const unsigned *others, size_t other_count, bool aarch64,
                            struct torch_wheel installed, struct torch_wheel *wheel)
{
    uint64_t least = UINT64_MAX;
    unsigned wanted = installed.release ? installed.release : TORCH_RELEASE_WITH_MOST_VARIANTS;
    size_t count;
    for (const struct torch_variant *variant = torch_variants(&count); count--; variant++) {
        unsigned release = wanted < variant->first_release  ? variant->first_release
                           : wanted > variant->last_release ? variant->last_release
                                                            : wanted;
        bool known_to_fail = installed.fails && variant->cuda == installed.cuda && release == installed.release;
        if (known_to_fail || !covers(variant, aarch64, (struct target){.sm = target->sm, .cuda = target->cuda}))
            continue;
        uint64_t uncovered = 0;
        unsigned missing_sm = 0;
        for (size_t i = 0; i < other_count; i++) {
            if (!covers(variant, aarch64, (struct target){.sm = others[i], .cuda = target->cuda})) {
                uncovered++;
                missing_sm = others[i];
            }
        }
        uint64_t cost = uncovered << 32 | distance(release, wanted) << 16 | distance(variant->cuda, installed.cuda);
        if (cost < least) {
            least = cost;
            *wheel = (struct torch_wheel){.cuda = variant->cuda, .release = release, .missing_sm = missing_sm};
        }
    }
    return least != UINT64_MAX;
}

static bool comes_in_variants(const struct advice_context *context)
{
    return context->project->torch_wheel && context->prebuilt;
}

/* Whether installing another PyTorch wheel replaces this library, or must come before rebuilding it. */
static bool depends_on_torch_wheel(const struct advice_context *context)
{
    const struct library *library = context->library;
    /* Every variant of one release brings the same Triton, and so the same ptxas. */
    if (!installed_by_python(library) || same_string(context->finding->compiler.name, "ptxas"))
        return false;
    if (sm_is_jetson(context->sm) && sm_canonical(context->sm) < TORCH_OLDEST_JETSON_SM)
        return false;
    if (context->project->is_pytorch && !context->prebuilt)
        return false;
    if (comes_in_variants(context) && context->finding->origin != ORIGIN_RUN_TIME)
        return context->project->is_pytorch || !sm_is_jetson(context->sm);
    return library->torch && strstr(library->torch, "+cu") && toolkit_cannot_target(library->cuda, context->sm);
}

static const char *installed_version(const struct advice_context *context)
{
    const struct library *library = context->library;
    return library->torch ? library->torch : context->project->is_pytorch ? library->version : NULL;
}

static bool needs_aarch64(const struct advice_context *context)
{
    return sm_is_jetson(context->sm) || same_string(context->report->machine.cpu, "aarch64");
}

static bool choose_wheel(const struct advice_context *context, struct torch_wheel *wheel)
{
    const char *version = installed_version(context), *variant = version ? strstr(version, "+cu") : NULL;
    /* When a Jetson is simulated on x86-64, the failure of the installed wheel says nothing about the aarch64 wheel. */
    bool aarch64 = needs_aarch64(context), other_cpu = aarch64 && same_string(context->report->machine.cpu, "x86_64");
    struct torch_wheel installed = {
        .cuda = variant ? major_of_version(variant + strlen("+cu")) : context->library->cuda,
        .release = torch_release_of(version),
        .fails = context->project->is_pytorch && !other_cpu,
    };
    return torch_wheel_for(&context->finding->target, context->wanted.sms, context->wanted.count, aarch64, installed,
                           wheel);
}

/* Returns 8 for ".../python3.8", and 0 if the name has no version. */
static unsigned python_minor(const struct library *library)
{
    const char *name = library->python ? file_name_of(library->python) : "";
    return starts_with(name, "python3.") ? parse_version(name + strlen("python"), USUAL_DIGITS).parts[1] : 0;
}

static void add_torch_requirement(struct text *out, const char *version, unsigned release)
{
    unsigned installed = torch_release_of(version);
    if (release == installed && version[strspn(version, "0123456789.")] != 'a' && !strstr(version, "dev"))
        add_argument(out, "torch==%.*s", (int)strcspn(version, "+"), version);
    else if (installed && release > installed)
        add_argument(out, "torch>=%u.%u", release / 100, release % 100);
    else
        add_argument(out, "torch==%u.%u.*", release / 100, release % 100);
}

static void add_command(struct text *out, const struct advice_context *context, struct torch_wheel wheel)
{
    const struct library *library = context->library;
    unsigned needed = torch_oldest_python(wheel.release);
    bool old_python = python_minor(library) && python_minor(library) < needed, pixi = library->manager == MANAGER_PIXI;
    if (pixi) {
        text_add(out, ", by requiring");
    } else if (old_python) {
        text_addf(out, ", in a new environment with Python 3.%u or later: pip install", needed);
    } else {
        text_add(out, ": ");
        add_install_command(out, library);
        text_add(out, " --force-reinstall");
    }
    add_torch_requirement(out, installed_version(context), wheel.release);
    /* torchvision and torchaudio are replaced too, because they do not import beside another release or variant of
     * torch. */
    if (library->with_torchvision || same_string(context->project->name, "torchvision"))
        text_add(out, " torchvision");
    if (library->with_torchaudio || same_string(context->project->name, "torchaudio"))
        text_add(out, " torchaudio");
    if (!pixi) {
        text_addf(out, " --index-url " TORCH_INDEX "cu%u", wheel.cuda);
        return;
    }
    /* `pixi add` has no option for an index, so the manifest must be edited. */
    text_addf(out, " with index = \"" TORCH_INDEX "cu%u\"", wheel.cuda);
    if (old_python)
        text_addf(out, ", and Python 3.%u or later,", needed);
    text_addf(out, " in %s: ", manifest_title(library));
    add_pixi_command(out, library, "install");
}

static void name_wheel(struct text *step, const struct advice_context *context, struct torch_wheel wheel,
                       bool extension)
{
    text_addf(step, "%sinstall PyTorch's cu%u build%s, which covers capability %u.%u (that needs ",
              extension ? "first " : "", wheel.cuda, needs_aarch64(context) ? " for aarch64" : "", DOTTED(context->sm));
    add_toolkits_for(step, context->sm);
    text_add(step, ")");
    if (wheel.missing_sm)
        text_addf(step, " but not %u.%u", DOTTED(wheel.missing_sm));
    if (!context->project->is_pytorch && !extension)
        text_addf(step, " and brings its own %s",
                  context->finding->origin == ORIGIN_RUN_TIME || context->finding->origin == ORIGIN_COMPILER
                      ? "compiler"
                      : owner_title(context));
    /* A copy outside any package, such as a LibTorch download, is not replaced by pip. */
    if (from_python_package(context->library) || context->library->torch)
        add_command(step, context, wheel);
}

void advise_torch_wheel(struct fix_list *fixes, const struct advice_context *context)
{
    const struct library *library = context->library;
    bool extension = library->links_libtorch && !comes_in_variants(context) && !context->project->is_pytorch;
    bool depends = depends_on_torch_wheel(context);
    struct torch_wheel wheel = {0};
    if (depends && choose_wheel(context, &wheel)) {
        text_add(&fixes->step, fixes->count && context->finding->origin == ORIGIN_COMPILER ? "or " : "");
        name_wheel(&fixes->step, context, wheel, extension);
        fixes->replaces_package = !extension;
        fixes->prepares = extension;
    } else if (extension && library->installer != INSTALLER_CONDA && library->torch &&
               toolkit_cannot_target(library->cuda, context->sm)) {
        text_add(&fixes->step, "first install a PyTorch built with ");
        add_toolkits_for(&fixes->step, context->sm);
        text_addf(&fixes->step, "; this one has CUDA %u.%u, and its extensions must match it", DOTTED(library->cuda));
        fixes->prepares = true;
    } else if (depends && context->project->is_pytorch) {
        fixes->none_published = context->sm < TORCH_OLDEST_SM;
    }
}
