#include "kimgshim/simulate/sim_config.h"

#include "base/util.h"
#include "base/version.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/gpus/gpu_option.h"

/* Commas and unusual bytes are replaced, because the name may come from an untrusted report and goes into a list. */
static const char *plain_name(struct arena *arena, const char *name)
{
    char *plain = xasprintf(arena, "%.*s", GPU_NAME_SIZE - 1, name);
    for (char *c = plain; *c; c++)
        if (*c == ',' || (unsigned char)*c < ' ' || (unsigned char)*c > '~')
            *c = '_';
    return plain;
}

static bool make_gpu(struct arena *arena, unsigned sm, const char *name, struct sim_gpu *gpu)
{
    const struct model *model = model_for(sm);
    if (!model) {
        const char *known = "";
        for (size_t i = 0; i < COUNT_OF(models); i++)
            known = xasprintf(arena, "%s sm_%u", known, models[i].sm);
        print_error_line("the simulator cannot play sm_%u%s; it has%s", sm, name ? xasprintf(arena, " (%s)", name) : "",
                         known);
        return false;
    }
    *gpu = (struct sim_gpu){model, name && *name ? plain_name(arena, name) : model->name, NULL};
    return true;
}

bool sim_config_add_gpu(struct arena *arena, struct sim_config *config, unsigned sm, const char *name)
{
    if (config->gpu_count == MAX_GPUS) {
        print_error_line("the simulator plays at most %d GPUs at once", MAX_GPUS);
        return false;
    }
    if (!make_gpu(arena, sm, name, &config->gpus[config->gpu_count]))
        return false;
    config->gpu_count++;
    return true;
}

bool named_gpus_add(struct arena *arena, struct named_gpus *named, const char *list)
{
    struct gpu_choice choices[MOST_NAMED_GPUS];
    size_t count = named->count;
    struct text error = {0};
    bool added = gpu_parse_list(list, choices, COUNT_OF(choices), &count, &error);
    if (!added)
        print_usage_error("simulate", "--gpu: %s", text_str(&error));
    text_free(&error);
    for (; added && named->count < count; named->count++) {
        const struct gpu_choice *choice = &choices[named->count];
        added = make_gpu(arena, choice->sm, gpu_choice_name(arena, choice), &named->gpus[named->count]);
    }
    return added;
}

bool sim_config_suits(const struct sim_config *config, const struct release *release)
{
    for (size_t i = 0; i < config->gpu_count; i++)
        if (!release_supports(release, config->gpus[i].model))
            return false;
    return true;
}

const char *sim_config_gpu_names(struct arena *arena, const struct sim_config *config)
{
    const char *names = "";
    for (size_t i = 0; i < config->gpu_count; i++) {
        unsigned sm = config->gpus[i].model->sm;
        names = xasprintf(arena, "%s%s%s (sm_%u)", names, i ? ", " : "", config->gpus[i].name,
                          config->release ? release_name_for_sm(config->release, sm) : sm);
    }
    return names;
}

const char *sim_config_simgpu_list(struct arena *arena, const struct sim_config *config)
{
    const char *list = "";
    for (size_t i = 0; i < config->gpu_count; i++) {
        unsigned sm = config->gpus[i].model->sm;
        list = xasprintf(arena, "%s%s%u.%u:%s", list, i ? "," : "", DOTTED(sm), config->gpus[i].name);
    }
    return list;
}
