#include "kimgshim/check/judge/advise.h"

#include "advice/advice.h"
#include "catalog/architectures.h"
#include "kimgshim/check/judge/compiler_verdict.h"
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

static struct explanation explain_code(struct arena *arena, const struct hardware *hardware,
                                       const struct record *record, size_t gpu)
{
    const struct library_verdict *verdict = &record->verdicts[gpu];
    struct finding finding = {
        .library = record->library,
        .module = verdict->example,
        .module_is_typical = verdict->main_missing,
        .device = hardware->machine.devices[gpu],
        .target = target_for(hardware, gpu, &record->images),
    };
    finding.library.state = verdict->main_missing ? LIBRARY_MISSING : verdict->state;
    /* A file that was found in a directory or an archive does not fail if it has a working sibling. */
    finding.sibling = record->named && !record->member ? find_working_sibling(arena, &finding) : NULL;
    finding_explain(arena, &hardware->machine, &finding);
    return (struct explanation){finding.why, finding.fix};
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
        compiler_explain(&record->compiler, hardware, gpu, &why, &fix);
        return explanation_of(arena, &why, &fix);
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
