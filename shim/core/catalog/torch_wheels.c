#include "catalog/torch_wheels.h"

#include "base/util.h"
#include "base/version.h"

#include <strings.h>

/* From PyTorch's build scripts, and for 2.15 and later its plans. Release builds hold no PTX. Oldest variant first. */
const struct torch_variant torch_variants[] = {
    {102, 111, 112, {37, 50, 60, 70}, {0}},
    {113, 111, 112, {37, 50, 60, 70, 75, 80, 86}, {0}},
    {117, 113, 200, {37, 50, 60, 70, 75, 80, 86}, {0}},
    {118, 200, 206, {37, 50, 60, 70, 75, 80, 86, 90}, {0}},
    {118, 207, 207, {50, 60, 70, 75, 80, 86, 90}, {0}},
    {121, 201, 205, {50, 60, 70, 75, 80, 86, 90}, {0}},
    {124, 204, 206, {50, 60, 70, 75, 80, 86, 90}, {0}},
    {126, 206, 208, {50, 60, 70, 75, 80, 86, 90}, {0}},
    {126, 209, 214, {50, 60, 70, 75, 80, 86, 90}, {80, 90}},
    {128, 207, 207, {75, 80, 86, 90, 100, 120}, {0}},
    {128, 208, 208, {70, 75, 80, 86, 90, 100, 120}, {0}},
    {128, 209, 210, {70, 75, 80, 86, 90, 100, 120}, {80, 90, 100, 120}},
    {128, 211, 211, {75, 80, 86, 90, 100, 120}, {80, 90, 100, 120}},
    {129, 208, 208, {70, 75, 80, 86, 90, 100, 120}, {0}},
    {129, 209, 211, {75, 80, 86, 90, 100, 120}, {0}},
    {129, 213, 213, {75, 80, 86, 90, 100, 120}, {0}},
    {130, 209, 215, {75, 80, 86, 90, 100, 120}, {80, 90, 100, 110, 120}},
    {132, 212, 216, {75, 80, 86, 90, 100, 120}, {80, 90, 100, 110, 120}},
    {134, 215, 216, {75, 80, 86, 90, 100, 120}, {80, 90, 100, 110, 120}},
    {135, 216, 216, {75, 80, 86, 90, 100, 120}, {80, 90, 100, 110, 120}},
    {0},
};

/* Oldest first. */
const struct torch_release torch_releases[] = {
    {111, 7, 10, 102},  {112, 7, 10, 102},  {113, 7, 10, 117},
    {200, 8, 11, 117},  {201, 8, 11, 121},  {202, 8, 12, 121},
    {203, 8, 12, 121},  {204, 8, 12, 121},  {205, 9, 13, 124},
    {206, 9, 13, 124},  {207, 9, 13, 126},  {208, 9, 13, 128},
    {209, 10, 14, 128}, {210, 10, 14, 128}, {211, 10, 14, 130},
    {212, 10, 14, 130}, {213, 10, 14, 130}, {214, 10, 14, 130},
    {215, 11, 15, 132}, {216, 11, 15, 132}, {0},
};

/* How conda-forge's build strings start, by the first toolkit that a GPU needs. Newest first. */
static const struct {
    unsigned first_toolkit;
    const char *build;
} conda_builds[] = {{130, "cuda13"}, {120, "cuda129"}, {0, "cuda"}};

unsigned torch_newest_release(void)
{
    return torch_releases[COUNT_OF(torch_releases) - 2].number;
}

unsigned torch_release_of(const char *version)
{
    struct version parsed = parse_version(version, USUAL_DIGITS);
    unsigned major = parsed.parts[0], minor = parsed.parts[1];
    return parsed.count >= 2 && major && major < 100 && minor < 100 ? major * 100 + minor : 0;
}

unsigned torch_variant_of(const char *version, unsigned otherwise)
{
    const char *label = version ? strstr(version, "+cu") : NULL;
    return label ? major_of_version(label + strlen("+cu")) : otherwise;
}

bool torch_is_official(const char *version)
{
    const char *rest = version ? version + strspn(version, "0123456789.") : "?";
    return !*rest || starts_with(rest, "+cu");
}

const struct torch_variant *torch_variant_for(unsigned release, unsigned cuda)
{
    for (const struct torch_variant *variant = torch_variants; variant->cuda; variant++)
        if (variant->cuda == cuda && release >= variant->first_release && release <= variant->last_release)
            return variant;
    return NULL;
}

void torch_add_index(struct text *out, unsigned cuda)
{
    const char *mirror = getenv_nonempty(TORCH_INDEX_VARIABLE), *index = mirror ? mirror : TORCH_OFFICIAL_INDEX;
    text_addf(out, "%.*s/cu%u", (int)strlen(index) - ends_with(index, "/"), index, cuda);
}

const char *torch_conda_build(unsigned first_toolkit)
{
    size_t i = 0;
    while (conda_builds[i].first_toolkit > first_toolkit)
        i++;
    return conda_builds[i].build;
}

bool torch_installs(const char *package)
{
    return starts_with(package, "nvidia_") || same_string(package, "torch") || same_string(package, "triton");
}

bool torch_comes_alone_with(const char *record)
{
    static const char *const starts[] = {
        "torch-",  "triton-",   "nvidia_", "cuda_",  "filelock-",          "fsspec-", "jinja2-",     "markupsafe-",
        "mpmath-", "networkx-", "numpy-",  "sympy-", "typing_extensions-", "pip-",    "setuptools-", "wheel-",
        "uv-",     "kimgshim-"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncasecmp(record, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}
