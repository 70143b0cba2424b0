/* Advice to keep the program from using the code, which needs nothing to be installed. */
#include "advice/advice.h"
#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"

/* Ollama names a build by its directory, as in cuda_v12. bitsandbytes uses the number in the file's name. */
static void add_sibling_variable(struct text *out, const struct project *project, const char *sibling)
{
    const char *name = file_name_of(sibling), *value = name + strcspn(name, DIGITS);
    size_t length = strspn(value, DIGITS);
    if (project->folder && name > sibling) {
        const char *slash = memrchr(sibling, '/', (size_t)(name - 1 - sibling));
        value = slash ? slash + 1 : sibling;
        length = (size_t)(name - 1 - value);
    }
    if (!length)
        return;
    text_add(out, ", by starting it with");
    add_argument(out, "%s=%.*s", project->sibling_variable, (int)length, value);
}

void advise_sibling(struct fix_list *fixes, const struct advice_context *context)
{
    const char *sibling = context->finding->sibling;
    if (!sibling)
        return;
    text_addf(&fixes->step.words, "have the program load %s, which has code for this GPU", sibling);
    if (context->project->sibling_variable)
        add_sibling_variable(&fixes->step.words, context->project, sibling);
    fixes->complete = true;
}

/* A run-time switch avoids only one library of a package, so it is advised only if the other libraries can run. */
void advise_switch(struct fix_list *fixes, const struct advice_context *context)
{
    const struct run_time_switch *known = switch_for(context->library->package, context->library->path);
    if (!known || context->sm < context->project->oldest_sm_today ||
        (context->project->is_pytorch && !torch_covers_gpu(context)))
        return;
    text_add(&fixes->step.words, known->step);
    fixes->complete = context->finding->error; /* `check` shows one file, and others may fail too */
}

static void add_supported_gpus(struct text *out, const struct project *project, unsigned sm)
{
    if (project->no_jetson && sm_is_jetson(sm))
        text_add(out, "has no code for a Jetson");
    else if (project->newest_sm)
        text_addf(out, "runs only on %u.%u to %u.%u", DOTTED(project->oldest_sm), DOTTED(project->newest_sm));
    else
        text_addf(out, "runs only on %u.%u or newer", DOTTED(project->oldest_sm));
}

/* A kernel that is written for other hardware will not work when it is compiled for this GPU, so no rebuild is
 * advised. */
void advise_other_back_end(struct fix_list *fixes, const struct advice_context *context)
{
    const struct project *project = context->project;
    const struct image *image = context->verdict.image;
    struct text *words = &fixes->step.words;
    if (!project_supports(project, context->sm)) {
        text_addf(words, "choose another back end; %s ", project->name);
        add_supported_gpus(words, project, context->sm);
        text_add(words, ", so a rebuild will not help");
        fixes->complete = true;
        return;
    }
    if (context->wanted.own_suffix || project->newest_sm || fixes->count || !module_lone_sm(context->verdict.module) ||
        context->finding->origin != ORIGIN_LIBRARY)
        return;
    if (rest_runs(context->library) && (image->suffix || context->prebuilt)) {
        text_addf(words,
                  "have the program choose another back end; the rest of the library runs here, but this kernel is "
                  "made for %u.%u alone, so a rebuild is unlikely to help",
                  DOTTED(image->sm));
        fixes->complete = true;
    } else if (image->suffix == 'a' && !can_search_releases(context)) {
        text_addf(words,
                  "have the program choose another back end; code for sm_%ua usually needs instructions that only "
                  "%u.%u has",
                  image->sm, DOTTED(image->sm));
    }
}

/* NVIDIA's libraries choose their kernels themselves, so a program cannot avoid one. */
void advise_avoiding_kernel(struct fix_list *fixes, const struct advice_context *context)
{
    if (!fixes->searches || !rest_runs(context->library) || context->finding->cause != CAUSE_GPU_TOO_OLD ||
        context->project->closed_source)
        return;
    text_add(&fixes->step.words, "have the program avoid this kernel; the rest of the library runs here");
    fixes->complete = true;
}
