#include "kimgshim/gpus/simulated.h"

#include "base/util.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"

/* Each of these has been run on the simulated GPU. */
const struct release simulated_releases[] = {
    {.branch = 595, .oldest_sm = 75, .newest_sm = 121, .download = "595.45.04"},
    {.branch = 590, .oldest_sm = 75, .newest_sm = 121, .download = "590.48.01"},
    {.branch = 575, .oldest_sm = 50, .newest_sm = 121, .download = "575.57.08"},
    {.branch = 535, .oldest_sm = 50, .newest_sm = 90},
    {.branch = 470, .oldest_sm = 35, .newest_sm = 87},
    {0},
};

const struct model *model_for(unsigned sm)
{
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (models[i].sm == sm_canonical(sm))
            return &models[i];
    return NULL;
}

bool release_supports(const struct release *release, const struct model *model)
{
    return model->sm >= release->oldest_sm && model->sm <= release->newest_sm;
}

unsigned release_cuda(const struct release *release)
{
    return release->untested_cuda ? release->untested_cuda : driver_for_branch(release->branch)->cuda;
}

unsigned release_name_for_sm(const struct release *release, unsigned sm)
{
    return sm_under_cuda(sm, release_cuda(release));
}
