#include "diagnose/diagnose.h"

#include "advice/advice.h"
#include "base/files.h"
#include "catalog/exceptions.h"
#include "catalog/libraries.h"
#include "diagnose/kernel_name.h"
#include "diagnose/locate.h"
#include "findings/judged.h"
#include "host/components.h"
#include "route/resolve.h"
#include "track/compilers.h"
#include "track/devices.h"
#include "track/handles.h"

enum {
    INSPECTION_BUDGET = 64 << 20, /* decompressed bytes, for a failure that the headers do not explain */
    TOOLKIT_BUDGET = 2 << 20,     /* decompressed bytes, for learning the toolkit, which only improves the advice */
};

struct diagnosis {
    struct arena *arena;
    const struct failure *failure;
    struct deadline deadline;
    struct stack stack;
    struct failed_module failed_module;
    struct finding *finding;
};

static void set_device(struct finding *finding, const struct device *device)
{
    finding->device = *device;
    finding->target = device_target(device);
}

/* Without a context the call concerned every GPU, so the finding names the first on which the module fails. */
static void set_first_failing_device(struct finding *finding)
{
    const struct report *machine = devices_known();
    for (size_t i = 0; i < machine->device_count; i++) {
        set_device(finding, &machine->devices[i]);
        if (!module_loads(&finding->module, &finding->target))
            return;
    }
    set_device(finding, &machine->devices[0]);
}

static bool take_from_budget(uint64_t *budget, const struct image *image)
{
    uint64_t size = image->payload_size == SOURCE_SIZE_UNKNOWN ? 0 : image_unpacked_size(image);
    if (size > *budget)
        return false;
    *budget -= size;
    return true;
}

/* Reads the payloads for what the headers do not show: the kernel, the toolkit and corruption. */
static void inspect_all(struct diagnosis *diagnosis, const struct source *source)
{
    struct module *module = &diagnosis->finding->module;
    uint64_t budget = INSPECTION_BUDGET;
    const struct image *chosen = judge_module(module, &diagnosis->finding->target).image;
    for (size_t i = 0; i < module->image_count; i++) {
        struct image *image = &module->images[i];
        if (!take_from_budget(&budget, image))
            continue;
        const char *corruption = module_inspect(diagnosis->arena, source, image, diagnosis->failed_module.name);
        if (corruption && image == chosen)
            module->corruption = corruption;
    }
}

static void inspect_toolkit(struct diagnosis *diagnosis, const struct source *source)
{
    struct module *module = &diagnosis->finding->module;
    uint64_t budget = TOOLKIT_BUDGET;
    for (size_t i = 0; i < module->image_count; i++) {
        struct image *image = &module->images[i];
        if (image->kind == IMAGE_CUBIN && (image->toolkit || take_from_budget(&budget, image))) {
            if (!image->toolkit)
                module_inspect(diagnosis->arena, source, image, NULL);
            return;
        }
    }
}

static void inspect(struct diagnosis *diagnosis, void (*how)(struct diagnosis *, const struct source *))
{
    struct source source;
    if (diagnosis->failed_module.typical || !module_ref_open(diagnosis->arena, &diagnosis->failed_module.ref, &source))
        return;
    how(diagnosis, &source);
    source_close(&source);
}

/* Whether the images show that an ambiguous error code was caused by missing code. */
static bool images_prove_it(const struct diagnosis *diagnosis)
{
    const struct finding *finding = diagnosis->finding;
    /* A name that is in no image is reported only if a runtime registered it. Other such names may be optional or
     * misspelt. */
    if (finding->cause == CAUSE_KERNEL_NOT_IN_IMAGE)
        return diagnosis->failed_module.from_runtime || oldest_with_more(&finding->module, NULL);
    /* A lookup fails only after the driver has loaded the module, so the module's code is not missing, whatever the
     * verdict says. Only a device-linked module can load without its code. */
    bool own_lookup = diagnosis->failure->use == USE_LOOKUP && !diagnosis->failed_module.from_runtime &&
                      !diagnosis->failed_module.dropped;
    if (own_lookup && finding->error == ERROR_NOT_FOUND && !finding->module.part_count)
        return false;
    return finding->cause != CAUSE_UNKNOWN;
}

static bool worth_inspecting(const struct diagnosis *diagnosis)
{
    const struct failure *failure = diagnosis->failure;
    if (!failure->error->ambiguous)
        return true;
    if (failure->error->number == ERROR_INVALID_VALUE)
        return false; /* this error is too common for the cost of an inspection */
    bool optional = failure->api == API_DRIVER && !diagnosis->failed_module.from_runtime;
    const struct module_ref *ref = &diagnosis->failed_module.ref;
    bool multi_arch = ref->origin == ORIGIN_LIBRARY && name_suggests_multi_arch(ref->path);
    return diagnosis->failed_module.name && !(optional && (ref->module.image_count < 2 || multi_arch));
}

static bool has_managed_variable(struct diagnosis *diagnosis)
{
    struct source source;
    if (!module_ref_open(diagnosis->arena, &diagnosis->failed_module.ref, &source))
        return false;
    bool has = module_has_managed_variable(&source, &diagnosis->finding->module);
    source_close(&source);
    return has;
}

/* A static runtime tells the driver only the module, so the stack is searched for the name of the kernel. */
static void name_kernel(struct diagnosis *diagnosis)
{
    struct finding *finding = diagnosis->finding;
    const struct failed_module *failed_module = &diagnosis->failed_module;
    struct strings kernels = {0};
    if (failed_module->name || failed_module->typical ||
        !module_ref_kernels(diagnosis->arena, &failed_module->ref, &kernels))
        return;
    if (failed_module->from_runtime && devices_load_lazily()) {
        struct launch_hints hints = launch_hints_gather(diagnosis->arena, &diagnosis->stack, NULL);
        finding->kernel = launch_hints_pick(&hints, &kernels);
    }
    if (!finding->kernel)
        finding->candidates = kernels;
}

static bool is_launch(const struct diagnosis *diagnosis)
{
    return diagnosis->failure->use == USE_LAUNCH || diagnosis->failed_module.launch;
}

/* Whether a runtime loaded the module at start-up, or in eager mode, and so without regard to its use. */
static bool is_loaded_in_advance(struct diagnosis *diagnosis)
{
    const struct failure *failure = diagnosis->failure;
    if (failure->use == USE_MANAGED)
        return true;
    if (failure->api == API_RUNTIME || !diagnosis->failed_module.from_runtime)
        return false;
    /* A launch through a shared runtime would have reached one of our runtime wrappers first. None is on the stack, so
     * this call is not part of a launch. */
    struct object caller;
    if (stack_direct_caller(&diagnosis->stack, &caller) && object_is_runtime(&caller))
        return true;
    /* A module with a managed variable is loaded at start-up, and runtime 13.2 then looks up its kernels too. */
    return !devices_load_lazily() || has_managed_variable(diagnosis);
}

/* Whether the program is known to need the code. It may instead be probing the code, or loading it in advance. */
static bool is_needed(struct diagnosis *diagnosis, const struct object *owner)
{
    const struct failure *failure = diagnosis->failure;
    if (is_launch(diagnosis))
        return true;
    if (name_suggests_multi_arch(owner->name) || failure->use == USE_QUERY || failure->use == USE_MANAGED)
        return false;
    return !is_loaded_in_advance(diagnosis) ||
           stack_shows_launch(diagnosis->arena, &diagnosis->stack, diagnosis->failed_module.name);
}

/* Whether this failure also occurs in healthy runs of the library. For example, NCCL queries all its kernels when it
 * starts, and through a static runtime the shim cannot tell a query from a launch. */
static bool is_expected(struct diagnosis *diagnosis, const struct object *owner, const struct judged_library *library)
{
    bool probes = diagnosis->failure->use == USE_QUERY || library_exceptions(owner->name) & LIBRARY_PICKS_SPECIFIC;
    return (probes && (!library || library_gaps_are_expected(library))) || is_loaded_in_advance(diagnosis);
}

static void find_compiler_used(struct diagnosis *diagnosis)
{
    struct finding *finding = diagnosis->finding;
    if (finding->origin != ORIGIN_RUN_TIME || !module_toolkit(&finding->module))
        return;
    struct compiler compiler = compiler_last_used(diagnosis->arena);
    if (compiler.name && release_can_have_made(compiler.release, &finding->module))
        finding->compiler = compiler;
}

static enum disposition choose_disposition(struct diagnosis *diagnosis, const struct object *owner)
{
    struct finding *finding = diagnosis->finding;
    bool in_library = finding->origin == ORIGIN_LIBRARY && owner->end;
    bool needed = is_needed(diagnosis, owner);
    const struct judged_library *library =
        in_library ? library_judged(owner, &finding->target, needed ? diagnosis->deadline : NO_DEADLINE) : NULL;
    bool multi_arch = library ? library->verdict.multi_arch : name_suggests_multi_arch(owner->name);
    needed &= is_launch(diagnosis) || !library || !library_gaps_are_expected(library);
    finding->severity = needed ? SEVERITY_ERROR : SEVERITY_WARNING;
    finding->library.state = library ? library_overall_state(&library->verdict) : LIBRARY_UNKNOWN;
    if (finding->severity == SEVERITY_WARNING && finding->library.state != LIBRARY_MISSING)
        return is_expected(diagnosis, owner, library) ? DISPOSITION_EXPECTED : DISPOSITION_DEFER;
    if (!multi_arch)
        name_kernel(diagnosis);
    inspect(diagnosis, inspect_toolkit);
    find_compiler_used(diagnosis);
    return DISPOSITION_EMIT;
}

static void describe_call(const struct failure *failure, struct finding *finding)
{
    const struct report *machine = devices_known();
    bool device_known = failure->device >= 0 && (size_t)failure->device < machine->device_count;
    *finding = (struct finding){
        .error = failure->error->number,
        .error_name = failure->api == API_RUNTIME ? failure->error->runtime_name : failure->error->driver_name,
        .call = failure->call,
    };
    set_device(finding, &machine->devices[device_known ? failure->device : 0]);
}

/* The driver's library that the module needs, apart from the PTX compiler, if that is absent. */
static const char *find_missing_library(const struct finding *finding)
{
    struct verdict verdict = judge_module(&finding->module, &finding->target);
    if (!verdict.image || (verdict.cause != CAUSE_NONE && verdict.cause != CAUSE_UNKNOWN))
        return NULL;
    bool for_launch = verdict.image->kind == IMAGE_CUBIN && finding->error == ERROR_NO_JIT_COMPILER;
    const char *name = verdict.image->kind == IMAGE_TILE ? TILE_COMPILER_NAME : for_launch ? TILE_LAUNCHER_NAME : NULL;
    return name && driver_library_is_absent(name) ? name : NULL;
}

static void judge_failed_module(struct diagnosis *diagnosis)
{
    struct finding *finding = diagnosis->finding;
    const struct failed_module *failed_module = &diagnosis->failed_module;
    finding->module = failed_module->ref.module;
    finding->module_is_typical = failed_module->typical;
    *(failed_module->kind == SYMBOL_KERNEL ? &finding->kernel : &finding->symbol) = failed_module->name;
    if (diagnosis->failure->device < 0)
        set_first_failing_device(finding);

    if (module_loads(&finding->module, &finding->target) && worth_inspecting(diagnosis))
        inspect(diagnosis, inspect_all);
    if (!diagnosis->failure->error->ambiguous)
        finding->missing_library = find_missing_library(finding);
    if (finding->error == ERROR_NO_JIT_COMPILER && !finding->missing_library)
        devices_note_error(finding->error);
    finding_judge(finding);
}

enum disposition diagnose(struct arena *arena, const struct failure *failure, struct deadline deadline,
                          struct finding *finding)
{
    struct diagnosis diagnosis = {.arena = arena, .failure = failure, .deadline = deadline, .finding = finding};
    bool ambiguous = failure->error->ambiguous;
    if (ambiguous)
        devices_note_error(failure->error->number);
    describe_call(failure, finding);
    if (failure->api == API_DRIVER && !ambiguous)
        load_note_failure(failure->subject);
    /* An ambiguous error may be ordinary, so the stack is left alone until the images show a fault. */
    if (!ambiguous && stack_reenters_shim(&diagnosis.stack))
        return DISPOSITION_NESTED;
    if (!locate_failed_module(arena, failure, &diagnosis.stack, &finding->target, &diagnosis.failed_module))
        return DISPOSITION_IGNORE;
    judge_failed_module(&diagnosis);
    if (ambiguous && !images_prove_it(&diagnosis))
        return DISPOSITION_IGNORE;
    if (ambiguous && stack_reenters_shim(&diagnosis.stack))
        return DISPOSITION_NESTED;
    devices_ask_loading_mode();
    struct object owner = describe_owner(arena, &diagnosis.failed_module.ref, &diagnosis.stack, finding);
    return choose_disposition(&diagnosis, &owner);
}
