#include "kimgshim/check/judge/advise.h"

#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"
#include "kimgshim/check/judge/compiler_verdict.h"
#include "kimgshim/check/judge/premises.h"
#include "kimgshim/check/judge/siblings.h"
#include "output/phrases.h"
#include "package/siblings.h"

static void write_driver_advice(const struct hardware *hardware, size_t gpu, struct text *why, struct text *fix)
{
    const struct target *target = &hardware->targets[gpu];
    bool dropped = hardware->driver_support[gpu] == DRIVER_DROPPED_GPU;
    text_addf(why,
              dropped ? "this driver no longer supports sm_%u, so no code can run on it"
                      : "this driver is older than sm_%u, so no code can run on it",
              target->sm);
    if (sm_is_jetson(target->sm)) {
        text_add(fix, "use the driver of a JetPack release for this board");
        return;
    }
    text_add(fix, "use ");
    phrase_driver(fix, dropped ? sm_last_cuda(target->sm) : sm_first_cuda(target->sm));
    text_add(fix, dropped ? " or earlier" : " or later");
}

static struct explanation explanation_of(struct arena *arena, struct text *why, struct text *fix)
{
    struct explanation explanation = {.why = text_to_arena(arena, why)};
    strings_add(arena, &explanation.fix, text_to_arena(arena, fix));
    return explanation;
}

struct explanation explain_driver(struct arena *arena, const struct hardware *hardware, size_t gpu)
{
    struct text why = {0}, fix = {0};
    write_driver_advice(hardware, gpu, &why, &fix);
    return explanation_of(arena, &why, &fix);
}

const char *why_driver_cannot_serve(struct arena *arena, const struct hardware *hardware)
{
    for (size_t gpu = 0; gpu < hardware->machine.device_count; gpu++) {
        if (hardware->driver_support[gpu] == DRIVER_SERVES_GPU)
            continue;
        struct explanation explanation = explain_driver(arena, hardware, gpu);
        return arena_printf(arena, "%s; %s", explanation.why, explanation.fix.items[0]);
    }
    return NULL;
}

/* The advice is for all the GPUs that this one's driver could serve. */
static struct report machine_of(struct arena *arena, const struct hardware *hardware, size_t gpu)
{
    struct report machine = hardware->machine;
    machine.driver = hardware->drivers[gpu];
    machine.devices = NULL;
    machine.device_count = 0;
    for (size_t i = 0; i < hardware->machine.device_count; i++) {
        bool other_driver = hardware->drivers[i].cuda != machine.driver.cuda;
        unsigned sm = hardware->targets[i].sm;
        if (other_driver && !machine.gpu_options)
            machine.gpu_options = gpu_options_of(arena, hardware);
        if (!other_driver || (sm != hardware->targets[gpu].sm &&
                              driver_support_for(sm, hardware->targets[gpu].cuda) == DRIVER_SERVES_GPU))
            ARENA_APPEND(arena, machine.devices, machine.device_count, hardware->machine.devices[i]);
    }
    return machine;
}

/* The steps are those that the shim gives when this compiler refuses the GPU, or the driver refuses its output. */
static struct strings fix_for_compiler(struct arena *arena, const struct hardware *hardware,
                                       const struct record *record, size_t gpu)
{
    struct library file = library_with_premises(arena, record->original ? record->original : record);
    struct library caller = library_with_premises(arena, record);
    enum cause verdict = judge_compiler(&record->compilers[gpu], hardware, gpu);
    struct target target = hardware->targets[gpu];
    unsigned toolkit = record->compilers[gpu].toolkit;
    const struct driver_release *release = driver_for_cuda(toolkit);
    /* nvJitLink stands in for the driver, so the first step, which would update that, is replaced. */
    bool blames_linker = verdict == CAUSE_PTX_TOO_NEW && linker_is_too_old(&record->compilers[gpu]);
    target.cuda = blames_linker ? record->compilers[gpu].linker : target.cuda;
    struct image output = {.kind = IMAGE_CUBIN, .sm = target.sm, .toolkit = toolkit};
    if (verdict == CAUSE_PTX_TOO_NEW && release)
        output = (struct image){.kind = IMAGE_PTX, .sm = target.sm, .toolkit = toolkit, .version = release->ptx_isa};
    struct finding finding = {
        .origin = cause_is_in(verdict, COMPILER_CAUSES) ? ORIGIN_COMPILER : ORIGIN_RUN_TIME,
        .cause = verdict,
        .library = file,
        .compiler = {record->compiler.name, toolkit, arena_printf(arena, "sm_%u", target.sm), true, file, &caller},
        .module = {.format = MODULE_FATBIN, .images = &output, .image_count = 1},
        .device = hardware->machine.devices[gpu],
        .target = target,
    };
    struct report machine = machine_of(arena, hardware, gpu);
    finding_advise(arena, &machine, &finding);
    if (blames_linker)
        finding.fix.items[0] = arena_printf(arena, "install the nvJitLink of CUDA %u.%u", DOTTED(toolkit));
    return finding.fix;
}

static struct explanation explain_code(struct arena *arena, const struct hardware *hardware,
                                       const struct record *record, size_t gpu)
{
    const struct library_verdict *verdict = &record->verdicts[gpu];
    struct finding finding = {
        .library = library_with_premises(arena, record),
        .module = verdict->example,
        .module_is_typical = verdict->main_missing,
        .device = hardware->machine.devices[gpu],
        .target = target_for(hardware, gpu, &record->images),
    };
    finding.library.state = verdict->main_missing ? LIBRARY_MISSING : verdict->state;
    /* A file that was found in a directory or an archive does not fail if it has a working sibling. */
    finding.sibling = record->named && !record->member ? find_working_sibling(arena, &finding) : NULL;
    struct report machine = machine_of(arena, hardware, gpu);
    machine.fails_check = !record->named;
    finding_explain(arena, &machine, &finding);
    if (record->removal && !record->unused)
        finding.why =
            "nothing requires this package, but it has overwritten the files of its twin for another CUDA release";
    return (struct explanation){finding.why, record->removal ? *record->removal : finding.fix};
}

static const char *limit_of(const struct library_verdict *verdict)
{
    if (verdict->state == LIBRARY_MISSING)
        return "built only for other GPUs";
    return verdict->only_specific ? "some kernels are built only for other GPUs' a or f targets"
                                  : "some kernels are built only for newer GPUs";
}

struct explanation explain_record(struct arena *arena, const struct hardware *hardware, const struct record *record,
                                  size_t gpu)
{
    struct text why = {0}, fix = {0};
    switch ((enum reason)record->reasons[gpu]) {
    case REASON_CODE:
        return explain_code(arena, hardware, record, gpu);
    case REASON_DRIVER:
        return explain_driver(arena, hardware, gpu);
    case REASON_UNREADABLE:
        return (struct explanation){.why = record->error};
    case REASON_COMPILER:
        add_compiler_fault(&why, &record->compilers[gpu], hardware, gpu);
        add_compiler_fix(&fix, &record->compilers[gpu], hardware, gpu);
        return explanation_of(arena, &why, &fix);
    case REASON_ONLY_COMPILER:
        text_addf(&why, "%s compiles all its kernels at run time, and ", record->library.package);
        add_compiler_fault(&why, &record->compilers[gpu], hardware, gpu);
        return (struct explanation){text_to_arena(arena, &why), fix_for_compiler(arena, hardware, record, gpu)};
    case REASON_LEFTOVER:
        return (struct explanation){"cannot run, but nothing that is installed requires or links it", *record->removal};
    case REASON_OTHER_GPUS:
        return (struct explanation){.why = limit_of(&record->verdicts[gpu])};
    case REASON_OPTIONAL:
        return (struct explanation){.why = "cannot run, but only an optional feature uses it"};
    case REASON_JIT:
        return (struct explanation){.why = "loads once the driver has compiled its PTX"};
    case REASON_SIBLING:
        return (struct explanation){.why = arena_printf(arena, "cannot run, but another build of it does: %s",
                                                        siblings_best(record, gpu)->path)};
    case REASON_PLATFORM:
        return (struct explanation){.why = "not judged, since this GPU needs arm64"};
    case REASON_NONE:
        break;
    }
    return (struct explanation){0};
}
