#include "kimgshim/check/judge/reasons.h"

#include "advice/context.h"
#include "base/util.h"
#include "catalog/architectures.h"
#include "catalog/exceptions.h"
#include "kimgshim/check/judge/compiler_verdict.h"
#include "kimgshim/check/judge/siblings.h"

bool record_is_optional(const struct record *record)
{
    return record->optional || (!record->named && package_exception(record->library.package) == PACKAGE_OPTIONAL);
}

bool has_required_code(const struct checked_package *package)
{
    for (size_t i = 0; i < package->record_count; i++)
        if (package->records[i]->verdicts && !record_is_optional(package->records[i]))
            return true;
    return false;
}

static bool is_blocked(const struct library_verdict *result)
{
    return cause_is_in(result->cause, OBSTACLE_CAUSES);
}

/* A program chooses among a package's copies of one compiler, as Triton does between ptxas and ptxas-blackwell. */
static bool any_compiler_serves(const struct hardware *hardware, const struct checked_package *package, size_t gpu,
                                const char *name)
{
    for (size_t i = 0; i < package->record_count; i++) {
        const struct run_time_compiler *compiler = &package->records[i]->compiler;
        if (same_string(compiler->name, name) && judge_compiler(compiler, hardware, gpu) == COMPILER_SERVES)
            return true;
    }
    return false;
}

/* The reason for a file with a fault, as far as it does not depend on the rest of the package's code. None of these
 * reasons excuses a stale object. */
static enum reason reason_of_fault(const struct record *record, size_t gpu, unsigned sm, bool others_required)
{
    const struct library_verdict *result = &record->verdicts[gpu];
    bool stale = result->state == LIBRARY_PARTIAL && !record->multi_arch;
    if (record->named || (stale && !is_blocked(result)))
        return REASON_CODE;
    if (siblings_best(record, gpu) && record->named_for_sm != sm)
        return REASON_SIBLING;
    /* An optional library does fail if it is all that was checked, as in its own wheel. */
    if (record_is_optional(record) && (record->installed || others_required))
        return REASON_OPTIONAL;
    return REASON_CODE;
}

static enum reason reason_of_code(const struct record *record, size_t gpu, unsigned sm, bool others_required)
{
    const struct library_verdict *result = &record->verdicts[gpu];
    if (library_has_fault(result))
        return reason_of_fault(record, gpu, sm, others_required);
    if (result->state == LIBRARY_PARTIAL)
        return REASON_OTHER_GPUS;
    bool is_used = result->state == LIBRARY_JIT && siblings_best(record, gpu)->verdicts[gpu].state == LIBRARY_JIT;
    return is_used ? REASON_JIT : REASON_NONE;
}

static enum reason reason_of(const struct hardware *hardware, const struct checked_package *package,
                             const struct record *record, size_t gpu, bool others_required)
{
    if (record->error && (!record->verdicts || record->verdicts[gpu].state == LIBRARY_UNKNOWN))
        return REASON_UNREADABLE;
    if (record->platform && sm_needs_arm(hardware->targets[gpu].sm) && !strstr(record->platform, "/arm64"))
        return REASON_PLATFORM;
    if (record->verdicts)
        return hardware->driver_support[gpu] == DRIVER_SERVES_GPU
                   ? reason_of_code(record, gpu, hardware->targets[gpu].sm, others_required)
                   : REASON_DRIVER;
    return any_compiler_serves(hardware, package, gpu, record->compiler.name) ? REASON_NONE : REASON_COMPILER;
}

/* An amount of device code. */
struct share {
    size_t files, modules;
    uint64_t bytes;
};

/* Whether the package's main code was built for the GPU. Size alone misleads, because an optional attention library can
 * be twenty times as large as the rest. The number of files alone misleads too, because small third-party libraries
 * often cover more GPUs. Files with only `a` or `f` targets count only by their size. */
static bool main_code_is_for_gpu(const struct checked_package *package, size_t gpu)
{
    enum {
        SUBSTANTIAL_MODULES = 10, /* code of this many modules is no small third-party library */
        MOST_FILES_AGAINST = 3,   /* for each file of such code */
        MOST_BYTES_AGAINST = 50,  /* for each byte of any code */
        MOST_BYTES_AGAINST_SMALL = 6,
    };
    struct share with = {0}, without = {0};
    uint64_t all_missing = 0;
    for (size_t i = 0; i < package->record_count; i++) {
        const struct record *record = package->records[i];
        const struct library_verdict *result = record->verdicts ? &record->verdicts[gpu] : NULL;
        enum reason reason = record->reasons[gpu];
        if (!result || record->optional || reason == REASON_SIBLING || reason == REASON_UNREADABLE)
            continue;
        bool has_code = !result->main_missing || is_blocked(result);
        all_missing += has_code ? 0 : record->bytes;
        if (has_code)
            with = (struct share){with.files + 1, with.modules + result->modules_other,
                                  with.bytes + result->bytes_for_gpu};
        else if (!result->only_specific)
            without = (struct share){.files = without.files + 1, .bytes = without.bytes + record->bytes};
    }
    if (!with.files || all_missing > with.bytes * MOST_BYTES_AGAINST)
        return false;
    if (with.modules >= SUBSTANTIAL_MODULES || with.bytes > without.bytes)
        return without.files <= with.files * MOST_FILES_AGAINST;
    return without.files <= with.files && without.bytes <= with.bytes * MOST_BYTES_AGAINST_SMALL;
}

/* The platform tag inside a wheel does not tell, because publishers rename their wheels and leave it. */
static bool is_own_build(const struct record *record)
{
    const struct library *library = &record->library;
    return library->source ||
           (library->built_locally && record->package_root && strstr(file_name_of(record->package_root), "-linux_"));
}

/* Whether the file's fault looks like its publisher's choice. Publishers compile some sources only for their newer
 * GPUs, as in vLLM and in a statically linked cuSOLVER. That looks like a stale object, so it takes several such
 * modules in a build for many GPUs. NVIDIA's libraries need all their files. */
static bool looks_deliberate(const struct record *record, size_t gpu)
{
    enum {
        FEWEST_NEWER_MODULES = 3
    };
    const struct library_verdict *result = &record->verdicts[gpu];
    if (record->named || !result->for_other_gpus || library_exceptions(record->path) & LIBRARY_ALWAYS_PICKS)
        return false;
    if (result->state == LIBRARY_MISSING)
        return true;
    return result->cause == CAUSE_GPU_TOO_OLD && result->modules_missing >= FEWEST_NEWER_MODULES &&
           !module_lone_sm(&result->example) && record->generations >= MANY_GENERATIONS && !is_own_build(record);
}

/* Whether the package is only a store of cubins or PTX for single GPUs, which other code loads where they fit. */
static bool is_kernel_store(const struct checked_package *package)
{
    size_t files = 0;
    for (size_t i = 0; i < package->record_count; i++) {
        const struct record *record = package->records[i];
        if (record->verdicts && (record->images.format == MODULE_FATBIN || !module_is_specific(&record->images)))
            return false;
        files += record->verdicts != NULL;
    }
    return files > 1 && !package->library->built_locally;
}

void reasons_assign(const struct hardware *hardware, const struct checked_package *package, size_t gpu,
                    bool accompanied)
{
    bool others_required = accompanied || has_required_code(package);
    for (size_t i = 0; i < package->record_count; i++)
        package->records[i]->reasons[gpu] = reason_of(hardware, package, package->records[i], gpu, others_required);

    const char *name = package->library->package;
    bool has_no_main_code =
        package_exception(name) == PACKAGE_COMPILES_ITSELF || (accompanied && is_kernel_store(package));
    if (!name || !(has_no_main_code || main_code_is_for_gpu(package, gpu)))
        return;
    for (size_t i = 0; i < package->record_count; i++) {
        const struct record *record = package->records[i];
        if (record->reasons[gpu] == REASON_CODE && looks_deliberate(record, gpu))
            record->reasons[gpu] = REASON_OTHER_GPUS;
    }
}
