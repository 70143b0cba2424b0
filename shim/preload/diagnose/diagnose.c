#include "diagnose/diagnose.h"

#include "base/files.h"
#include "catalog/libraries.h"
#include "diagnose/affected.h"
#include "diagnose/kernel_name.h"
#include "diagnose/locate.h"
#include "runtime/resolve.h"
#include "track/devices.h"

enum {
    INSPECTION_BUDGET = 64 << 20, /* decompressed bytes, for a failure that the headers do not explain */
    TOOLKIT_BUDGET = 2 << 20,     /* decompressed bytes, for learning the toolkit, which only improves the advice */
};

struct diagnosis {
    struct arena *arena;
    const struct failure *failure;
    struct stack stack;
    struct failed_module failed_module;
    struct finding *finding;
};

static void set_device(struct finding *finding, const struct device *device)
{
    finding->device = *device;
    finding->target = device_target(device);
}

static enum cause cause_of(const struct finding *finding)
{
    return judge_module(&finding->module, &finding->target).cause;
}

/* Without a context the call concerned every GPU, so the finding names the first on which the module fails. */
static void set_first_failing_device(struct finding *finding)
{
    const struct report *machine = devices_known();
    for (size_t i = 0; i < machine->device_count; i++) {
        set_device(finding, &machine->devices[i]);
        if (cause_of(finding) != CAUSE_NONE)
            return;
    }
    set_device(finding, &machine->devices[0]);
}

static bool take_from_budget(uint64_t *budget, const struct image *image)
{
    uint64_t size = image->payload_size == SOURCE_SIZE_UNKNOWN ? 0 : image->payload_size;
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

static bool any_image_has_kernel(const struct module *module)
{
    for (size_t i = 0; i < module->image_count; i++)
        if (module->images[i].has_kernel == PRESENCE_YES)
            return true;
    return false;
}

/* Whether the images show that an ambiguous error code was caused by missing code. */
static bool images_prove_it(const struct diagnosis *diagnosis)
{
    const struct finding *finding = diagnosis->finding;
    /* A name that is in no image is taken for an optional lookup, unless a runtime registered it. */
    if (finding->cause == CAUSE_KERNEL_NOT_IN_IMAGE)
        return diagnosis->failed_module.from_runtime || any_image_has_kernel(&finding->module);
    /* A lookup fails only after the driver has loaded the module, so the module's code is not missing, whatever the
     * verdict says. Only a device-linked module can load without its code. */
    bool own_lookup = diagnosis->failure->use == USE_LOOKUP && !diagnosis->failed_module.from_runtime &&
                      !diagnosis->failed_module.dropped;
    if (own_lookup && finding->error == ERROR_NOT_FOUND && !finding->module.part_count)
        return false;
    return finding->cause != CAUSE_UNKNOWN;
}

static bool worth_inspecting(const struct diagnosis *diagnosis, const struct object *owner)
{
    const struct failure *failure = diagnosis->failure;
    if (!failure->error->ambiguous)
        return true;
    if (failure->error->number == ERROR_INVALID_VALUE)
        return false; /* this error is too common for the cost of an inspection */
    bool optional = failure->api == API_DRIVER && !diagnosis->failed_module.from_runtime;
    return diagnosis->failed_module.name &&
           !(optional && (diagnosis->finding->module.image_count < 2 || library_is_multi_arch(owner->name)));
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
    if (failed_module->from_runtime && diagnosis->failure->lazy) {
        struct launch_hints hints;
        launch_hints_gather(diagnosis->arena, &diagnosis->stack, NULL, &hints);
        finding->kernel = launch_hints_pick(&hints, &kernels);
    }
    if (!finding->kernel)
        finding->candidates = kernels;
}

/* Whether the program is known to need the code. It may instead be probing the code, or loading it in advance. */
static bool is_needed(struct diagnosis *diagnosis, const struct object *owner)
{
    const struct failure *failure = diagnosis->failure;
    if (failure->use == USE_LAUNCH || diagnosis->failed_module.launch)
        return true;
    if (library_is_multi_arch(owner->name) || failure->use == USE_QUERY || failure->use == USE_MANAGED)
        return false;
    if (failure->use == USE_VARIABLE || !diagnosis->failed_module.from_runtime)
        return true;
    /* A shared runtime's launches pass through our runtime wrappers, so a driver call seen directly from it is no
     * launch. */
    struct object caller;
    if (stack_direct_caller(&diagnosis->stack, &caller) && object_is_runtime(&caller))
        return false;
    /* A module with a managed variable is loaded at start-up, and runtime 13.2 then looks up its kernels too. */
    return (failure->lazy && !has_managed_variable(diagnosis)) ||
           stack_shows_launch(diagnosis->arena, &diagnosis->stack, diagnosis->failed_module.name);
}

/* The library that the code belongs to, or else the one that loaded it. */
static struct object describe_owner(struct diagnosis *diagnosis)
{
    const struct module_ref *ref = &diagnosis->failed_module.ref;
    struct finding *finding = diagnosis->finding;
    struct object owner = {.name = ""};
    finding->origin = ref->origin;
    finding->library.path = ref->path;
    if (ref->origin == ORIGIN_LIBRARY ? !object_at(ref->address, &owner)
                                      : !stack_true_caller(&diagnosis->stack, &owner))
        return (struct object){.name = ""};
    if (ref->origin == ORIGIN_FILE)
        finding->loader = object_path(diagnosis->arena, &owner);
    if (ref->origin == ORIGIN_RUN_TIME)
        finding->library.path = object_path(diagnosis->arena, &owner);
    return owner;
}

static enum disposition choose_disposition(struct diagnosis *diagnosis, const struct object *owner)
{
    struct finding *finding = diagnosis->finding;
    bool in_library = finding->origin == ORIGIN_LIBRARY && owner->end;
    struct judged_library *library = in_library ? library_judged(owner, &finding->target) : NULL;
    finding->library.state = library ? library->verdict.state : LIBRARY_UNKNOWN;
    finding->severity = is_needed(diagnosis, owner) ? SEVERITY_ERROR : SEVERITY_WARNING;
    if (finding->severity == SEVERITY_WARNING && finding->library.state != LIBRARY_MISSING)
        return DISPOSITION_DEFER;
    if (library)
        library->in_finding = true;
    if (!library_is_multi_arch(owner->name))
        name_kernel(diagnosis);
    inspect(diagnosis, inspect_toolkit);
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

static enum disposition judge_failed_module(struct diagnosis *diagnosis)
{
    struct finding *finding = diagnosis->finding;
    const struct failed_module *failed_module = &diagnosis->failed_module;
    finding->module = failed_module->ref.module;
    finding->module_is_typical = failed_module->typical;
    *(failed_module->kind == SYMBOL_KERNEL ? &finding->kernel : &finding->symbol) = failed_module->name;
    if (diagnosis->failure->device < 0)
        set_first_failing_device(finding);

    struct object owner = describe_owner(diagnosis);
    if (cause_of(finding) == CAUSE_NONE && worth_inspecting(diagnosis, &owner))
        inspect(diagnosis, inspect_all);
    finding->cause = cause_of(finding);
    if (finding->cause == CAUSE_NONE)
        finding->cause = CAUSE_UNKNOWN;
    return diagnosis->failure->error->ambiguous && !images_prove_it(diagnosis) ? DISPOSITION_IGNORE
                                                                               : choose_disposition(diagnosis, &owner);
}

enum disposition diagnose(struct arena *arena, const struct failure *failure, struct finding *finding)
{
    struct diagnosis diagnosis = {.arena = arena, .failure = failure, .finding = finding};
    devices_note_error(failure->error->number);
    describe_call(failure, finding);
    stack_capture(&diagnosis.stack);
    if (failure->api == API_DRIVER && !failure->error->ambiguous)
        load_note_failure(failure->subject);
    if (stack_reenters_shim(&diagnosis.stack))
        return DISPOSITION_NESTED;
    if (!locate_failed_module(arena, failure, &diagnosis.stack, &finding->target, &diagnosis.failed_module))
        return DISPOSITION_IGNORE;
    return judge_failed_module(&diagnosis);
}
