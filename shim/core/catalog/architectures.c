#include "catalog/architectures.h"

#include "base/util.h"

static const struct gpu_arch archs[] = {
    /* sm, name, example, Jetson, first and last toolkit, last driver */
    {20, "Fermi", "GTX 580", false, 30, 80, 390},
    {21, "Fermi", "GTX 560", false, 32, 80, 390},
    {30, "Kepler", "GTX 760", false, 42, 102, 470},
    {32, "Kepler", "Jetson TK1", true, 60, 102, 0},
    {35, "Kepler", "K40", false, 50, 118, 470},
    {37, "Kepler", "K80", false, 65, 118, 470},
    {50, "Maxwell", "GTX 750 Ti", false, 60, 129, 580},
    {52, "Maxwell", "GTX 980", false, 65, 129, 580},
    {53, "Maxwell", "Jetson Nano", true, 70, 129, 0},
    {60, "Pascal", "P100", false, 80, 129, 580},
    {61, "Pascal", "GTX 1080", false, 80, 129, 580},
    {62, "Pascal", "Jetson TX2", true, 80, 129, 0},
    {70, "Volta", "V100", false, 90, 129, 580},
    {72, "Volta", "Jetson Xavier", true, 91, 129, 0},
    {75, "Turing", "T4", false, 100, 0, 0},
    {80, "Ampere", "A100", false, 110, 0, 0},
    {86, "Ampere", "RTX 3090", false, 111, 0, 0},
    {87, "Ampere", "Jetson Orin", true, 114, 0, 0},
    {88, "Ampere", NULL, true, 130, 0, 0},
    {89, "Ada", "RTX 4090", false, 118, 0, 0},
    {90, "Hopper", "H100", false, 118, 0, 0},
    {100, "Blackwell", "B200", false, 128, 0, 0},
    {101, "Blackwell", "Jetson Thor", true, 128, 129, 0},
    {103, "Blackwell", "B300", false, 129, 0, 0},
    {107, "Rubin", NULL, false, 134, 0, 0},
    {110, "Blackwell", "Jetson Thor", true, 130, 0, 0},
    {120, "Blackwell", "RTX 5090", false, 128, 0, 0},
    {121, "Blackwell", "GB10", false, 129, 0, 0},
};

const struct gpu_arch *gpu_archs(size_t *count)
{
    *count = COUNT_OF(archs);
    return archs;
}

const struct gpu_arch *gpu_arch_of(unsigned sm)
{
    for (size_t i = 0; i < COUNT_OF(archs); i++)
        if (archs[i].sm == sm)
            return &archs[i];
    return NULL;
}

bool sm_is_jetson(unsigned sm)
{
    const struct gpu_arch *arch = gpu_arch_of(sm);
    return arch && arch->jetson;
}

unsigned sm_canonical(unsigned sm)
{
    return sm == 101 ? 110 : sm;
}
