#include "catalog/architectures.h"

#include "base/util.h"
#include "catalog/drivers.h"

/* The names are arrays and not pointers, because every process would have to relocate the pointers at start-up. */
#define PRODUCTS(...) ((const gpu_product[]){__VA_ARGS__, ""})
#define NO_PRODUCTS ((const gpu_product[]){""})

/* A product that is in two rows was sold with both capabilities. Suggestions for a mistyped product are listed from the
 * last row upwards. */
/* clang-format off */
static const struct gpu_arch archs[] = {
    /* sm, name, example, Jetson, first and last toolkit, last driver, products */
    {21, "Fermi", "GTX 560", false, 32, 80, 390, PRODUCTS("GT 610", "GT 730", "GTX 460", "GTX 560")},
    {20, "Fermi", "GTX 580", false, 30, 80, 390, PRODUCTS("GTX 480", "GTX 580")},
    {30, "Kepler", "GTX 760", false, 42, 102, 470,
     PRODUCTS("GTX 650", "GTX 660", "GTX 670", "GTX 680", "GTX 760", "GTX 770", "GTX 860M", "K10", "K2000", "K4000", "K5000")},
    {32, "Kepler", "Jetson TK1", true, 60, 102, 0, PRODUCTS("Jetson TK1")},
    {35, "Kepler", "K40", false, 50, 118, 470,
     PRODUCTS("GT 710", "GT 720", "GT 730", "GTX 780", "GTX Titan", "Titan Black", "Titan Z", "K20", "K40", "K6000")},
    {37, "Kepler", "K80", false, 65, 118, 470, PRODUCTS("K80")},
    {50, "Maxwell", "GTX 750 Ti", false, 60, 129, 580,
     PRODUCTS("GTX 750", "GTX 750 Ti", "GTX 950M", "GTX 960M", "940MX", "MX130", "M10", "K620", "K1200", "K2200",
              "GRID M40", "MX110", "930MX", "GTX 745", "GTX 860M", "M1200")},
    {52, "Maxwell", "GTX 980", false, 65, 129, 580,
     PRODUCTS("GTX 950", "GTX 960", "GTX 970", "GTX 980", "GTX Titan X", "M4", "M6", "M40", "M60", "M2000", "M4000", "M5000", "M6000")},
    {53, "Maxwell", "Jetson Nano", true, 70, 129, 0, PRODUCTS("Jetson Nano", "Jetson TX1", "Tegra X1")},
    {60, "Pascal", "P100", false, 80, 129, 580, PRODUCTS("P100", "GP100")},
    {61, "Pascal", "GTX 1080", false, 80, 129, 580,
     PRODUCTS("GT 1030", "GTX 1050", "GTX 1060", "GTX 1070", "GTX 1080", "Titan X", "Titan Xp", "MX150", "MX250",
              "MX350", "P4", "P6", "P40", "P400", "P600", "P620", "P1000", "P2000", "P2200", "P4000", "P5000",
              "P6000", "MX230", "MX330", "P520", "P3200", "P104-100", "P106-100")},
    {62, "Pascal", "Jetson TX2", true, 80, 129, 0, PRODUCTS("Jetson TX2")},
    {70, "Volta", "V100", false, 90, 129, 580, PRODUCTS("V100", "V100S", "GV100", "Titan V")},
    {72, "Volta", "Jetson Xavier", true, 91, 129, 0, PRODUCTS("Jetson Xavier")},
    {75, "Turing", "T4", false, 100, 0, 0,
     PRODUCTS("T4", "T4G", "T400", "T600", "T1000", "T1200", "T2000", "GTX 1630", "GTX 1650", "GTX 1660", "MX450",
              "MX550", "RTX 2060", "RTX 2070", "RTX 2080", "Titan RTX", "Quadro RTX 3000", "Quadro RTX 4000",
              "Quadro RTX 5000", "Quadro RTX 6000", "Quadro RTX 8000", "GRID RTX6000", "T400E", "T500", "T550",
              "CMP 30HX", "CMP 40HX", "CMP 50HX")},
    {80, "Ampere", "A100", false, 110, 0, 0,
     PRODUCTS("A100", "A30", "A800", "AX800", "A100-PG509-200", "PG506-232", "PG509-210", "CMP 170HX")},
    {86, "Ampere", "RTX 3090", false, 111, 0, 0,
     PRODUCTS("RTX 2050", "RTX 3050", "RTX 3060", "RTX 3070", "RTX 3080", "RTX 3090", "A2", "A10", "A10G", "A16", "A40",
              "RTX A400", "RTX A500", "RTX A1000", "RTX A2000", "RTX A3000", "RTX A4000", "RTX A4500", "RTX A5000",
              "RTX A5500", "RTX A6000", "RTX A4000H", "MX570", "MX570 A", "CMP 70HX", "CMP 90HX")},
    {87, "Ampere", "Jetson Orin", true, 114, 0, 0, PRODUCTS("Jetson Orin", "Jetson Orin Nano")},
    {88, "Ampere", NULL, true, 130, 0, 0, NO_PRODUCTS},
    {89, "Ada", "RTX 4090", false, 118, 0, 0,
     PRODUCTS("RTX 4050", "RTX 4060", "RTX 4070", "RTX 4080", "RTX 4090", "L2", "L4", "L20", "L40", "L40S",
              "RTX 500 Ada", "RTX 1000 Ada", "RTX 2000 Ada", "RTX 3000 Ada", "RTX 3500 Ada", "RTX 4000 Ada",
              "RTX 4500 Ada", "RTX 5000 Ada", "RTX 5880 Ada", "RTX 6000 Ada", "RTX 2000E Ada", "RTX 3050 A")},
    {90, "Hopper", "H100", false, 118, 0, 0, PRODUCTS("H100", "H200", "H20", "H800", "GH200", "H20-3e")},
    {100, "Blackwell", "B200", false, 128, 0, 0, PRODUCTS("B100", "B200", "GB200")},
    {101, "Blackwell", "Jetson Thor", true, 128, 129, 0, NO_PRODUCTS},
    {103, "Blackwell", "B300", false, 129, 0, 0, PRODUCTS("B300", "GB300")},
    {107, "Rubin", NULL, false, 134, 0, 0, NO_PRODUCTS},
    {110, "Blackwell", "Jetson Thor", true, 130, 0, 0, PRODUCTS("Jetson Thor", "Jetson T4000", "Jetson T5000")},
    {120, "Blackwell", "RTX 5090", false, 128, 0, 0,
     PRODUCTS("RTX 5050", "RTX 5060", "RTX 5070", "RTX 5080", "RTX 5090", "RTX PRO 500", "RTX PRO 1000", "RTX PRO 2000",
              "RTX PRO 3000", "RTX PRO 4000", "RTX PRO 4500", "RTX PRO 5000", "RTX PRO 6000", "RTX 5090 D v2",
              "RTX 6000D")},
    {121, "Blackwell", "GB10", false, 129, 0, 0, PRODUCTS("GB10", "DGX Spark", "RTX Spark N1X")},
};
/* clang-format on */

/* CUDA 13 gave Thor's capability a new number. */
enum {
    THOR_OLD_SM = 101,
    THOR_SM = 110,
    THOR_RENAMED_IN = 130,
};

/* What nvcc builds for when it is given no architecture, by the first toolkit that did so. Newest first. */
static const struct {
    unsigned first_toolkit, sm;
} nvcc_defaults[] = {{130, 75}, {110, 52}, {0, 30}};

/* The suffix that FlashInfer works best with, by the first capability that it applies to. Newest first. */
static const struct {
    unsigned first_sm;
    const char *suffix;
} best_suffixes[] = {{121, "a"}, {120, "f"}, {90, "a"}, {0, ""}};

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

bool sm_needs_arm(unsigned sm)
{
    enum {
        GB10 = 121
    };
    return sm_is_jetson(sm) || sm == GB10;
}

bool takes_forward_compatibility(unsigned sm, const char *name)
{
    /* These share their capabilities with desktop GPUs. */
    static const char *const data_centre[] = {"Tesla", "P100", "V100", "V100S", "T4",  "T4G", "A2",   "A10",
                                              "A10G",  "A16",  "A40",  "L4",    "L20", "L40", "L40S", "Server"};
    for (const char *word = name; word && *word; word += strspn(word, " -")) {
        size_t length = strcspn(word, " -");
        for (size_t i = 0; i < COUNT_OF(data_centre); i++)
            if (strlen(data_centre[i]) == length && starts_with(word, data_centre[i]))
                return true;
        word += length;
    }
    return sm == 80 || sm / 10 == 9 || (sm / 10 == 10) || (sm_is_jetson(sm) && sm >= 72);
}

unsigned sm_canonical(unsigned sm)
{
    return sm == THOR_OLD_SM ? THOR_SM : sm;
}

unsigned sm_under_cuda(unsigned sm, unsigned cuda)
{
    return sm_canonical(sm) == THOR_SM && cuda < THOR_RENAMED_IN ? THOR_OLD_SM : sm_canonical(sm);
}

unsigned sm_first_cuda(unsigned sm)
{
    const struct gpu_arch *arch = gpu_arch_of(sm_under_cuda(sm, 0));
    return arch ? arch->first_toolkit : 0;
}

unsigned sm_last_cuda(unsigned sm)
{
    const struct gpu_arch *arch = gpu_arch_of(sm_canonical(sm));
    const struct driver_release *last = arch ? driver_for_branch(arch->last_driver) : NULL;
    return last ? last->cuda : arch && arch->jetson ? arch->last_toolkit : 0;
}

bool toolkit_predates_generation(unsigned toolkit, unsigned sm)
{
    const struct gpu_arch *first = gpu_arch_of(sm / 10 * 10);
    return first && !first->jetson && toolkit < first->first_toolkit;
}

unsigned oldest_sm_for(unsigned toolkit)
{
    size_t i = 0;
    while (archs[i].last_toolkit && archs[i].last_toolkit < toolkit)
        i++;
    return archs[i].sm;
}

unsigned last_toolkit_of_major(unsigned cuda)
{
    return cuda >= 130 ? 0 : cuda >= 120 ? 129 : cuda >= 110 ? 118 : cuda >= 100 ? 102 : cuda;
}

unsigned nvcc_default_sm(unsigned toolkit)
{
    size_t i = 0;
    while (nvcc_defaults[i].first_toolkit > toolkit)
        i++;
    return nvcc_defaults[i].sm;
}

const char *sm_best_suffix(unsigned sm)
{
    size_t i = 0;
    while (best_suffixes[i].first_sm > sm)
        i++;
    return best_suffixes[i].suffix;
}
