#include "advice/context.h"

#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/libraries.h"
#include "host/components.h"
#include "host/process.h"

bool toolkit_cannot_target(unsigned toolkit, unsigned sm)
{
    const struct gpu_arch *arch = gpu_arch_of(sm);
    return toolkit && arch && (toolkit < arch->first_toolkit || (arch->last_toolkit && toolkit > arch->last_toolkit));
}

bool runtime_dropped_gpu(const struct advice_context *context)
{
    const struct gpu_arch *arch = gpu_arch_of(context->sm);
    return context->verdict.cause != CAUSE_NONE && arch && arch->last_toolkit &&
           context->finding->runtime > arch->last_toolkit;
}

unsigned module_lone_sm(const struct module *module)
{
    for (size_t i = 1; i < module->image_count; i++)
        if (module->images[i].sm != module->images[0].sm)
            return 0;
    return module->image_count ? module->images[0].sm : 0;
}

bool is_nvcc_default(const struct advice_context *context)
{
    enum {
        ASSUMED_TOOLKIT = 120 /* for images that do not show their toolkit */
    };
    const struct module *module = &context->finding->module;
    unsigned toolkit = module_toolkit(module), sm = module_lone_sm(module);
    return sm == nvcc_default_sm(toolkit ? toolkit : ASSUMED_TOOLKIT);
}

const struct known_variable *jit_variable(const struct advice_context *context)
{
    enum variable_role role =
        context->finding->cause == CAUSE_JIT_DISABLED ? VARIABLE_DISABLES_JIT : VARIABLE_FORCES_JIT;
    for (const struct known_variable *known = NULL; (known = variable_next(known, role));)
        if (report_variable(context->report, known->name))
            return known;
    return variable_next(NULL, role);
}

const char *missing_jit_library(const struct advice_context *context)
{
    if (context->finding->missing_library)
        return context->finding->missing_library;
    if (context->verdict.cause == CAUSE_JIT_MISSING)
        return PTX_COMPILER_NAME;
    const struct image *image = context->verdict.image;
    return image && (image->kind == IMAGE_TILE || image->kind == IMAGE_OTHER) ? TILE_COMPILER_NAME : NVVM_COMPILER_NAME;
}

void add_toolkits(struct text *out, unsigned first, unsigned last)
{
    enum {
        OLDEST_IN_USE = 90
    };
    if (last && first == last)
        text_addf(out, "CUDA %u.%u", DOTTED(last));
    else if (last && first > OLDEST_IN_USE)
        text_addf(out, "CUDA %u.%u to %u.%u", DOTTED(first), DOTTED(last));
    else if (last)
        text_addf(out, "CUDA %u.%u or earlier", DOTTED(last));
    else if (first)
        text_addf(out, "CUDA %u.%u or later", DOTTED(first));
    else
        text_add(out, "a CUDA release that knows this GPU");
}

void add_toolkits_for(struct text *out, unsigned sm)
{
    const struct gpu_arch *arch = gpu_arch_of(sm);
    add_toolkits(out, arch ? arch->first_toolkit : 0, arch ? arch->last_toolkit : 0);
}

bool project_supports(const struct project *project, unsigned sm)
{
    return sm >= project->oldest_sm && (!project->newest_sm || sm <= project->newest_sm) &&
           !(project->no_jetson && sm_is_jetson(sm));
}

bool toolkit_must_change(const struct advice_context *context)
{
    return context->toolkit && (context->toolkit < context->first_toolkit ||
                                (context->last_toolkit && context->toolkit > context->last_toolkit));
}

static void insert_sm(struct arch_list *list, unsigned sm)
{
    size_t place = 0;
    while (place < list->count && list->sms[place] < sm)
        place++;
    if (!sm || list->count == COUNT_OF(list->sms) || (place < list->count && list->sms[place] == sm))
        return;
    memmove(&list->sms[place + 1], &list->sms[place], (list->count++ - place) * sizeof list->sms[0]);
    list->sms[place] = sm;
}

/* Adds an architecture to the rebuild. False if the project lacks it, or no single toolkit could build it together with
 * the others. */
static bool add_wanted_sm(struct advice_context *context, unsigned sm)
{
    enum {
        FIRST_WITH_FAMILIES = 129 /* the toolkit that introduced the f suffix */
    };
    const struct project *project = context->project;
    const struct gpu_arch *arch = gpu_arch_of(sm);
    unsigned first = context->first_toolkit, last = context->last_toolkit;
    if (arch && arch->first_toolkit > first)
        first = arch->first_toolkit;
    if (project->setting.item && strchr(project->setting.item, '!') && *sm_best_suffix(sm) == 'f' &&
        first < FIRST_WITH_FAMILIES)
        first = FIRST_WITH_FAMILIES;
    if (arch && arch->last_toolkit && (!last || arch->last_toolkit < last))
        last = arch->last_toolkit;
    bool one_only = project->setting.item && !project->setting.between;
    if (sm != context->sm &&
        ((last && last < first) || one_only || !project_supports(project, sm) || sm < project->oldest_sm_today))
        return false;
    context->first_toolkit = first;
    context->last_toolkit = last;
    insert_sm(&context->wanted, sm);
    return true;
}

/* The newest toolkit whose machine code this driver loads; 0 if it loads that of every known toolkit. Usually that is
 * the last toolkit of the driver's major release. If the driver could not read the image's format, it is the driver's
 * own release. */
static unsigned last_toolkit_for_driver(const struct finding *finding)
{
    unsigned driver = finding->target.cuda;
    if (finding->cause == CAUSE_DRIVER_TOO_OLD && !finding->runtime)
        return driver;
    /* Before CUDA 11 a driver loaded nothing from a later toolkit than its own. */
    return driver >= 110 ? last_toolkit_of_major(driver) : driver;
}

/* A wheel must go on serving the GPUs of those who install it. So must the user's own source, whose list of several
 * GPUs is not a published project's default, unless that would take an older toolkit than the new GPU alone. */
static bool must_be_kept(const struct advice_context *context, const struct image *image)
{
    const struct gpu_arch *arch = gpu_arch_of(image->sm);
    if (image->kind != IMAGE_CUBIN || context->library->own_wheel)
        return image->kind == IMAGE_CUBIN;
    return context->library->source && !context->project->name && !module_lone_sm(&context->finding->module) &&
           !image->suffix && arch && !(arch->last_toolkit && toolkit_must_change(context));
}

static void choose_architectures(struct advice_context *context)
{
    const struct finding *finding = context->finding;
    const struct image *image = context->verdict.image;
    context->last_toolkit = last_toolkit_for_driver(finding);
    insert_sm(&context->gpus, context->sm);
    add_wanted_sm(context, context->sm);
    context->wanted.own = context->sm;
    if (finding->cause == CAUSE_ARCH_SPECIFIC && image && image->sm / 10 == context->sm / 10)
        context->wanted.own_suffix = 'a';
    if (finding->module.format != MODULE_FATBIN)
        return;
    for (size_t i = 0; i < context->report->device_count; i++) {
        unsigned sm = context->report->devices[i].sm;
        insert_sm(&context->gpus, sm);
        if (sm && !add_wanted_sm(context, sm))
            context->left_out = sm;
    }

    for (size_t i = 0; i < finding->module.image_count; i++)
        if (must_be_kept(context, &finding->module.images[i]) && !add_wanted_sm(context, finding->module.images[i].sm))
            context->left_out = finding->module.images[i].sm;

    /* A build for one other GPU is probably still used on that GPU, so the rebuild keeps its architecture. */
    unsigned lone = module_lone_sm(&finding->module);
    bool for_another_gpu =
        cause_is_in(finding->cause, MISSING_CODE_CAUSES | CAUSE_BIT(UNKNOWN)) && image && !image->suffix;
    if (for_another_gpu && !context->prebuilt && !is_nvcc_default(context) && gpu_arch_of(lone) &&
        sm_is_jetson(lone) == sm_is_jetson(context->sm))
        add_wanted_sm(context, lone);
}

/* A file in these directories was probably installed with an application, and not built by the user. */
static bool is_where_applications_are(const char *path)
{
    static const char *const places[] = {"/opt/",  "/usr/bin/",         "/usr/lib", "/usr/share/",
                                         "/snap/", "/var/lib/flatpak/", NULL};
    return path && matches_any(starts_with, path, places) && !strstr(path, "-packages/");
}

static bool is_prebuilt(const struct finding *finding, const struct project *project)
{
    const struct library *library = &finding->library;
    if (library->source || library->cmake_build || library->own_wheel)
        return false;
    if (!library->package)
        return project->published || !installed_by_python(library) ||
               (library->unclaimed && is_where_applications_are(library->path));
    /* Some publishers rename a wheel and leave a local build's platform tag inside it. Their code covers many GPUs,
     * or is compiled at run time. */
    if (library->from_index && (generations_in(&finding->module) >= MANY_GENERATIONS || is_runtime_alone(finding)))
        return true;
    /* Published projects and PyTorch's wheels have no source archive on an index. They are prebuilt even where a wheel
     * has the platform tag of a local build, unless it has the version of a checkout, such as 0.13.0a0+da3794e. */
    if (project->torch_wheel && !project->is_pytorch && library->version && strstr(library->version, "a0"))
        return false;
    return !library->built_locally || project->published || (project->torch_wheel && library->installer);
}

struct advice_context advice_context_of(const struct report *report, const struct finding *finding)
{
    const struct library *library = &finding->library;
    struct target target = finding_target(finding);
    struct advice_context context = {
        .report = report,
        .finding = finding,
        .library = library,
        .verdict = judge_module(&finding->module, &target),
        .project = project_of(library),
        .sm = finding->target.sm,
    };
    context.prebuilt = is_prebuilt(finding, context.project);
    /* library->cuda is the release of a PyTorch or of a conda environment, so only PyTorch's wheel was built with it.
     */
    bool own_release = context.prebuilt && finding->origin != ORIGIN_RUN_TIME && context.project->is_pytorch &&
                       installed_by_python(library);
    context.toolkit = own_release && library->cuda ? library->cuda : module_toolkit(&finding->module);
    if (finding->compiler.release)
        context.toolkit = finding->compiler.release;
    if (context.toolkit < finding->runtime)
        context.toolkit = finding->runtime;
    choose_architectures(&context);
    return context;
}
