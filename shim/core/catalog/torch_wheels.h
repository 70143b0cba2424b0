/* PyTorch's official Linux builds. They serve only for advice and to order a search: a verdict comes from the file
 * itself. A release is major * 100 + minor: 205 for 2.5. */
#pragma once

#include "base/text.h"

#define TORCH_INDEX_VARIABLE "KIMGSHIM_TORCH_INDEX"
#define TORCH_OFFICIAL_INDEX "https://download.pytorch.org/whl"

enum {
    TORCH_MOST_ARCHITECTURES = 8,
    TORCH_OLDEST_SM = 37,       /* in any variant */
    TORCH_FIRST_FOR_ORIN = 132, /* the first variant whose aarch64 wheels accept an Orin */
    TORCH_RELEASE_WITH_MOST_VARIANTS = 211,
};

/* The wheels for one CUDA version, over a range of releases in which their architectures are the same. */
struct torch_variant {
    unsigned cuda, first_release, last_release;
    unsigned char x86_64[TORCH_MOST_ARCHITECTURES], aarch64[TORCH_MOST_ARCHITECTURES];
};

struct torch_release {
    unsigned number;
    unsigned oldest_python, newest_python; /* that it has wheels for: 9 for 3.9 */
    unsigned usual_variant;                /* the one that PyPI has, with no label in its version */
};

/* Each table has the oldest first, and ends with an empty row. */
extern const struct torch_variant torch_variants[];
extern const struct torch_release torch_releases[];

/* The last release that these tables describe. */
unsigned torch_newest_release(void);

/* "2.5.1+cu118" gives 205; NULL or anything else gives 0. */
unsigned torch_release_of(const char *version);

/* "2.5.1+cu118" gives 118; a version without such a label gives `otherwise`. */
unsigned torch_variant_of(const char *version, unsigned otherwise);

/* Nightly builds, vendors' and those from source have versions such as 2.8.0.dev20250601 or 2.5.0a0+872d972. */
bool torch_is_official(const char *version);

/* NULL if the table has no such build. */
const struct torch_variant *torch_variant_for(unsigned release, unsigned cuda);

/* Appends the URL of a variant's index, on the user's mirror if there is one. */
void torch_add_index(struct text *out, unsigned cuda);

/* The start of the build string of conda-forge's PyTorch for a GPU that needs this toolkit or a later one. */
const char *torch_conda_build(unsigned first_toolkit);

/* Whether the package is PyTorch's wheel, or one that it installs. */
bool torch_installs(const char *package);

/* Whether a record such as "sympy-1.14.0.dist-info" is of PyTorch, of what it requires, or of an installer. */
bool torch_comes_alone_with(const char *record);
