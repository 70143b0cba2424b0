/* Advice to use another run-time compiler: NVRTC, nvJitLink, NVVM or ptxas. */
#include "verdict/compiler.h"
#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "host/process.h"

static bool driver_cannot_read(const struct advice_context *context)
{
    return cause_is_in(context->finding->cause, OBSTACLE_CAUSES);
}

/* The range of CUDA releases whose compiler would not have caused this failure. */
static struct toolkits toolkits_for_compiler(const struct advice_context *context)
{
    struct image asked;
    if (driver_cannot_read(context))
        return (struct toolkits){0, context->finding->target.cuda};
    if (!image_of_name(context->finding->compiler.asked, &asked))
        asked = (struct image){.sm = context->sm};
    return toolkits_for_image(&asked);
}

void add_compiler_toolkits(struct text *out, const struct advice_context *context)
{
    struct toolkits able = toolkits_for_compiler(context);
    add_toolkits(out, able.first, able.last);
}

/* The release in the range that is nearest to the compiler's own; 0 if the range is not known. */
static unsigned nearest_release(const struct advice_context *context)
{
    struct toolkits able = toolkits_for_compiler(context);
    return context->toolkit < able.first ? able.first : able.last;
}

/* The requirement has an upper limit for two reasons. A program loads the compiler by a name that includes its major
 * release, and the driver cannot read PTX from a newer release than its own. */
static void add_requirement(struct text *out, const char *package, const struct advice_context *context)
{
    unsigned nearest = nearest_release(context), driver = context->finding->target.cuda;
    if (nearest < context->toolkit)
        add_argument(out, "%s<%u.%u", package, nearest / 10, nearest % 10 + 1);
    else if (driver / 10 == nearest / 10 && driver >= nearest)
        add_argument(out, "%s>=%u.%u,<%u.%u", package, DOTTED(nearest), driver / 10, driver % 10 + 1);
    else
        add_argument(out, "%s>=%u.%u,<%u", package, DOTTED(nearest), nearest / 10 + 1);
}

/* The variable that tells Triton which ptxas to run, if Triton ran this one; or NULL. */
static const char *triton_variable(const struct advice_context *context)
{
    static const char usual[] = "TRITON_PTXAS_PATH", for_blackwell[] = "TRITON_PTXAS_BLACKWELL_PATH";
    const char *path = context->finding->compiler.file.path;
    if (same_string(report_variable(context->report, for_blackwell), path))
        return for_blackwell;
    if (same_string(report_variable(context->report, usual), path))
        return usual;
    if (!strstr(path, "/triton/backends/nvidia/bin/") && !strstr(path, "/triton/third_party/cuda/bin/"))
        return NULL;
    return ends_with(path, "-blackwell") ? for_blackwell : usual;
}

/* Advises installing NVIDIA's wheel with ptxas and setting Triton's variable to it. Triton's own ptxas is not
 * replaced. */
static void point_triton_elsewhere(struct text *step, const struct advice_context *context, const char *variable)
{
    const struct library *file = &context->finding->compiler.file;
    unsigned major = nearest_release(context) / 10;
    const char *inside = strstr(file->path, "-packages/triton/");
    if (inside && toolkit_predates_generation(context->toolkit, context->sm)) {
        text_add(step, "install a Triton, or a PyTorch with one, that is made for ");
        add_compiler_toolkits(step, context);
        text_add(step, "; this one does not know the GPU's generation, so another ptxas will not help");
        return;
    }
    text_addf(step, "set %s to a ptxas from ", variable);
    add_compiler_toolkits(step, context);
    if (!inside || !from_python_package(file) || (major != 12 && major != 13))
        return;
    text_add(step, ": ");
    add_install_command(step, file);
    add_requirement(step, major == 12 ? "nvidia-cuda-nvcc-cu12" : "nvidia-cuda-nvcc", context);
    text_add(step, " && export");
    add_argument(step, "%s=%.*s-packages/nvidia/%s/bin/ptxas", variable, (int)(inside - file->path), file->path,
                 major == 12 ? "cuda_nvcc" : "cu13");
}

static void replace_compiler(struct text *step, const struct advice_context *context)
{
    const struct compiler *compiler = &context->finding->compiler;
    const struct library *file = &compiler->file;
    unsigned nearest = nearest_release(context);
    bool in_conda = file->installer == INSTALLER_CONDA && file->package;
    bool in_own_wheel = from_python_package(file) && starts_with(file->package, "nvidia");
    bool same_major = nearest / 10 == context->toolkit / 10;
    /* A program loads a library by a name that includes the major release, and a wheel may hold a private copy. */
    bool fits_in_place = same_major || (same_string(compiler->name, "ptxas") && !in_own_wheel);
    if (from_python_package(file) && !in_own_wheel)
        text_addf(step, "replace %s, which brings this %s, with a build for ", file->package, compiler->name);
    else if (fits_in_place || in_conda)
        text_addf(step, "replace this %s %u.%u with one from ", compiler->name, DOTTED(context->toolkit));
    else
        text_addf(step, "replace the program or package that uses %s %u with a build for ", compiler->name,
                  context->toolkit / 10);
    add_compiler_toolkits(step, context);
    if (nearest && (in_conda || (in_own_wheel && same_major && !file->torch && !file->pinned))) {
        text_add(step, ": ");
        add_install_command(step, file);
        add_requirement(step, in_conda ? "cuda-version" : file->package, context);
    } else if (!from_python_package(file)) {
        text_add(step, "; another toolkit on PATH may not be the one in use");
    }
}

static bool compiler_is_at_fault(const struct advice_context *context)
{
    const struct finding *finding = context->finding;
    if (finding->origin != ORIGIN_RUN_TIME)
        return finding->origin == ORIGIN_COMPILER;
    if (driver_cannot_read(context))
        return finding->cause != CAUSE_PTX_SHADOWED && finding->target.cuda &&
               !toolkit_cannot_target(finding->target.cuda, context->sm);
    return toolkit_cannot_target(context->toolkit, context->sm);
}

void advise_other_compiler(struct fix_list *fixes, const struct advice_context *context)
{
    const struct compiler *compiler = &context->finding->compiler;
    struct text *step = &fixes->step;
    if (!compiler_is_at_fault(context))
        return;
    fixes->complete = context->finding->origin == ORIGIN_RUN_TIME;
    if (fixes->replaces_package || fixes->offers_build)
        return;
    struct advice_context of_compiler = *context;
    of_compiler.library = &compiler->file;
    bool is_required = from_python_package(&compiler->file) && starts_with(compiler->file.package, "nvidia") &&
                       (compiler->file.torch || compiler->file.pinned);
    if (is_required && can_plan(&of_compiler)) {
        advise_plan(fixes, &of_compiler, false);
        return;
    }
    text_add(step, fixes->count ? "or " : "");
    if (!compiler->name || !compiler->file.path) {
        text_add(step, "replace the compiler that made it");
        if (context->toolkit)
            text_addf(step, " (the ptxas or nvcc of CUDA %u.%u)", DOTTED(context->toolkit));
        text_add(step, " with one from ");
        add_compiler_toolkits(step, context);
        text_add(step, "; another toolkit on PATH may not be the one in use");
    } else if (triton_variable(context)) {
        point_triton_elsewhere(step, context, triton_variable(context));
    } else {
        replace_compiler(step, context);
    }
}

void advise_other_request(struct fix_list *fixes, const struct advice_context *context)
{
    const struct compiler *compiler = &context->finding->compiler;
    struct image own = {.kind = starts_with(compiler->asked, "compute_") ? IMAGE_PTX : IMAGE_CUBIN, .sm = context->sm};
    char name[IMAGE_NAME_SIZE];
    if (judge_request(&own, compiler->release) == CAUSE_NONE)
        text_addf(&fixes->step, "have the program ask for %s, which is this GPU's own and which this %s knows",
                  image_name(&own, name), compiler->name);
}
