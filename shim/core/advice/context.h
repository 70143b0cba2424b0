/* The facts that follow from a finding. The reason and each piece of advice are chosen by them. */
#pragma once

#include "advice/build_setting.h"
#include "base/text.h"
#include "catalog/variables.h"
#include "model/report.h"
#include "verdict/stub.h"

struct advice_context {
    const struct report *report;
    const struct finding *finding;
    const struct library *library;
    struct verdict verdict;        /* for CAUSE_UNKNOWN, it may say that the module loads */
    const struct project *project; /* never NULL */
    unsigned sm;                   /* the architecture of the GPU */
    unsigned toolkit;              /* the CUDA release that built the package or the code, or 0 */
    bool prebuilt;                 /* the library was compiled by its publisher */

    struct arch_list gpus; /* of all the GPUs that the code should serve */

    /* What a rebuild should cover, and the toolkits that can do it for this driver; 0 for no known limit. */
    struct arch_list wanted;
    unsigned first_toolkit, last_toolkit;
    unsigned left_out; /* one of `gpus` that the same build cannot cover, or 0 */
};

struct advice_context advice_context_of(const struct report *report, const struct finding *finding);

/* Whether that toolkit is known to be unable to build for the GPU. */
bool toolkit_cannot_target(unsigned toolkit, unsigned sm);

/* Whether the runtime that refused the driver has also dropped the GPU, so that a newer driver would not help. */
bool runtime_dropped_gpu(const struct advice_context *context);

/* Whether any release of the project can have code for the GPU. */
bool project_supports(const struct project *project, unsigned sm);

/* Whether the toolkit that built the code is known to be unfit for the rebuild. */
bool toolkit_must_change(const struct advice_context *context);

/* Whether the library's other code loads on the GPU. */
static inline bool rest_runs(const struct library *library)
{
    return library->state == LIBRARY_NATIVE || library->state == LIBRARY_JIT || library->state == LIBRARY_PARTIAL;
}

/* The one architecture that all of the module's images are for, or 0. */
unsigned module_lone_sm(const struct module *module);

/* Whether the module has what nvcc builds when it is given no architecture. */
bool is_nvcc_default(const struct advice_context *context);

/* The variable that forces or forbids PTX compilation in this process. */
const struct known_variable *jit_variable(const struct advice_context *context);

/* The driver's library that is missing when the cause is jit-missing. */
const char *missing_jit_library(const struct advice_context *context);

/* Appends the range of toolkits, as in "CUDA 11.1 or later" or "CUDA 10.0 to 12.9". */
void add_toolkits(struct text *out, unsigned first, unsigned last);

/* The same for the toolkits that can target the GPU. */
void add_toolkits_for(struct text *out, unsigned sm);
