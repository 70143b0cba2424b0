/* Works out a finding's cause, and writes the reason for it as one sentence. */
#include "advice/advice.h"
#include "base/demangle.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"
#include "catalog/libraries.h"
#include "host/components.h"
#include "verdict/compiler.h"

/* An image's name, which lives until the end of the enclosing block. */
#define NAME_OF(image) image_name(image, (char[IMAGE_NAME_SIZE]){0})

static const struct image *oldest_of_kind(const struct module *module, enum image_kind kind)
{
    const struct image *oldest = NULL;
    for (size_t i = 0; i < module->image_count; i++) {
        const struct image *image = &module->images[i];
        if (image->kind == kind && image->sm && (!oldest || image->sm < oldest->sm))
            oldest = image;
    }
    return oldest;
}

/* Ends a sentence about machine code with the reason why PTX cannot be used instead. */
static void add_why_no_ptx(struct text *out, const struct advice_context *context)
{
    const struct image *ptx = oldest_of_kind(context->verdict.module, IMAGE_PTX);
    if (!ptx) /* the list of images says so, but it is the whole reason only where PTX is forced */
        text_add(out, context->finding->cause == CAUSE_JIT_FORCED ? ", and there is no PTX to compile" : "");
    else if (image_fit(ptx, &context->finding->target) == FIT_FOR_NEWER_GPU)
        text_addf(out, ", and %s is newer than the GPU", NAME_OF(ptx));
    else if (image_fit(ptx, &context->finding->target) == FIT_SUFFIX)
        text_addf(out, ", and %s is tied to another GPU", NAME_OF(ptx));
    else
        text_addf(out, ", and the driver cannot use %s either", NAME_OF(ptx));
}

static void add_likely_build_reason(struct text *out, const struct advice_context *context)
{
    if (context->finding->runtime)
        return;
    if (toolkit_cannot_target(context->toolkit, context->sm))
        text_addf(out, "; it was built with CUDA %u.%u, which cannot target sm_%u", DOTTED(context->toolkit),
                  context->sm);
    else if (context->prebuilt || context->finding->origin != ORIGIN_LIBRARY || context->verdict.image->suffix)
        return;
    else if (is_nvcc_default(context))
        text_addf(out, "; sm_%u is nvcc's default, so the build may not have named an architecture",
                  context->verdict.image->sm);
    else if (module_lone_sm(&context->finding->module) && !context->library->from_index)
        text_add(out, "; a lone architecture usually means a build on another GPU, or with none visible");
}

static void bad_image(struct text *out, const struct advice_context *context)
{
    const struct module *module = context->verdict.module;
    if (module->format == MODULE_UNRECOGNISED)
        text_add(out, "the bytes are not a fatbin, a cubin or PTX");
    else
        text_addf(out, "the image is damaged: %s", module->corruption);
}

static void kernel_not_in_image(struct text *out, const struct advice_context *context)
{
    const struct image *holder = oldest_with_more(context->verdict.module, context->verdict.image);
    const char *picked = NAME_OF(context->verdict.image);
    if (holder)
        text_addf(out, "the driver picks the %s image, and this kernel was compiled out of it; the %s image has it",
                  picked, NAME_OF(holder));
    else
        text_addf(out, "the %s image loads, but has no kernel of this name; it was probably compiled out for that GPU",
                  picked);
}

static void stub_kernel(struct text *out, const struct advice_context *context)
{
    const struct module *module = context->verdict.module;
    const struct image *picked = context->verdict.image;
    text_addf(out, "the driver picks the %s image, in which this kernel %s; ", NAME_OF(picked),
              body_in_words(picked->body));
    size_t count = 0;
    for (size_t i = 0; i < module->image_count; i++)
        if (image_has_more(&module->images[i], picked))
            text_addf(out, "%s %s", count++ ? "" : "it has a real body in", NAME_OF(&module->images[i]));
    if (!count)
        text_add(out,
                 "no image was found with a real body, so it was probably compiled out, unless it is meant to fail");
}

static void jit_forced(struct text *out, const struct advice_context *context)
{
    text_addf(out, "%s fits, but %s makes the driver ignore machine code", NAME_OF(context->verdict.image),
              jit_variable(context)->name);
    add_why_no_ptx(out, context);
}

static void jit_disabled(struct text *out, const struct advice_context *context)
{
    text_addf(out, "only the PTX for %s can serve, and %s forbids compiling it", NAME_OF(context->verdict.image),
              jit_variable(context)->name);
}

static void jit_missing(struct text *out, const struct advice_context *context)
{
    const struct image *image = context->verdict.image;
    if (context->finding->missing_library && image && image->kind == IMAGE_CUBIN)
        text_addf(out, "%s fits, but the driver needs another library for it, and %s is not installed", NAME_OF(image),
                  missing_jit_library(context));
    else
        text_addf(out,
                  "the code must be compiled for this GPU as it loads, and the driver cannot find %s, which does that",
                  missing_jit_library(context));
}

static void ptx_shadowed(struct text *out, const struct advice_context *context)
{
    const struct module *module = context->verdict.module;
    const struct image *usable = module->images, *picked = context->verdict.image;
    while (image_fit(usable, &context->finding->target) != FIT_USABLE)
        usable++;
    bool tied = image_fit(picked, &context->finding->target) == FIT_SUFFIX;
    text_addf(out, "%s would work, but this driver picks %s, which is %s", NAME_OF(usable), NAME_OF(picked),
              tied ? "tied to another GPU" : "too new for it to read");
}

static void ptx_too_new(struct text *out, const struct advice_context *context)
{
    const struct image *image = context->verdict.image;
    const struct driver_release *driver = driver_for_cuda(context->finding->target.cuda);
    text_addf(out, "the PTX for %s fits, but it is version %u.%u, from CUDA %u.%u", NAME_OF(image),
              image->version / 100, image->version % 100, DOTTED(cuda_of_ptx_isa(image->version)));
    if (driver && context->finding->target.cuda)
        text_addf(out, ", and this driver reads only up to %u.%u", driver->ptx_isa / 100, driver->ptx_isa % 100);
    else
        text_add(out, ", which is newer than the driver");
}

static void driver_too_old(struct text *out, const struct advice_context *context)
{
    const struct image *image = context->verdict.image;
    unsigned driver = context->finding->target.cuda;
    if (context->verdict.cause != CAUSE_DRIVER_TOO_OLD)
        text_add(out, "the driver reports that its loader is too old for this module");
    else if (image->concatenated && driver < DRIVER_READS_CONCATENATED)
        text_addf(out, "%s fits, but it was packed with --concat, and a driver before CUDA %u.%u skips such code",
                  NAME_OF(image), DOTTED(DRIVER_READS_CONCATENATED));
    else if (image->kind == IMAGE_TILE)
        text_addf(out, "only the Tile IR can serve, and a driver before CUDA %u cannot compile that",
                  FIRST_TILE_DRIVER / 10);
    else
        text_addf(out, "%s fits, but only a driver for CUDA %u.%u or later can read its format", NAME_OF(image),
                  DOTTED(image_oldest_driver(image)));
}

static void jetson(struct text *out, const struct advice_context *context)
{
    text_add(out, "with this driver a Jetson runs only its own machine code");
    add_why_no_ptx(out, context);
}

static void arch_specific(struct text *out, const struct advice_context *context)
{
    const struct image *image = context->verdict.image;
    if (image->suffix == 'a')
        text_addf(out, "%s would fit, but its 'a' ties it to capability %u.%u alone", NAME_OF(image),
                  DOTTED(image->sm));
    else
        text_addf(out, "%s would fit, but its 'f' ties it to the %u.x family", NAME_OF(image), image->sm / 10);
}

static void add_why_older_code_fails(struct text *out, const struct advice_context *context)
{
    const struct image *image = context->verdict.image;
    bool for_jetson = image_fit(image, &context->finding->target) == FIT_JETSON;
    text_addf(out, "%s %s", NAME_OF(image),
              for_jetson ? "is for a Jetson" : "machine code does not run on a later generation");
    add_why_no_ptx(out, context);
    add_likely_build_reason(out, context);
}

static void gpu_too_new(struct text *out, const struct advice_context *context)
{
    text_add(out, "the GPU is newer than every image: ");
    add_why_older_code_fails(out, context);
}

static void gpu_too_old(struct text *out, const struct advice_context *context)
{
    if (context->verdict.image->kind == IMAGE_TILE) {
        text_addf(out, "no machine code fits, and Tile IR needs a GPU of %u.%u or newer", DOTTED(FIRST_TILE_SM));
        return;
    }
    text_addf(out, "the GPU is older than every image, the oldest of which is %s", NAME_OF(context->verdict.image));
    add_likely_build_reason(out, context);
}

static void not_built(struct text *out, const struct advice_context *context)
{
    text_addf(out, "the build skips sm_%u: ", context->sm);
    add_why_older_code_fails(out, context);
}

static void compiler_refused(struct text *out, const struct advice_context *context)
{
    const struct compiler *compiler = &context->finding->compiler;
    text_addf(out, "the program asked this %s, which is from CUDA %u.%u, to compile for %s; that needs ",
              compiler->name, DOTTED(compiler->release), compiler->asked);
    add_compiler_toolkits(out, context);
}

static void unknown(struct text *out, const struct advice_context *context)
{
    const struct verdict *verdict = &context->verdict;
    if (!context->sm)
        text_add(out, "unknown, since the GPU is not known");
    else if (verdict->cause == CAUSE_NONE && verdict->image->kind == IMAGE_PTX &&
             context->finding->error == LOAD_INVALID_PTX)
        text_addf(out, "the PTX for %s fits this GPU, but the driver could not compile it", NAME_OF(verdict->image));
    else if (verdict->image && verdict->image->kind == IMAGE_TILE)
        text_addf(out,
                  "no machine code fits, so the driver must compile Tile IR %u.%u with " TILE_COMPILER_NAME
                  "; kimgshim cannot tell whether it can",
                  verdict->image->version / 100, verdict->image->version % 100);
    else if (verdict->cause == CAUSE_NONE)
        text_addf(out, "unknown; by the known rules %s should load", NAME_OF(verdict->image));
    else if (verdict->image)
        text_add(out, "no readable image fits, and one is of a kind that kimgshim cannot read");
    else if (oldest_of_kind(verdict->module, IMAGE_LTO))
        text_add(out, "it holds only link-time code, which must be linked before it can load");
    else
        text_add(out, "unknown, since no image could be read");
}

/* Says whether a newer driver would help. Returns false if the reason for the finding's cause must follow. */
static bool explain_runtime(struct text *out, const struct advice_context *context)
{
    unsigned runtime = context->finding->runtime;
    text_addf(out, "the CUDA %u runtime needs a driver for CUDA %u", runtime / 10, runtime / 10);
    if (runtime_dropped_gpu(context)) {
        text_addf(out, ", but updating the driver will not help: CUDA %u has dropped sm_%u", runtime / 10, context->sm);
    } else if (context->finding->cause != CAUSE_DRIVER_TOO_OLD) {
        text_add(out, ", but updating the driver will not help: ");
        return false;
    } else if (context->verdict.cause == CAUSE_NONE) {
        text_addf(out, "; under a newer driver its %s image would load", NAME_OF(context->verdict.image));
    } else if (!context->sm && context->finding->module.image_count) {
        text_add(out, "; updating the driver helps only if one of the images above serves the GPU");
    } else if (!context->sm) {
        text_addf(out, "; updating the driver helps only for a GPU of %u.%u or newer", DOTTED(oldest_sm_for(runtime)));
    }
    return true;
}

static void why_write(struct text *out, const struct advice_context *context)
{
    static void (*const reasons[])(struct text *, const struct advice_context *) = {
        [CAUSE_NONE] = unknown,
        [CAUSE_BAD_IMAGE] = bad_image,
        [CAUSE_KERNEL_NOT_IN_IMAGE] = kernel_not_in_image,
        [CAUSE_STUB_KERNEL] = stub_kernel,
        [CAUSE_JIT_FORCED] = jit_forced,
        [CAUSE_JIT_DISABLED] = jit_disabled,
        [CAUSE_JIT_MISSING] = jit_missing,
        [CAUSE_PTX_SHADOWED] = ptx_shadowed,
        [CAUSE_PTX_TOO_NEW] = ptx_too_new,
        [CAUSE_DRIVER_TOO_OLD] = driver_too_old,
        [CAUSE_JETSON] = jetson,
        [CAUSE_ARCH_SPECIFIC] = arch_specific,
        [CAUSE_GPU_TOO_NEW] = gpu_too_new,
        [CAUSE_GPU_TOO_OLD] = gpu_too_old,
        [CAUSE_NOT_BUILT] = not_built,
        [CAUSE_COMPILER_TOO_OLD] = compiler_refused,
        [CAUSE_COMPILER_TOO_NEW] = compiler_refused,
        [CAUSE_UNKNOWN] = unknown,
    };
    if (!context->finding->runtime || !explain_runtime(out, context))
        reasons[context->finding->cause](out, context);
}

static enum cause cause_of_refusal(const struct compiler *compiler)
{
    struct image asked;
    bool known = compiler->name && image_of_name(compiler->asked, &asked);
    enum cause cause = known ? judge_request(&asked, compiler->release) : CAUSE_NONE;
    return cause == CAUSE_NONE ? CAUSE_UNKNOWN : cause;
}

static enum cause cause_of_load(const struct finding *finding)
{
    struct target target = finding_target(finding);
    enum cause cause = judge_module(&finding->module, &target).cause;
    if (finding->runtime)
        return cause_is_in(cause, MISSING_CODE_CAUSES) ? cause : CAUSE_DRIVER_TOO_OLD;
    /* The images show neither a loader that is too old, nor when the driver needs a library for code other than PTX. */
    if (finding->error == LOAD_LOADER_TOO_OLD)
        return CAUSE_DRIVER_TOO_OLD;
    bool lacks_library = finding->missing_library || (cause == CAUSE_UNKNOWN && finding->error == LOAD_JIT_NOT_FOUND);
    if (cause != CAUSE_NONE && cause != CAUSE_UNKNOWN)
        return cause;
    return lacks_library && finding->target.sm && finding->module.image_count ? CAUSE_JIT_MISSING : CAUSE_UNKNOWN;
}

void finding_judge(struct finding *finding)
{
    if (finding->origin == ORIGIN_COMPILER) {
        finding->cause = cause_of_refusal(&finding->compiler);
        return;
    }
    finding->target.jit_missing |= finding->error == LOAD_JIT_NOT_FOUND && !finding->missing_library;
    finding->target.jit_disabled |= finding->error == LOAD_JIT_DISABLED;
    finding->cause = cause_of_load(finding);
}

void finding_advise(struct arena *arena, const struct report *report, struct finding *finding)
{
    if (finding->jit_seconds) {
        explain_slow_jit(arena, report, finding);
        return;
    }
    finding->kernel_name = name_demangle(arena, finding->kernel);

    struct advice_context context = advice_context_of(report, finding);
    struct text why = {0};
    why_write(&why, &context);
    finding->why = text_to_arena(arena, &why);

    finding->fix = (struct strings){0};
    advice_give(arena, &context, &finding->fix);
}

void finding_explain(struct arena *arena, const struct report *report, struct finding *finding)
{
    finding_judge(finding);
    finding_find_compiler(report, finding);
    finding_advise(arena, report, finding);
}
