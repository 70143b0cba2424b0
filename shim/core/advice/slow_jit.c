/* Explains why the driver is compiling a library, and how to avoid that. */
#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "host/process.h"

static void advise_machine_code_build(struct fix_list *fixes, const struct advice_context *context)
{
    if (!context->prebuilt) {
        advise_rebuild(fixes, context);
    } else if (!fixes->replaces_package) {
        fixes->step.link = fixes->prepares ? LINK_THEN : LINK_OR;
        fixes->step.needs = NEEDS_CHANGE;
        text_addf(&fixes->step.words, "install a build of %s with machine code for sm_%u, which takes ",
                  owner_title(context), context->sm);
        add_toolkits_for(&fixes->step.words, context->sm);
    }
}

static void advise_waiting_less(struct fix_list *fixes, const struct advice_context *context)
{
    const char *disabled = getenv("CUDA_CACHE_DISABLE");
    struct step *step = &fixes->step;
    if (same_string(report_variable(context->report, "CUDA_MODULE_LOADING"), "EAGER")) {
        text_add(&step->words, "compile only what the program uses");
        text_add(&step->command, "export CUDA_MODULE_LOADING=LAZY");
    } else if (disabled && disabled[0] == '1') {
        text_add(&step->words, "let the driver keep the compiled code for later runs");
        text_add(&step->command, "unset CUDA_CACHE_DISABLE");
    } else {
        text_add(&step->words,
                 "wait; later runs reuse the compiled code if the driver's cache is kept and is large enough");
        text_add(&step->command, "export CUDA_CACHE_MAXSIZE=4294967296");
    }
}

void explain_slow_jit(struct arena *arena, const struct report *report, struct finding *finding)
{
    static void (*const advice[])(struct fix_list *, const struct advice_context *) = {
        advise_torch_wheel, advise_machine_code_build, advise_waiting_less};
    finding->why = arena_printf(arena,
                                "this code has no machine code for sm_%u, so the driver compiles its PTX as it loads; "
                                "a large library can take many minutes, which looks like a hang",
                                finding->target.sm);
    struct advice_context context = advice_context_of(report, finding);
    struct fix_list fixes = {0};
    for (size_t i = 0; i < COUNT_OF(advice); i++) {
        advice[i](&fixes, &context);
        keep_step(arena, &fixes, &context, &finding->fix);
    }
    end_steps(arena, &fixes, &finding->fix);
}
