#include "kimgshim/simulate/plan.h"

#include "base/util.h"
#include "base/version.h"
#include "catalog/architectures.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/gpu_option.h"

/* The name may come from a stranger's report, and goes into a list with commas. */
static const char *plain_name(struct arena *arena, const char *name)
{
    char *plain = joined(arena, "%.*s", GPU_NAME_SIZE - 1, name);
    for (char *c = plain; *c; c++)
        if (*c == ',' || (unsigned char)*c < ' ' || (unsigned char)*c > '~')
            *c = '_';
    return plain;
}

bool plan_gpu(struct arena *arena, struct plan *plan, unsigned sm, const char *name)
{
    const struct model *model = model_for(sm);
    if (!model) {
        const char *known = "";
        for (size_t i = 0; i < COUNT_OF(models); i++)
            known = joined(arena, "%s sm_%u", known, models[i].sm);
        complain("the simulator cannot play sm_%u; it has%s", sm, known);
        return false;
    }
    if (plan->gpu_count == MAX_GPUS) {
        complain("the simulator plays at most %d GPUs", MAX_GPUS);
        return false;
    }
    plan->gpus[plan->gpu_count++] =
        (struct planned_gpu){model, name && *name ? plain_name(arena, name) : model->name, NULL};
    return true;
}

bool plan_named_gpus(struct arena *arena, struct plan *plan, const char *list)
{
    struct gpu_choice choices[MAX_GPUS];
    size_t count = 0;
    struct text complaint = {0};
    bool planned = gpu_parse_list(list, choices, COUNT_OF(choices), &count, &complaint);
    if (!planned)
        complain_of_usage("simulate", "--gpu: %s", text_str(&complaint));
    text_free(&complaint);
    for (size_t i = 0; i < count && planned; i++)
        planned = plan_gpu(arena, plan, choices[i].sm, choices[i].product);
    return planned;
}

bool plan_suits(const struct plan *plan, const struct release *release)
{
    for (size_t i = 0; i < plan->gpu_count; i++)
        if (!release_supports(release, plan->gpus[i].model))
            return false;
    return true;
}

const char *plan_gpu_names(struct arena *arena, const struct plan *plan)
{
    const char *names = "";
    for (size_t i = 0; i < plan->gpu_count; i++) {
        unsigned sm = plan->gpus[i].model->sm;
        names = joined(arena, "%s%s%s (sm_%u)", names, i ? ", " : "", plan->gpus[i].name,
                       plan->release ? release_name_for_sm(plan->release, sm) : sm);
    }
    return names;
}

const char *plan_simgpu_list(struct arena *arena, const struct plan *plan)
{
    const char *list = "";
    for (size_t i = 0; i < plan->gpu_count; i++) {
        unsigned sm = plan->gpus[i].model->sm;
        list = joined(arena, "%s%s%u.%u:%s", list, i ? "," : "", DOTTED(sm), plan->gpus[i].name);
    }
    return list;
}
