#include "advice/advice.h"

#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"
#include "catalog/variables.h"
#include "host/process.h"

void advise_unsetting(struct fix_list *fixes, const struct advice_context *context)
{
    const struct known_variable *first = jit_variable(context);
    text_add(&fixes->step.words, "let the driver choose");
    text_addf(&fixes->step.command, "unset %s", first->name);
    /* Once the first variable is unset, the driver would obey the next one. */
    for (const struct known_variable *known = first; (known = variable_next(known, first->role));)
        if (report_variable(context->report, known->name))
            text_addf(&fixes->step.command, " %s", known->name);
}

static void advise_restoring_jit(struct fix_list *fixes, const struct advice_context *context)
{
    const struct driver *driver = &context->report->driver;
    text_addf(&fixes->step.words, "%s %s",
              context->report->machine.container ? "mount the host's" : "install the driver's",
              missing_jit_library(context));
    if (driver->version)
        text_addf(&fixes->step.words, " (version %s)", driver->version);
    text_addf(&fixes->step.words, " beside %s", driver->path ? driver->path : "libcuda");
}

/* The oldest driver that the runtime accepts and that loads the module, or NULL. */
static const struct driver_release *driver_that_loads(const struct advice_context *context)
{
    struct target target = context->finding->target;
    for (const struct driver_release *driver; target.cuda && (driver = driver_for_cuda(target.cuda + 1));) {
        target.cuda = driver->cuda;
        if (target.cuda >= context->finding->runtime && module_loads(&context->finding->module, &target))
            return driver;
    }
    return NULL;
}

static void advise_newer_driver(struct fix_list *fixes, const struct advice_context *context)
{
    unsigned runtime = context->finding->runtime;
    /* A maintainer cannot update the drivers of those who install the wheel. */
    if (context->library->own_wheel)
        return;
    /* The driver said that it is too old, but the images do not show which driver is needed. */
    if (!runtime && context->finding->cause != context->verdict.cause) {
        text_add(&fixes->step.words, "update the driver to one for the CUDA release that built the code");
        return;
    }
    const struct driver_release *driver = driver_that_loads(context);
    if (context->finding->cause == CAUSE_PTX_SHADOWED && driver && driver->cuda < DRIVER_MEASURED_TO_SEE_PTX_SUFFIX)
        driver = driver_for_cuda(DRIVER_MEASURED_TO_SEE_PTX_SUFFIX);
    if (runtime && !driver)
        driver = driver_for_cuda(runtime);
    const struct gpu_arch *arch = gpu_arch_of(context->sm);
    unsigned cuda = driver ? driver->cuda : runtime ? runtime : image_oldest_driver(context->verdict.image);
    if (runtime_dropped_gpu(context) || (arch && arch->last_driver && (!driver || driver->branch > arch->last_driver)))
        return;
    if (context->report->machine.jetson || sm_is_jetson(context->sm))
        text_addf(&fixes->step.words, "move to a JetPack release with CUDA %u.%u or later, if the board has one",
                  DOTTED(cuda));
    else if (driver)
        text_addf(&fixes->step.words, "update the %sdriver to %u or later (CUDA %u.%u)",
                  context->report->machine.wsl         ? "Windows "
                  : context->report->machine.container ? "host's "
                                                       : "",
                  driver->branch, DOTTED(cuda));
    else
        text_addf(&fixes->step.words, "update the driver to one for CUDA %u.%u or later", DOTTED(cuda));
    /* That package has the whole of a newer driver's user-space part, so its PTX compiler matches its libcuda. */
    if (!context->report->machine.wsl && takes_forward_compatibility(context->sm, context->finding->device.name))
        text_addf(&fixes->step.words,
                  "; without an administrator, try NVIDIA's cuda-compat package for CUDA %u.%u in LD_LIBRARY_PATH",
                  DOTTED(cuda));
}

/* Machine code avoids the need to compile PTX. */
static void advise_machine_code(struct fix_list *fixes, const struct advice_context *context)
{
    if (context->finding->origin != ORIGIN_RUN_TIME && !context->finding->target.jit_forced &&
        !context->finding->missing_library && !fixes->searches && context->sm &&
        !(context->prebuilt && is_runtime_alone(context->finding)))
        advise_rebuild(fixes, context);
}

static void advise_wider_target(struct fix_list *fixes, const struct advice_context *context)
{
    if (!fixes->rebuilds)
        return;
    fixes->step.link = context->wanted.own_suffix ? LINK_NONE : LINK_OR;
    if (context->wanted.own_suffix)
        text_addf(&fixes->step.words,
                  "instead of this GPU's own sm_%ua you can add sm_%uf, which covers the family, or plain PTX",
                  context->sm, context->sm / 10 * 10);
    else
        text_addf(&fixes->step.words, "add plain PTX (compute_%u), which later GPUs can compile",
                  context->verdict.image->sm);
}

static void advise_on_run_time_code(struct fix_list *fixes, const struct advice_context *context)
{
    if (context->finding->origin != ORIGIN_RUN_TIME)
        return;
    text_addf(&fixes->step.words, "have the program compile for sm_%u (", context->sm);
    add_toolkits_for(&fixes->step.words, context->sm);
    text_add(&fixes->step.words, "); if it keeps compiled kernels in a cache that another GPU filled, delete that");
    fixes->complete = true;
}

/* Frameworks cache the code that they compile at run time, and machines with different GPUs may share a home
 * directory. */
static void advise_clearing_cache(struct fix_list *fixes, const struct advice_context *context)
{
    const struct library *library = context->library;
    for (size_t i = 0; library->path && !library->package && !library->source && kernel_caches[i]; i++) {
        const char *cache = strstr(library->path, kernel_caches[i]);
        const char *end = cache ? strchr(cache + strlen(kernel_caches[i]) - 1, '/') : NULL;
        if (!end)
            continue;
        /* Deleting the cache does not help if the same toolkit would compile the code again and cannot target the
         * GPU. */
        if (context->finding->cause != CAUSE_BAD_IMAGE && toolkit_cannot_target(context->toolkit, context->sm))
            return;
        struct step *step = &fixes->step;
        text_add(&step->words, "have the code compiled again, by deleting its cache");
        text_add(&step->command, "rm -r");
        add_argument(&step->command, "%.*s", (int)(end - library->path), library->path);
        if (library->links_libtorch && context->project->setting.kind == SETTING_ENVIRONMENT && context->sm) {
            text_add(&step->command, "; export ");
            setting_write(&step->command, &context->project->setting, &context->wanted, true);
        }
        /* Triton and CuPy bring their own compilers. */
        step->needs = NEEDS_WRITING | (library->links_libtorch || context->project->name ? NEEDS_COMPILER : 0);
        step->toolkits = toolkits_for_rebuild(fixes, context);
        fixes->complete = true;
        return;
    }
}

static void advise_on_other_copy(struct fix_list *fixes, const struct advice_context *context)
{
    const struct library *library = context->library;
    if (!library->other_copy || !library->package)
        return;
    text_addf(&fixes->step.words, "change the copy of %s named above", library->package);
    if (library->python)
        text_addf(&fixes->step.words, ", which belongs to %s", library->python);
    text_addf(&fixes->step.words, "; the one in %s is not in use", library->other_copy);
}

static void advise_other_gpu(struct fix_list *fixes, const struct advice_context *context)
{
    const struct report *report = context->report;
    struct target target = context->finding->target;
    for (size_t i = 0; i < report->device_count; i++) {
        const struct device *device = &report->devices[i];
        target.sm = device->sm;
        if (device->index >= 0 && device->sm != context->sm && runs_on(context, target)) {
            text_addf(&fixes->step.words, "use GPU %d (%s), where this %s", device->index,
                      device->name ? device->name : "unnamed",
                      context->finding->cause == CAUSE_STUB_KERNEL ? "kernel has a body" : "code loads as it is");
            return;
        }
    }
}

/* People who see this error in an extension often reinstall PyTorch. */
static void advise_against_reinstalling_torch(struct fix_list *fixes, const struct advice_context *context)
{
    const struct library *library = context->library;
    if (library->links_libtorch && !context->project->is_pytorch && !library->own_wheel && fixes->count == 1 &&
        fixes->rebuilds && !driver_that_loads(context) && !toolkit_cannot_target(library->cuda, context->sm))
        text_addf(&fixes->step.words,
                  "the code is in %s, not in PyTorch, so reinstalling PyTorch or the driver will not help",
                  owner_title(context));
}

static void advise_asking_driver(struct fix_list *fixes, const struct advice_context *context)
{
    const struct module *module = context->verdict.module;
    if (module->image_count && module->images[0].kind == IMAGE_LTO && !context->verdict.image && context->sm)
        text_add(&fixes->step.words, "link it first, with nvcc -dlto or nvJitLink");
    else if (context->finding->error && context->finding->target.cuda >= DRIVER_HAS_LOG)
        text_add(&fixes->step.words, "run again with CUDA_LOG_FILE=stderr, which makes the driver give its own reason");
}

static void advise_reporting(struct fix_list *fixes, const struct advice_context *context)
{
    fixes->step.needs = NEEDS_KIMGSHIM;
    text_add(
        &fixes->step.words,
        context->finding->error
            ? "to ask the code's authors, run with KIMGSHIM_REPORT=DIR and send them what kimgshim report DIR prints"
            : "run the program under kimgshim run, to see what the driver makes of it");
}

enum builder {
    ANYONE,
    USER,
    PUBLISHER,
};

enum {
    DRIVER_CAUSES = CAUSE_BIT(PTX_SHADOWED) | CAUSE_BIT(PTX_TOO_NEW) | CAUSE_BIT(DRIVER_TOO_OLD),
    /* Another build of the code would avoid these. */
    BUILD_CAUSES = DRIVER_CAUSES | MISSING_CODE_CAUSES,
};

/* The advice for each set of causes and for who built the code, surest and cheapest first. Each function checks whether
 * its advice applies. */
static const struct {
    unsigned causes;
    enum builder builder;
    void (*advise)(struct fix_list *fixes, const struct advice_context *context);
    enum step_link link;
} advice[] = {
    {CAUSE_BIT(JIT_FORCED) | CAUSE_BIT(JIT_DISABLED), ANYONE, advise_unsetting, LINK_OR},
    {CAUSE_BIT(JIT_MISSING), ANYONE, advise_restoring_jit, LINK_OR},
    {BUILD_CAUSES, ANYONE, advise_sibling, LINK_OR},
    {BUILD_CAUSES, ANYONE, advise_switch, LINK_OR},
    {COMPILER_CAUSES, ANYONE, advise_other_request, LINK_OR},
    {ONE_KERNEL_CAUSES, ANYONE, advise_unforcing, LINK_OR},
    {ONE_KERNEL_CAUSES, ANYONE, advise_own_target, LINK_OR},
    {ONE_KERNEL_CAUSES, ANYONE, advise_other_type, LINK_OR},
    {ONE_KERNEL_CAUSES, ANYONE, advise_doing_without, LINK_OR},
    {CAUSE_BIT(BAD_IMAGE) | MISSING_CODE_CAUSES, ANYONE, advise_clearing_cache, LINK_OR},
    {CAUSE_BIT(BAD_IMAGE), ANYONE, advise_reinstall, LINK_OR},
    {MISSING_CODE_CAUSES, ANYONE, advise_other_back_end, LINK_OR},
    {MISSING_CODE_CAUSES | CAUSE_BIT(DRIVER_TOO_OLD), ANYONE, advise_torch_wheel, LINK_OR},
    {MISSING_CODE_CAUSES, ANYONE, advise_conda_builds, LINK_OR},
    {BUILD_CAUSES, PUBLISHER, advise_find, LINK_OR},
    {MISSING_CODE_CAUSES, PUBLISHER, advise_avoiding_kernel, LINK_OR},
    {DRIVER_CAUSES, ANYONE, advise_newer_driver, LINK_OR},
    {BUILD_CAUSES | COMPILER_CAUSES, ANYONE, advise_other_caller, LINK_OR},
    {BUILD_CAUSES | COMPILER_CAUSES, ANYONE, advise_other_compiler, LINK_OR},
    {COMPILER_CAUSES, ANYONE, advise_torch_wheel, LINK_OR},
    {MISSING_CODE_CAUSES, ANYONE, advise_on_run_time_code, LINK_OR},
    {MISSING_CODE_CAUSES | CAUSE_BIT(PTX_TOO_NEW) | CAUSE_BIT(DRIVER_TOO_OLD), PUBLISHER, advise_other_build, LINK_OR},
    {DRIVER_CAUSES | CAUSE_BIT(JIT_DISABLED) | CAUSE_BIT(JIT_MISSING), ANYONE, advise_machine_code, LINK_OR},
    {MISSING_CODE_CAUSES, PUBLISHER, advise_jetpack, LINK_OR},
    {MISSING_CODE_CAUSES, USER, advise_rebuild, LINK_OR},
    {CAUSE_BIT(ARCH_SPECIFIC), USER, advise_wider_target, LINK_OR},
    {MISSING_CODE_CAUSES | CAUSE_BIT(BAD_IMAGE), ANYONE, advise_on_other_copy, LINK_NONE},
    {MISSING_CODE_CAUSES | CAUSE_BIT(STUB_KERNEL), USER, advise_on_rebuilding, LINK_NONE},
    {MISSING_CODE_CAUSES, USER, advise_jetpack_if_downloaded, LINK_NONE},
    {MISSING_CODE_CAUSES | ONE_KERNEL_CAUSES, ANYONE, advise_other_gpu, LINK_OR},
    {ONE_KERNEL_CAUSES, ANYONE, advise_other_kind_of_gpu, LINK_OR},
    {MISSING_CODE_CAUSES, PUBLISHER, advise_rebuild, LINK_OR},
    {MISSING_CODE_CAUSES, PUBLISHER, advise_on_rebuilding, LINK_NONE},
    {MISSING_CODE_CAUSES, USER, advise_against_reinstalling_torch, LINK_NONE},
    {CAUSE_BIT(UNKNOWN), ANYONE, advise_asking_driver, LINK_NONE},
    {CAUSE_BIT(UNKNOWN), ANYONE, advise_reporting, LINK_NONE},
};

void advice_give(struct arena *arena, const struct advice_context *context, struct strings *fix)
{
    struct fix_list fixes = {.keeps_version = context->finding->cause == CAUSE_BAD_IMAGE};
    enum builder builder = context->prebuilt ? PUBLISHER : USER;
    for (size_t i = 0; i < COUNT_OF(advice) && fixes.count < MOST_STEPS && !fixes.complete && !arena->exhausted; i++) {
        if (cause_is_in(context->finding->cause, advice[i].causes) &&
            (advice[i].builder == ANYONE || advice[i].builder == builder)) {
            fixes.step.link = advice[i].link;
            advice[i].advise(&fixes, context);
            keep_step(arena, &fixes, context, fix);
        }
    }
    if (!fixes.count && !arena->exhausted) {
        advise_reporting(&fixes, context);
        keep_step(arena, &fixes, context, fix);
    }
    end_steps(arena, &fixes, fix);
}
