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
static void point_triton_elsewhere(struct step *step, const struct advice_context *context, const char *variable)
{
    struct text *words = &step->words;
    const struct library *file = &context->finding->compiler.file;
    unsigned major = nearest_release(context) / 10;
    const char *inside = strstr(file->path, "-packages/triton/");
    if (inside && toolkit_predates_generation(context->toolkit, context->sm)) {
        text_add(words, "install a Triton, or a PyTorch with one, that is made for ");
        add_compiler_toolkits(words, context);
        text_add(words, "; this one does not know the GPU's generation, so another ptxas will not help");
        return;
    }
    text_addf(words, "set %s to a ptxas from ", variable);
    add_compiler_toolkits(words, context);
    if (!inside || !from_python_package(file) || (major != 12 && major != 13))
        return;
    struct text *command = begin_change(step, file);
    add_install_command(command, file);
    add_requirement(command, major == 12 ? "nvidia-cuda-nvcc-cu12" : "nvidia-cuda-nvcc", context);
    text_add(command, " && export");
    add_argument(command, "%s=%.*s-packages/nvidia/%s/bin/ptxas", variable, (int)(inside - file->path), file->path,
                 major == 12 ? "cuda_nvcc" : "cu13");
}

static const struct library *caller_of(const struct advice_context *context)
{
    const struct finding *finding = context->finding;
    return finding->compiler.caller || finding->origin == ORIGIN_COMPILER ? finding->compiler.caller : context->library;
}

static bool is_nvidias_wheel(const struct library *file)
{
    return from_python_package(file) && starts_with(file->package, "nvidia");
}

static bool stays_in_major(const struct advice_context *context)
{
    return nearest_release(context) / 10 == context->toolkit / 10;
}

/* From CUDA 12 on, conda has a package for each part of the toolkit, and cudatoolkit holds none of them. */
static const char *conda_package_of(const struct advice_context *context)
{
    const char *name = context->finding->compiler.name;
    return nearest_release(context) < 120   ? "cudatoolkit"
           : same_string(name, "NVRTC")     ? "cuda-nvrtc"
           : same_string(name, "nvJitLink") ? "libnvjitlink"
                                            : "cuda-nvcc";
}

/* A program loads a library by a name that includes the major release. Changing that release in place would remove the
 * library that the program needs, unless an earlier step or conda's solver replaces the program too. */
static void replace_compiler(struct fix_list *fixes, const struct advice_context *context)
{
    const struct compiler *compiler = &context->finding->compiler;
    const struct library *file = &compiler->file, *caller = caller_of(context);
    struct text *words = &fixes->step.words;
    bool in_conda = file->installer == INSTALLER_CONDA && file->package;
    bool in_own_wheel = is_nvidias_wheel(file);
    bool caller_follows = fixes->prepares || (in_conda && caller && caller->installer == INSTALLER_CONDA);
    bool fits_in_place =
        stays_in_major(context) || caller_follows || (same_string(compiler->name, "ptxas") && !in_own_wheel);
    if (from_python_package(file) && !in_own_wheel)
        text_addf(words, "replace %s, which brings this %s, with a build for ", file->package, compiler->name);
    else if (fits_in_place)
        text_addf(words, "replace this %s %u.%u with one from ", compiler->name, DOTTED(context->toolkit));
    else if (caller && from_python_package(caller))
        text_addf(words, "replace %s, which uses %s %u, with a build for ", caller->package, compiler->name,
                  context->toolkit / 10);
    else
        text_addf(words, "replace the program or package that uses %s %u with a build for ", compiler->name,
                  context->toolkit / 10);
    add_compiler_toolkits(words, context);
    bool in_place = in_conda ? fits_in_place : in_own_wheel && stays_in_major(context) && !file->torch && !file->pinned;
    if (nearest_release(context) && in_place) {
        struct text *command = begin_change(&fixes->step, file);
        fixes->step.needs |= stays_in_major(context) || fixes->prepares ? 0 : NEEDS_MAJOR_UNUSED;
        add_install_command(command, file);
        add_with_value(command, "", in_conda && !stays_in_major(context) ? conda_package_of(context) : NULL);
        add_requirement(command, in_conda ? "cuda-version" : file->package, context);
    } else if (!file->package) {
        text_add(words, "; another toolkit on PATH may not be the one in use");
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

/* cuda-pathfinder gives a package the newest NVRTC among NVIDIA's wheels, or else the system's, even if that is of
 * another major release than the package. Returns whether the package is right, and this step changes what it gets. */
static bool advise_own_nvrtc(struct fix_list *fixes, const struct advice_context *context, const struct library *caller)
{
    const struct library *file = &context->finding->compiler.file;
    bool is_for_12 = ends_with(caller->package, "cuda12x") ||
                     (same_string(caller->package, "cuda_bindings") && major_of_version(caller->version) == 12);
    bool must_go = from_python_package(file);
    if (!is_for_12 || nearest_release(context) / 10 != 12 || !same_string(context->finding->compiler.name, "NVRTC") ||
        (must_go && !is_nvidias_wheel(file)) || file->torch || caller->target || caller->manager == MANAGER_PIXI)
        return false;
    text_addf(&fixes->step.words, "give %s the NVRTC of its own CUDA release, in place of this one", caller->package);
    struct text *command = begin_change(&fixes->step, caller);
    if (must_go) {
        add_uninstall_command(command, caller);
        add_argument(command, "%s", file->package);
        text_add(command, " && ");
    }
    add_install_command(command, caller);
    text_add(command, " nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12");
    return fixes->replaces_package = true;
}

/* A package that is named for one major release of CUDA needs the compiler of that release. */
void advise_other_caller(struct fix_list *fixes, const struct advice_context *context)
{
    const struct library *caller = caller_of(context);
    if (!compiler_is_at_fault(context) || fixes->replaces_package || fixes->offers_build || !caller ||
        !from_python_package(caller) || !context->finding->compiler.file.path || stays_in_major(context) ||
        same_string(context->finding->compiler.name, "ptxas"))
        return;
    struct advice_context of_caller = *context;
    of_caller.library = caller;
    of_caller.project = project_of(caller);
    if (advise_own_nvrtc(fixes, context, caller))
        return;
    if (is_nvidias_wheel(&context->finding->compiler.file) && of_caller.project->name &&
        can_plan_new_name(&of_caller)) {
        advise_plan(fixes, &of_caller, false);
        return;
    }
    if (of_caller.project->by_extra || of_caller.project->closed_source ||
        !advise_renamed(fixes, &of_caller, nearest_release(context) / 10))
        return;
    fixes->step.link = fixes->count ? LINK_OR : LINK_FIRST;
    fixes->prepares = true;
}

void advise_other_compiler(struct fix_list *fixes, const struct advice_context *context)
{
    const struct compiler *compiler = &context->finding->compiler;
    struct text *words = &fixes->step.words;
    if (!compiler_is_at_fault(context))
        return;
    fixes->complete = context->finding->origin == ORIGIN_RUN_TIME;
    if (fixes->replaces_package || fixes->offers_build)
        return;
    struct advice_context of_compiler = *context;
    of_compiler.library = &compiler->file;
    bool is_required = is_nvidias_wheel(&compiler->file) && (compiler->file.torch || compiler->file.pinned);
    if (is_required && !fixes->prepares && can_plan(&of_compiler)) {
        advise_plan(fixes, &of_compiler, false);
        return;
    }
    fixes->step.link = fixes->prepares ? LINK_THEN : LINK_OR;
    fixes->step.needs = NEEDS_CHANGE | (nearest_release(context) ? NEEDS_NEW_BUILD : 0);
    fixes->step.toolkits = toolkits_for_compiler(context);
    fixes->step.library = &compiler->file;
    if (!compiler->name || !compiler->file.path) {
        text_add(words, "replace the compiler that made it");
        if (context->toolkit)
            text_addf(words, " (the ptxas or nvcc of CUDA %u.%u)", DOTTED(context->toolkit));
        text_add(words, " with one from ");
        add_compiler_toolkits(words, context);
        text_add(words, "; another toolkit on PATH may not be the one in use");
    } else if (triton_variable(context)) {
        point_triton_elsewhere(&fixes->step, context, triton_variable(context));
    } else {
        replace_compiler(fixes, context);
    }
}

void advise_other_request(struct fix_list *fixes, const struct advice_context *context)
{
    const struct compiler *compiler = &context->finding->compiler;
    struct image own = {.kind = starts_with(compiler->asked, "compute_") ? IMAGE_PTX : IMAGE_CUBIN, .sm = context->sm};
    char name[IMAGE_NAME_SIZE];
    if (judge_request(&own, compiler->release) == CAUSE_NONE)
        text_addf(&fixes->step.words, "have the program ask for %s, which is this GPU's own and which this %s knows",
                  image_name(&own, name), compiler->name);
}
