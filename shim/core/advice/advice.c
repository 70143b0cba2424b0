#include "advice/advice.h"

#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"
#include "catalog/variables.h"
#include "host/components.h"
#include "host/process.h"
#include "output/phrases.h"

static void advise_unsetting(struct plan *plan, const struct situation *situation)
{
    const struct known_variable *first = jit_variable(situation);
    text_addf(&plan->step, "let the driver choose: unset %s", first->name);
    /* Once the first variable is unset, the driver would obey the next one. */
    for (const struct known_variable *known = first; (known = variable_next(known, first->role));)
        if (report_variable(situation->report, known->name))
            text_addf(&plan->step, " %s", known->name);
}

static void advise_restoring_jit(struct plan *plan, const struct situation *situation)
{
    const struct driver *driver = &situation->report->driver;
    text_addf(&plan->step, "%s %s", situation->report->machine.container ? "mount the host's" : "install the driver's",
              missing_jit_library(situation));
    if (driver->version)
        text_addf(&plan->step, " (version %s)", driver->version);
    text_addf(&plan->step, " beside %s", driver->path ? driver->path : "libcuda");
}

/* The oldest driver that loads the module, or NULL. */
static const struct driver_release *driver_that_loads(const struct situation *situation)
{
    struct target target = situation->finding->target;
    for (const struct driver_release *driver; target.cuda && (driver = driver_for_cuda(target.cuda + 1));) {
        target.cuda = driver->cuda;
        if (judge_module(&situation->finding->module, &target).cause == CAUSE_NONE)
            return driver;
    }
    return NULL;
}

static void advise_newer_driver(struct plan *plan, const struct situation *situation)
{

    const struct driver_release *driver = driver_that_loads(situation);
    if (situation->finding->cause == CAUSE_PTX_SHADOWED && driver && driver->cuda < DRIVER_MEASURED_TO_SEE_PTX_SUFFIX)
        driver = driver_for_cuda(DRIVER_MEASURED_TO_SEE_PTX_SUFFIX);
    const struct gpu_arch *arch = gpu_arch_of(situation->sm);
    unsigned cuda = driver ? driver->cuda : image_oldest_driver(situation->verdict.image);
    if (arch && arch->last_driver && (!driver || driver->branch > arch->last_driver))
        return;
    if (situation->report->machine.jetson)
        text_addf(&plan->step, "move to a JetPack release with CUDA %u.%u or later, if the board has one",
                  DOTTED(cuda));
    else if (driver)
        text_addf(&plan->step, "update the %sdriver to %u or later (CUDA %u.%u)",
                  situation->report->machine.wsl         ? "Windows "
                  : situation->report->machine.container ? "host's "
                                                         : "",
                  driver->branch, DOTTED(cuda));
    else
        text_addf(&plan->step, "update the driver to one for CUDA %u.%u or later", DOTTED(cuda));
}

static void advise_older_toolkit(struct plan *plan, const struct situation *situation)
{
    unsigned driver = situation->finding->target.cuda;
    if (!driver || toolkit_cannot_target(driver, situation->sm))
        return;
    const struct component *compiler = compiler_of(situation->report, situation->finding);
    text_add(&plan->step, plan->count ? "or " : "");
    if (situation->finding->origin == ORIGIN_RUN_TIME)
        text_addf(&plan->step, "have the program load %s from", compiler ? compiler_name(compiler) : "a compiler");
    else
        text_addf(&plan->step, situation->prebuilt ? "install a build of %s made with" : "rebuild %s with",
                  owner_title(situation));
    text_addf(&plan->step, " CUDA %u.%u or earlier", DOTTED(driver));
}

/* Machine code spares the driver the PTX, but only within the driver's own major release. */
static void advise_machine_code(struct plan *plan, const struct situation *situation)
{
    unsigned toolkit = module_toolkit(situation->verdict.module), driver = situation->finding->target.cuda;
    if (situation->finding->origin != ORIGIN_RUN_TIME && (!driver || toolkit / 10 <= driver / 10) &&
        !situation->finding->target.jit_forced)
        advise_rebuild(plan, situation);
}

static void advise_on_absent_kernel(struct plan *plan, const struct situation *situation)
{
    const struct image *holder = oldest_with_kernel(situation->verdict.module);
    const char *kernel = situation->finding->kernel ? situation->finding->kernel : "";
    if (!holder) {
        text_add(&plan->step, "look for a test of __CUDA_ARCH__ around the kernel or its launch; the host code uses a "
                              "kernel that the device code lacks");
    } else if (holder->sm > situation->sm) {
        bool bfloat = strstr(kernel, "bf16") || strstr(kernel, "bfloat16") || strstr(kernel, "BFloat16");
        text_addf(&plan->step,
                  "the kernel exists from sm_%u, so use a GPU of %u.%u or newer, or have the program avoid it%s",
                  holder->sm, DOTTED(holder->sm), bfloat ? " (try float16 or float32 for bfloat16)" : "");
    } else if (holder->sm > situation->verdict.image->sm) {
        advise_rebuild(plan, situation);
    } else {
        text_addf(&plan->step, "the kernel exists for sm_%u but was left out for sm_%u, so have the program avoid it",
                  holder->sm, situation->verdict.image->sm);
    }
}

/* Code that is written for other hardware does not start to work by being compiled for this GPU. */
static void advise_other_back_end(struct plan *plan, const struct situation *situation)
{
    const struct project *project = situation->project;
    const struct image *image = situation->verdict.image;
    enum library_state state = situation->library->state;
    struct text *step = &plan->step;
    if (situation->sm < project->oldest_sm || (project->newest_sm && situation->sm > project->newest_sm)) {
        text_addf(step, "choose another back end; %s runs only on %u.%u%s, so a rebuild will not help", project->name,
                  DOTTED(project->oldest_sm), project->newest_sm ? "" : " or newer");
        plan->closed = true;
        return;
    }
    bool rest_runs = state == LIBRARY_NATIVE || state == LIBRARY_JIT || state == LIBRARY_PARTIAL;
    bool sibling = situation->wanted.own_suffix;
    if (sibling || !module_lone_sm(situation->verdict.module) || situation->finding->origin != ORIGIN_LIBRARY)
        return;
    if (rest_runs && (image->suffix || situation->prebuilt)) {
        text_addf(step,
                  "have the program choose another back end; the rest of the library runs here, but this kernel is "
                  "made for %u.%u alone, so a rebuild is unlikely to help",
                  DOTTED(image->sm));
        plan->closed = true;
    } else if (image->suffix == 'a') {
        text_addf(step,
                  "have the program choose another back end; code for sm_%ua usually needs instructions that only "
                  "%u.%u has",
                  image->sm, DOTTED(image->sm));
    }
}

static void advise_wider_target(struct plan *plan, const struct situation *situation)
{
    if (!plan->rebuilds)
        return;
    if (situation->wanted.own_suffix)
        text_addf(&plan->step,
                  "instead of this GPU's own sm_%ua you can add sm_%uf, which covers the family, or plain PTX",
                  situation->sm, situation->sm / 10 * 10);
    else
        text_addf(&plan->step, "or add plain PTX (compute_%u), which later GPUs can compile",
                  situation->verdict.image->sm);
}

static void advise_on_run_time_code(struct plan *plan, const struct situation *situation)
{
    if (situation->finding->origin != ORIGIN_RUN_TIME)
        return;
    text_addf(&plan->step, "have the program compile for sm_%u (", situation->sm);
    add_toolkits_for(&plan->step, situation->sm);
    text_add(&plan->step, "); if it keeps compiled kernels in a cache that another GPU filled, delete that");
    plan->closed = true;
}

/* Frameworks keep what they compile at run time, and a home folder may be shared between unlike GPUs. */
static void advise_clearing_cache(struct plan *plan, const struct situation *situation)
{

    const struct library *library = situation->library;
    for (size_t i = 0; library->path && !library->package && !library->source && kernel_caches[i]; i++) {
        const char *cache = strstr(library->path, kernel_caches[i]);
        const char *end = cache ? strchr(cache + strlen(kernel_caches[i]) - 1, '/') : NULL;
        if (!end)
            continue;
        /* Compiled again by the same toolkit, it would fail in the same way. */
        if (situation->finding->cause != CAUSE_BAD_IMAGE && toolkit_cannot_target(situation->toolkit, situation->sm))
            return;
        text_add(&plan->step, "have the code compiled again, by deleting its cache: rm -r");
        add_argument(&plan->step, "%.*s", (int)(end - library->path), library->path);
        if (library->links_libtorch && situation->project->setting.kind == SETTING_ENVIRONMENT && situation->sm) {
            text_add(&plan->step, "; export ");
            setting_write(&plan->step, &situation->project->setting, &situation->wanted, true);
        }
        plan->closed = true;
        return;
    }
}

static void advise_on_other_copy(struct plan *plan, const struct situation *situation)
{
    const struct library *library = situation->library;
    if (!library->other_copy || !library->package)
        return;
    text_addf(&plan->step, "change the copy of %s named above", library->package);
    if (library->python)
        text_addf(&plan->step, ", which belongs to %s", library->python);
    text_addf(&plan->step, "; the one in %s is not in use", library->other_copy);
}

static void advise_other_gpu(struct plan *plan, const struct situation *situation)
{
    const struct report *report = situation->report;
    struct target target = situation->finding->target;
    for (size_t i = 0; i < report->device_count; i++) {
        const struct device *device = &report->devices[i];
        target.sm = device->sm;
        struct verdict verdict = judge_module(&situation->finding->module, &target);
        if (device->index >= 0 && device->sm != situation->sm && verdict.cause == CAUSE_NONE) {
            text_addf(&plan->step, "or use GPU %d (%s), where this code loads as it is", device->index,
                      device->name ? device->name : "unnamed");
            return;
        }
    }
}

static void advise_against_reinstalling_cuda(struct plan *plan, const struct situation *situation)
{
    const struct library *library = situation->library;
    if (driver_that_loads(situation) || situation->finding->origin == ORIGIN_RUN_TIME)
        return;
    bool torch_is_bystander = library->links_libtorch && !situation->project->is_pytorch && !plan->replaces_package &&
                              !toolkit_cannot_target(library->cuda, situation->sm);
    /* NVIDIA's libraries come with the system's toolkit, so there a new one does help. */
    if (situation->project->closed && !from_python_package(library) && library->installer != INSTALLER_CONDA)
        return;
    if (torch_is_bystander)
        text_addf(&plan->step, "the code is in %s, not in PyTorch, so reinstalling PyTorch or the driver will not help",
                  owner_title(situation));
    else if (situation->prebuilt)
        text_add(&plan->step,
                 "another driver or system CUDA toolkit will not help, since the package brings its own code");
    else
        text_add(&plan->step,
                 "another driver or system CUDA toolkit will not help by itself, since the code is already compiled");
}

static void advise_asking_driver(struct plan *plan, const struct situation *situation)
{

    const struct module *module = situation->verdict.module;
    if (module->image_count && module->images[0].kind == IMAGE_LTO && !situation->verdict.image && situation->sm)
        text_add(&plan->step, "link it first, with nvcc -dlto or nvJitLink");
    else if (situation->finding->error && situation->finding->target.cuda >= DRIVER_HAS_LOG)
        text_add(&plan->step, "run again with CUDA_LOG_FILE=stderr, which makes the driver give its own reason");
}

static void advise_reporting(struct plan *plan, const struct situation *situation)
{
    if (situation->finding->error)
        text_add(
            &plan->step,
            "to ask the code's authors, run with KIMGSHIM_REPORT=DIR and send them what kimgshim report DIR prints");
    else
        text_add(&plan->step, "run the program under kimgshim run, to see what the driver makes of it");
}

/* In the order in which they are likely to help. Each checks its own premise. */
static const struct {
    unsigned causes;
    void (*advise)(struct plan *plan, const struct situation *situation);
} advice[] = {
    {CAUSE_BIT(JIT_FORCED) | CAUSE_BIT(JIT_DISABLED), advise_unsetting},
    {CAUSE_BIT(JIT_MISSING), advise_restoring_jit},
    {CAUSE_BIT(PTX_SHADOWED) | CAUSE_BIT(PTX_TOO_NEW) | CAUSE_BIT(DRIVER_TOO_OLD), advise_newer_driver},
    {CAUSE_BIT(JIT_DISABLED) | CAUSE_BIT(JIT_MISSING) | CAUSE_BIT(PTX_SHADOWED) | CAUSE_BIT(PTX_TOO_NEW),
     advise_machine_code},
    {CAUSE_BIT(PTX_TOO_NEW) | CAUSE_BIT(DRIVER_TOO_OLD), advise_older_toolkit},
    {CAUSE_BIT(KERNEL_NOT_IN_IMAGE), advise_on_absent_kernel},
    {CAUSE_BIT(BAD_IMAGE) | MISSING_CODE_CAUSES, advise_clearing_cache},
    {CAUSE_BIT(BAD_IMAGE), advise_reinstall},
    {MISSING_CODE_CAUSES, advise_other_back_end},
    {MISSING_CODE_CAUSES, advise_torch_wheel},
    {MISSING_CODE_CAUSES, advise_conda_builds},
    {MISSING_CODE_CAUSES, advise_other_compiler},
    {MISSING_CODE_CAUSES, advise_on_run_time_code},
    {MISSING_CODE_CAUSES, advise_other_build},
    {MISSING_CODE_CAUSES, advise_jetpack},
    {MISSING_CODE_CAUSES, advise_rebuild},
    {CAUSE_BIT(ARCH_SPECIFIC), advise_wider_target},
    {MISSING_CODE_CAUSES | CAUSE_BIT(BAD_IMAGE), advise_on_other_copy},
    {MISSING_CODE_CAUSES, advise_on_rebuilding},
    {MISSING_CODE_CAUSES, advise_jetpack_if_downloaded},
    {MISSING_CODE_CAUSES | CAUSE_BIT(KERNEL_NOT_IN_IMAGE), advise_other_gpu},
    {MISSING_CODE_CAUSES, advise_against_reinstalling_cuda},
    {CAUSE_BIT(UNKNOWN), advise_asking_driver},
    {CAUSE_BIT(UNKNOWN), advise_reporting},
};

static void keep_step(struct arena *arena, struct plan *plan, struct strings *fix)
{
    arena->exhausted |= plan->step.failed;
    if (plan->step.length && !plan->step.failed && strings_add(arena, fix, text_str(&plan->step)))
        plan->count++;
    text_free(&plan->step);
}

void advice_give(struct arena *arena, const struct situation *situation, struct strings *fix)
{
    struct plan plan = {0};
    for (size_t i = 0; i < COUNT_OF(advice) && plan.count < MOST_STEPS && !plan.closed && !arena->exhausted; i++) {
        if (cause_is_in(situation->finding->cause, advice[i].causes)) {
            advice[i].advise(&plan, situation);
            keep_step(arena, &plan, fix);
        }
    }
    if (!plan.count && !arena->exhausted) {
        advise_reporting(&plan, situation);
        keep_step(arena, &plan, fix);
    }
}
