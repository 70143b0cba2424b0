/* Advice to install another of PyTorch's builds, for PyTorch itself, what comes with it, and its extensions. */
#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/torch_wheels.h"
#include "host/components.h"
#include "host/urls.h"

struct torch_wheel {
    unsigned cuda; /* 128 for the variant cu128 */
    const struct torch_release *release;
    unsigned missing_sm; /* another of the GPUs that it does not cover, or 0 */
    bool other_python;   /* it has no wheel for the environment's Python */
};

static const char *installed_version(const struct advice_context *context)
{
    const struct library *library = context->library;
    return library->torch ? library->torch : context->project->is_pytorch ? library->version : NULL;
}

static bool needs_aarch64(const struct advice_context *context)
{
    return sm_needs_arm(context->sm) || same_string(context->report->machine.cpu, "aarch64");
}

bool torch_variant_covers(const struct torch_variant *variant, struct target target, bool on_aarch64)
{
    /* PyTorch compiles some operators at run time, with the variant's own NVRTC. */
    if (!variant || !gpu_arch_of(target.sm) || toolkit_cannot_target(variant->cuda, target.sm))
        return false;
    if (sm_is_jetson(target.sm) && target.sm < 100 && variant->cuda < TORCH_FIRST_FOR_ORIN)
        return false;
    const unsigned char *sms = on_aarch64 ? variant->aarch64 : variant->x86_64;
    for (size_t i = 0; i < TORCH_MOST_ARCHITECTURES && sms[i]; i++) {
        struct image image = {.kind = IMAGE_CUBIN, .sm = sms[i], .toolkit = variant->cuda};
        if (image_fit(&image, &(struct target){.sm = target.sm, .cuda = target.cuda}) == FIT_USABLE)
            return true;
    }
    return false;
}

static bool covers(const struct advice_context *context, const struct torch_variant *variant, unsigned sm)
{
    return torch_variant_covers(variant, (struct target){.sm = sm, .cuda = context->finding->target.cuda},
                                needs_aarch64(context));
}

bool torch_covers_gpu(const struct advice_context *context)
{
    const char *version = installed_version(context);
    unsigned cuda = torch_variant_of(version, context->library->cuda);
    return torch_is_official(version) &&
           covers(context, torch_variant_for(torch_release_of(version), cuda), context->sm);
}

/* Returns 8 for ".../python3.8", and 0 if the name has no version. */
static unsigned python_minor(const struct library *library)
{
    const char *name = library->python ? file_name_of(library->python) : "";
    return starts_with(name, "python3.") ? parse_version(name + strlen("python"), USUAL_DIGITS).parts[1] : 0;
}

static uint64_t distance(unsigned a, unsigned b)
{
    return a > b ? a - b : b - a;
}

/* Fills in the rest of the wheel, and returns the cost of installing it. The terms of the cost are, largest first: the
 * number of GPUs without code, the need for another Python, the distance from the installed release, the distance by
 * which its CUDA is newer than the driver, and the distance from the installed variant. */
static uint64_t cost_of(const struct advice_context *context, const struct torch_variant *variant,
                        struct torch_wheel *wheel)
{
    const char *version = installed_version(context);
    unsigned installed = torch_release_of(version), python = python_minor(context->library);
    unsigned driver = context->finding->target.cuda;
    uint64_t uncovered = 0;
    for (size_t i = 0; i < context->gpus.count; i++) {
        if (!covers(context, variant, context->gpus.sms[i])) {
            uncovered++;
            wheel->missing_sm = context->gpus.sms[i];
        }
    }
    wheel->other_python = python && (python < wheel->release->oldest_python || python > wheel->release->newest_python);
    return uncovered << 48 | (uint64_t)wheel->other_python << 47 |
           distance(wheel->release->number, installed ? installed : TORCH_RELEASE_WITH_MOST_VARIANTS) << 16 |
           (driver && variant->cuda > driver ? distance(variant->cuda, driver) << 8 : 0) |
           distance(variant->cuda, torch_variant_of(version, context->library->cuda));
}

static bool choose_wheel(const struct advice_context *context, struct torch_wheel *chosen)
{
    const char *version = installed_version(context);
    /* When a Jetson is simulated on x86-64, the failure of the installed wheel says nothing about the aarch64 wheel. */
    bool other_cpu = needs_aarch64(context) && same_string(context->report->machine.cpu, "x86_64");
    unsigned own_release = torch_release_of(version), own_variant = torch_variant_of(version, context->library->cuda);
    uint64_t least = UINT64_MAX;
    for (const struct torch_variant *variant = torch_variants; variant->cuda; variant++) {
        for (const struct torch_release *release = torch_releases; release->number; release++) {
            bool is_installed = !other_cpu && release->number == own_release && variant->cuda == own_variant;
            if (is_installed || torch_variant_for(release->number, variant->cuda) != variant ||
                !covers(context, variant, context->sm))
                continue;
            struct torch_wheel wheel = {.cuda = variant->cuda, .release = release};
            uint64_t cost = cost_of(context, variant, &wheel);
            if (cost < least) {
                least = cost;
                *chosen = wheel;
            }
        }
    }
    return least != UINT64_MAX;
}

static bool comes_in_variants(const struct advice_context *context)
{
    return context->project->torch_wheel && context->prebuilt;
}

/* Whether only one part of PyTorch lacks the GPU. Another variant would not help, because all variants of a release
 * leave the GPU out of that part. */
bool is_gap_in_one_part(const struct advice_context *context)
{
    const struct library *library = context->library;
    bool is_main = library->path && same_string(file_name_of(library->path), "libtorch_cuda.so");
    return context->project->is_pytorch && context->finding->origin == ORIGIN_LIBRARY && torch_covers_gpu(context) &&
           (!is_main || rest_runs(library));
}

/* Whether installing another PyTorch wheel replaces this library, or must come before rebuilding it. A vendor's PyTorch
 * is not replaced for the sake of another package. */
static bool depends_on_torch_wheel(const struct advice_context *context)
{
    const struct library *library = context->library;
    enum code_origin origin = context->finding->origin;
    /* Every variant of one release brings the same Triton, and so the same ptxas. */
    if (!installed_by_python(library) || same_string(context->finding->compiler.name, "ptxas"))
        return false;
    if (context->project->is_pytorch && (!context->prebuilt || origin != ORIGIN_RUN_TIME))
        return context->prebuilt && !is_gap_in_one_part(context);
    if (context->finding->cause == CAUSE_DRIVER_TOO_OLD && origin == ORIGIN_RUN_TIME)
        return false;
    if (comes_in_variants(context) && origin != ORIGIN_RUN_TIME)
        return !library->torch ? !sm_is_jetson(context->sm)
                               : torch_is_official(library->torch) && !torch_covers_gpu(context);
    unsigned driver = context->finding->target.cuda;
    bool unfit = toolkit_cannot_target(library->cuda, context->sm) || (driver && library->cuda / 10 > driver / 10);
    return library->torch && strstr(library->torch, "+cu") && unfit;
}

/* Whether one command can swap the variant and disturb no other package. A label needs an exact release. Another major
 * release of CUDA would leave NVIDIA's old wheels behind, and in a uv project the next `uv run` would undo it. */
static bool can_swap_variant(const struct advice_context *context, struct torch_wheel wheel)
{
    const struct library *library = context->library;
    const char *version = installed_version(context);
    bool is_its_own =
        library->package ? from_python_package(library) && torch_installs(library->package) : library->torch != NULL;
    return is_its_own && !library->pinned && !library->uv_project && !library->downloaded &&
           library->manager != MANAGER_PIXI && torch_is_official(version) &&
           wheel.release->number == torch_release_of(version) &&
           wheel.cuda / 10 == torch_variant_of(version, library->cuda) / 10;
}

static void add_index(struct text *out, unsigned cuda)
{
    struct text index = {0}, shown = {0};
    torch_add_index(&index, cuda);
    text_add_hiding_urls(&shown, text_str(&index));
    if (same_string(text_str(&index), text_str(&shown)))
        add_argument(out, "%s", text_str(&index));
    else
        text_addf(out, " \"${" TORCH_INDEX_VARIABLE "%%/}/cu%u\"", cuda);
    text_free_part(out, &index);
    text_free_part(out, &shown);
}

/* Without the label, pip would take another variant from an extra index. uv's --index-url loses to every other index,
 * and its --index only to UV_TORCH_BACKEND. */
static void add_command(struct text *out, const struct advice_context *context, struct torch_wheel wheel)
{
    const char *version = installed_version(context);
    bool uv = uses_uv(context->library);
    text_add(out, uv && getenv("UV_TORCH_BACKEND") ? "env -u UV_TORCH_BACKEND " : "");
    add_install_command(out, context->library);
    add_argument(out, "torch==%.*s+cu%u", (int)strcspn(version, "+"), version, wheel.cuda);
    text_add(out, uv ? " --index" : " --index-url");
    add_index(out, wheel.cuda);
}

static void name_wheel(struct step *step, const struct advice_context *context, struct torch_wheel wheel,
                       bool extension)
{
    struct text *words = &step->words;
    step->needs = NEEDS_CHANGE;
    const struct torch_release *release = wheel.release;
    text_addf(words, "install PyTorch's cu%u build%s, which covers capability %u.%u", wheel.cuda,
              needs_aarch64(context) ? " for aarch64" : "", DOTTED(context->sm));
    if (wheel.missing_sm)
        text_addf(words, " but not %u.%u (no build covers both)", DOTTED(wheel.missing_sm));
    if (!context->project->is_pytorch && !extension)
        text_addf(words, " and brings its own %s",
                  context->finding->origin == ORIGIN_RUN_TIME || context->finding->origin == ORIGIN_COMPILER
                      ? "compiler"
                      : owner_title(context));
    if (wheel.other_python) {
        text_addf(words, ", in a new environment with Python 3.%u to 3.%u", release->oldest_python,
                  release->newest_python);
    } else if (can_swap_variant(context, wheel)) {
        add_command(begin_change(step, context->library), context, wheel);
        return;
    }
    text_addf(words, ", from release %u.%u at", release->number / 100, release->number % 100);
    add_index(words, wheel.cuda);
    text_add(words, context->library->pinned ? ", with the builds of your other packages that go with it" : "");
    if (context->library->manager == MANAGER_PIXI && !wheel.other_python) { /* `pixi add` has no option for an index */
        text_addf(words, ", by naming that index in %s", manifest_title(context->library));
        add_pixi_command(begin_change(step, context->library), context->library, "install");
    }
}

void advise_torch_wheel(struct fix_list *fixes, const struct advice_context *context)
{
    const struct library *library = context->library;
    bool extension = library->links_libtorch && !comes_in_variants(context) && !context->project->is_pytorch;
    /* A published extension requires its own release of PyTorch. */
    if ((extension && can_search_releases(context)) || fixes->replaces_package)
        return;
    bool depends = depends_on_torch_wheel(context);
    bool beyond_table = torch_release_of(installed_version(context)) > torch_newest_release();
    struct torch_wheel wheel = {0};
    bool chosen = depends && !beyond_table && choose_wheel(context, &wheel);
    bool needs_plan = chosen ? !wheel.other_python && !wheel.missing_sm && !can_swap_variant(context, wheel)
                             : depends && beyond_table;
    if (needs_plan && can_plan(context)) {
        advise_plan(fixes, context, extension);
    } else if (chosen && !(needs_plan && context->report->no_plan)) {
        fixes->step.link = extension ? LINK_FIRST : LINK_OR;
        name_wheel(&fixes->step, context, wheel, extension);
        fixes->replaces_package = !extension;
        fixes->prepares = extension;
    } else if (extension && library->installer != INSTALLER_CONDA && library->torch &&
               toolkit_cannot_target(library->cuda, context->sm)) {
        fixes->step.link = LINK_FIRST;
        fixes->step.needs = NEEDS_CHANGE;
        text_add(&fixes->step.words, "install a PyTorch built with ");
        add_toolkits_for(&fixes->step.words, context->sm);
        text_addf(&fixes->step.words, "; this one has CUDA %u.%u, and its extensions must match it",
                  DOTTED(library->cuda));
        fixes->prepares = true;
    } else if (depends && context->project->is_pytorch) {
        fixes->none_published = context->sm < TORCH_OLDEST_SM;
    }
}
