#include "advice/explain.h"

#include "advice/advice.h"
#include "advice/why.h"
#include "base/demangle.h"

static enum cause cause_of(const struct finding *finding)
{
    struct verdict verdict = judge_module(&finding->module, &finding->target);
    /* Only the driver knows that it wanted a compiler for code other than PTX. */
    if (verdict.cause == CAUSE_UNKNOWN && finding->error == LOAD_JIT_NOT_FOUND && finding->target.sm &&
        finding->module.image_count)
        return CAUSE_JIT_MISSING;
    return verdict.cause == CAUSE_NONE ? CAUSE_UNKNOWN : verdict.cause;
}

void finding_explain(struct arena *arena, const struct report *report, struct finding *finding)
{
    finding->target.jit_missing |= finding->error == LOAD_JIT_NOT_FOUND;
    finding->target.jit_disabled |= finding->error == LOAD_JIT_DISABLED;
    finding->cause = cause_of(finding);
    finding->kernel_name = name_demangle(arena, finding->kernel);

    struct situation situation = situation_of(report, finding);
    struct text why = {0};
    why_write(&why, &situation);
    arena->exhausted |= why.failed;
    finding->why = why.failed ? NULL : arena_strdup(arena, text_str(&why));
    text_free(&why);

    finding->fix = (struct strings){0};
    advice_give(arena, &situation, &finding->fix);
}
