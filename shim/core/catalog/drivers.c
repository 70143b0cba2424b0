#include "catalog/drivers.h"

#include "base/util.h"
#include "base/version.h"

/* From NVIDIA's release notes for the toolkit and for the PTX ISA. Oldest first. */
static const struct driver_release releases[] = {
    {384, 90, 600},  {387, 91, 601},  {396, 92, 602},  {410, 100, 603}, {418, 101, 604}, {440, 102, 605},
    {450, 110, 700}, {455, 111, 701}, {460, 112, 702}, {465, 113, 703}, {470, 114, 704}, {495, 115, 705},
    {510, 116, 706}, {515, 117, 707}, {520, 118, 708}, {525, 120, 800}, {530, 121, 801}, {535, 122, 802},
    {545, 123, 803}, {550, 124, 804}, {555, 125, 805}, {560, 126, 805}, {565, 127, 806}, {570, 128, 807},
    {575, 129, 808}, {580, 130, 900}, {590, 131, 901}, {595, 132, 902}, {610, 133, 903}, {615, 134, 904},
    {620, 135, 905}, /* the branch is inferred from the version of nvidia-ml-py */
};

/* Branch 540 is only for Jetson, and kept its number when JetPack 6 moved from CUDA 12.2 to 12.6. */
static const struct driver_update jetson_update = {.first_minor = 4, .release = {540, 126, 805}};

/* A Jetson's driver comes with Jetson Linux, which is part of JetPack. These are their major versions. */
static const struct {
    unsigned l4t, jetpack;
} jetpacks[] = {{28, 3}, {32, 4}, {34, 5}, {35, 5}, {36, 6}, {38, 7}, {39, 7}};

unsigned jetpack_for_l4t(unsigned l4t)
{
    for (size_t i = 0; i < COUNT_OF(jetpacks); i++)
        if (jetpacks[i].l4t == l4t)
            return jetpacks[i].jetpack;
    return 0;
}

const struct driver_release *driver_newest(void)
{
    return &releases[COUNT_OF(releases) - 1];
}

const struct driver_release *driver_for_cuda(unsigned cuda)
{
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (releases[i].cuda >= cuda)
            return &releases[i];
    return NULL;
}

const struct driver_release *driver_for_branch(unsigned branch)
{
    for (size_t i = COUNT_OF(releases); i-- > 0;)
        if (releases[i].branch <= branch)
            return &releases[i];
    return NULL;
}

const struct driver_update *driver_update_in(unsigned branch)
{
    return branch == jetson_update.release.branch ? &jetson_update : NULL;
}

unsigned cuda_of_ptx_isa(unsigned ptx_isa)
{
    if (ptx_isa < releases[0].ptx_isa)
        return 0;
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (releases[i].ptx_isa >= ptx_isa)
            return releases[i].cuda;
    /* A version newer than the table is estimated from the pattern since CUDA 11: ISA 9.2 came with CUDA 13.2. */
    unsigned minor = ptx_isa % 100;
    return (ptx_isa / 100 + 4) * 10 + (minor < 9 ? minor : 9);
}

static bool release_of_cuda(unsigned cuda, struct driver_release *release)
{
    const struct driver_release *known = driver_for_cuda(cuda);
    if (known && known->cuda != cuda)
        return false;
    *release = known ? *known : (struct driver_release){.cuda = cuda};
    return true;
}

bool driver_parse(const char *text, struct driver_release *release)
{
    struct version version = parse_version(text, USUAL_DIGITS);
    const unsigned *numbers = version.parts;
    if (version.count == 0 || *version.rest || numbers[0] > 999)
        return false;
    if (numbers[0] < 30)
        return version.count >= 2 && numbers[1] <= 9 && release_of_cuda(numbers[0] * 10 + numbers[1], release);
    const struct driver_release *known = driver_for_branch(numbers[0]);
    if (!known)
        return false;
    const struct driver_update *update = driver_update_in(numbers[0]);
    *release = update && numbers[1] >= update->first_minor ? update->release : *known;
    release->branch = numbers[0];
    return true;
}
