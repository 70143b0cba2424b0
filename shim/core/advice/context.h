/* A finding and what follows from it: the premises that the reason and every piece of advice are checked against. */
#pragma once

#include "advice/build_setting.h"
#include "base/text.h"
#include "catalog/variables.h"
#include "model/report.h"

struct advice_context {
    const struct report *report;
    const struct finding *finding;
    const struct library *library;
    struct verdict verdict;        /* by the rules, which for an unknown cause may say that the module loads */
    const struct project *project; /* never NULL */
    unsigned sm;                   /* the GPU's */
    unsigned toolkit;              /* that the package or the code was built with, or 0 */
    bool prebuilt;                 /* its publisher compiled it */

    /* What a rebuild should cover, and the toolkits that can do it; 0 for no known limit. */
    struct arch_list wanted;
    unsigned first_toolkit, last_toolkit;
};

struct advice_context advice_context_of(const struct report *report, const struct finding *finding);

/* Whether that toolkit is known to be unable to build for the GPU. */
bool toolkit_cannot_target(unsigned toolkit, unsigned sm);

/* The one architecture that all of the module's images are for, or 0. */
unsigned module_lone_sm(const struct module *module);

/* Whether the module has what nvcc builds when it is given no architecture. */
bool is_nvcc_default(const struct advice_context *context);

/* Of the images that are known to hold the kernel, the one for the oldest GPU; or NULL. */
const struct image *oldest_with_kernel(const struct module *module);

/* The variable that forces or forbids PTX compilation in this process. */
const struct known_variable *jit_variable(const struct advice_context *context);

/* The driver's library that is missing when the cause is jit-missing. */
const char *missing_jit_library(const struct advice_context *context);

/* "CUDA 11.1 or later", "CUDA 10.0 to 12.9": the toolkits for these limits. */
void add_toolkits(struct text *out, unsigned first, unsigned last);

/* The same for the toolkits that can target the GPU. */
void add_toolkits_for(struct text *out, unsigned sm);
