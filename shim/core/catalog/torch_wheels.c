#include "catalog/torch_wheels.h"

#include "base/util.h"

/* From PyTorch's build scripts. Release builds hold no PTX. Oldest variant first. */
static const struct torch_variant variants[] = {
    {102, 111, 112, {37, 50, 60, 70}, {0}},
    {113, 111, 112, {37, 50, 60, 70, 75, 80, 86}, {0}},
    {117, 113, 200, {37, 50, 60, 70, 75, 80, 86}, {0}},
    {118, 200, 205, {37, 50, 60, 70, 75, 80, 86, 90}, {0}},
    {121, 201, 205, {50, 60, 70, 75, 80, 86, 90}, {0}},
    {124, 204, 206, {50, 60, 70, 75, 80, 86, 90}, {0}},
    {126, 206, 208, {50, 60, 70, 75, 80, 86, 90}, {0}},
    {126, 209, 214, {50, 60, 70, 75, 80, 86, 90}, {80, 90}},
    {128, 207, 207, {75, 80, 86, 90, 100, 120}, {0}},
    {128, 208, 208, {70, 75, 80, 86, 90, 100, 120}, {0}},
    {128, 209, 210, {70, 75, 80, 86, 90, 100, 120}, {80, 90, 100, 120}},
    {128, 211, 211, {75, 80, 86, 90, 100, 120}, {80, 90, 100, 120}},
    {130, 209, 214, {75, 80, 86, 90, 100, 120}, {80, 90, 100, 110, 120}},
    {132, 212, 216, {75, 80, 86, 90, 100, 120}, {80, 90, 100, 110, 120}},
};

/* The oldest Python that has wheels, by the first release that needed it. Newest first. */
static const struct {
    unsigned first_release, python_minor;
} oldest_pythons[] = {{209, 10}, {205, 9}, {200, 8}, {0, 7}};

/* How conda-forge's build strings start, by the first toolkit that a GPU needs. Newest first. */
static const struct {
    unsigned first_toolkit;
    const char *build;
} conda_builds[] = {{130, "cuda13"}, {120, "cuda129"}, {0, "cuda"}};

const struct torch_variant *torch_variants(size_t *count)
{
    *count = COUNT_OF(variants);
    return variants;
}

unsigned torch_oldest_python(unsigned release)
{
    size_t i = 0;
    while (oldest_pythons[i].first_release > release)
        i++;
    return oldest_pythons[i].python_minor;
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
