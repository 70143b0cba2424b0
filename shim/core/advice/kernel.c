/* Advice for a kernel that an #if has removed from the image, or has made a stub. The other images show for which
 * targets the #if keeps it. */
#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"

enum {
    FIRST_BFLOAT16_SM = 80,
    FIRST_FP8_SM = 89,
    FIRST_SPECIFIC_SM = 90, /* and CUDA 12.0 brought its `a` target */
    FIRST_SPECIFIC_TOOLKIT = 120,
};

static bool contains(const char *name, const char *part)
{
    return strstr(name, part);
}

/* A type in the kernel's name that this GPU has no instructions for, or NULL. */
static const char *unsupported_type(const struct advice_context *context)
{
    static const char *const bfloat16[] = {"bf16", "bfloat16", "BFloat16", NULL};
    static const char *const fp8[] = {"fp8", "e4m3", "e5m2", NULL};
    const char *kernel = context->finding->kernel ? context->finding->kernel : "";
    if (context->sm < FIRST_FP8_SM && matches_any(contains, kernel, fp8))
        return "FP8";
    return context->sm < FIRST_BFLOAT16_SM && matches_any(contains, kernel, bfloat16) ? "bfloat16" : NULL;
}

/* What the images show about a build for exactly this GPU. */
struct own_target {
    bool helps, may_help;
    char suffix;
};

static bool is_known_to_lack(const struct image *image)
{
    return body_is_stub(image->body) || image->has_kernel == PRESENCE_NO;
}

static struct own_target own_target_of(const struct advice_context *context)
{
    const struct module *module = context->verdict.module;
    const struct image *chosen = context->verdict.image, *nearest = chosen;
    const struct image *holder = oldest_with_more(module, chosen);
    bool newer_lacks = false;
    for (const struct image *image = module->images; image < module->images + module->image_count; image++) {
        bool has_more = image_has_more(image, chosen);
        if (has_more && image->suffix && image->sm / 10 == context->sm / 10 && chosen->suffix != 'a')
            return (struct own_target){.helps = true, .suffix = 'a'};
        if (image->sm > nearest->sm && image->sm <= context->sm &&
            (has_more ? !image->suffix : is_known_to_lack(image)))
            nearest = image;
        newer_lacks |= image->sm >= context->sm && is_known_to_lack(image);
    }
    if (nearest != chosen && image_has_more(nearest, chosen))
        return (struct own_target){.helps = true};
    if (unsupported_type(context))
        return (struct own_target){0};
    if (!holder && context->finding->cause == CAUSE_STUB_KERNEL && context->sm >= FIRST_SPECIFIC_SM)
        return (struct own_target){.may_help = chosen->suffix != 'a', .suffix = 'a'};
    /* An #if may ask for any architecture between the last that lacks the kernel and the first that has it. */
    return (struct own_target){.may_help = !newer_lacks && (!holder || (holder->sm > context->sm && !holder->suffix))};
}

void advise_own_target(struct fix_list *fixes, const struct advice_context *context)
{
    struct own_target own = own_target_of(context);
    if (!own.helps && !own.may_help)
        return;
    struct advice_context rebuild = *context;
    rebuild.wanted.own_suffix = own.suffix;
    if (own.suffix && rebuild.first_toolkit < FIRST_SPECIFIC_TOOLKIT)
        rebuild.first_toolkit = FIRST_SPECIFIC_TOOLKIT;
    text_add(&fixes->step.words, own.helps ? "" : "in case an #if asks for this GPU's own target, ");
    size_t start = fixes->step.words.length;
    if (context->finding->origin == ORIGIN_RUN_TIME)
        text_addf(&fixes->step.words, "have the program compile for sm_%u%s", context->sm, own.suffix ? "a" : "");
    else
        advise_rebuild(fixes, &rebuild);
    if (fixes->step.words.length == start)
        text_truncate(&fixes->step.words, 0);
}

bool runs_on(const struct advice_context *context, struct target target)
{
    struct verdict verdict = judge_module(context->verdict.module, &target);
    return verdict.cause == CAUSE_NONE && (!cause_is_in(context->finding->cause, ONE_KERNEL_CAUSES) ||
                                           image_has_more(verdict.image, context->verdict.image));
}

void advise_unforcing(struct fix_list *fixes, const struct advice_context *context)
{
    struct target target = context->finding->target;
    if (!target.jit_forced)
        return;
    target.jit_forced = false;
    advise_unsetting(fixes, context);
    fixes->complete = runs_on(context, target);
    fixes->prepares = !fixes->complete;
    fixes->step.link = fixes->prepares ? LINK_FIRST : LINK_OR;
}

/* The user's own code needs no way around the kernel if a rebuild is known to bring it. */
static bool needs_way_around(const struct fix_list *fixes, const struct advice_context *context)
{
    return !fixes->count || context->prebuilt || !own_target_of(context).helps;
}

/* After a step that is no fix by itself, the first step that follows is no alternative to it. */
static struct text *begin_way_around(struct fix_list *fixes)
{
    fixes->step.link = fixes->prepares && fixes->count == 1 ? LINK_THEN : LINK_OR;
    return &fixes->step.words;
}

void advise_other_type(struct fix_list *fixes, const struct advice_context *context)
{
    const char *type = unsupported_type(context);
    if (type && needs_way_around(fixes, context))
        text_addf(begin_way_around(fixes), "try float16 or float32 in place of %s, which this GPU lacks", type);
}

void advise_doing_without(struct fix_list *fixes, const struct advice_context *context)
{
    if (!needs_way_around(fixes, context))
        return;
    text_add(begin_way_around(fixes), "have the program avoid the kernel, as with another back end");
    if (!oldest_with_more(context->verdict.module, context->verdict.image))
        text_add(&fixes->step.words, "; a test of __CUDA_ARCH__ in its source would show which GPUs it is for");
}

/* Names the first unbroken range of GPUs that get the kernel from this very build. A Jetson is left out of it. */
void advise_other_kind_of_gpu(struct fix_list *fixes, const struct advice_context *context)
{
    size_t count;
    unsigned first = 0, last = 0;
    bool ended = false;
    if (!needs_way_around(fixes, context))
        return;
    for (const struct gpu_arch *arch = gpu_archs(&count); count-- && !ended; arch++) {
        if (arch->jetson)
            continue;
        bool gets = runs_on(context, (struct target){.sm = arch->sm});
        first = first || !gets ? first : arch->sm;
        last = gets ? arch->sm : last;
        ended = first && !gets;
    }
    if (first)
        text_addf(&fixes->step.words, "use a GPU of %u.%u%s", DOTTED(first), ended ? "" : " or newer");
    if (ended && last != first)
        text_addf(&fixes->step.words, " to %u.%u", DOTTED(last));
}
