#include "catalog/products.h"

#include <stddef.h>

const char *const ignored_product_words[] = {
    "nvidia", "geforce", "tesla",  "jetson",  "gpu",        "ti",          "super", "laptop",    "mobile", "max",
    "q",      "with",    "design", "pcie",    "nvl",        "agx",         "nx",    "sff",       "d",      "ac",
    "m",      "c",       "server", "edition", "generation", "workstation", "nvgpu", "blackwell", "series", NULL,
};

const char *const product_series_words[] = {"quadro", "rtx", "gtx", "gt", NULL};

const char *const product_variant_prefixes[] = {"sxm", "hbm", NULL};
