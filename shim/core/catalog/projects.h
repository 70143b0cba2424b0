/* Projects that ship CUDA code, and how each is told which GPUs to build for. */
#pragma once

#include <stdbool.h>

enum setting_kind {
    SETTING_NVCC = 0,    /* flags for nvcc */
    SETTING_ENVIRONMENT, /* variables for the build */
    SETTING_CMAKE,       /* -D options for cmake */
    SETTING_OTHER,       /* arguments for the project's own build command */
};

struct setting {
    enum setting_kind kind;
    const char *before, *after; /* the text before and after the list of architectures */
    /* The template for one architecture, or NULL if the project has no setting. For sm_86, # becomes 86, ~ becomes 8.6,
     * ^ becomes its family's 80 and @ becomes AMPERE86. % is # below 10.0 and ^ from there on. ! becomes the suffix
     * that the architecture works best with. */
    const char *item;
    const char *between; /* the separator; NULL if a build can be for one architecture only */
    bool quoted;         /* the list is always quoted, and not only when the shell needs it */
};

struct project {
    const char *name;     /* NULL where only the way of building is known */
    const char *packages; /* patterns with spaces between, in lower case with - for _; a * ends a prefix */
    const char *files;    /* patterns for file names, which are compared exactly */
    const char *folder;   /* a part of the path that marks its files, whatever their names; or NULL */
    struct setting setting;
    struct setting alternative; /* for another kind of its builds, which `alternative_for` names if there is one */
    const char *alternative_for;
    const char *first_with_setting; /* the first release that reads the setting, where older ones are in use */
    const char *jetson_source;      /* where a Jetson needs another source than a release: which, and why */
    const char *note;               /* one more thing that a rebuild needs */
    const char *toolkit_extra;      /* the extra that installs the parts of CUDA that it needs, or NULL */
    const char *sibling_variable;   /* chooses among its sibling builds */
    unsigned oldest_sm, newest_sm;  /* the GPUs that any release supports; 0 for no limit */
    unsigned oldest_sm_today;       /* the same for its current source */
    bool no_jetson;                 /* its build has no code for one */
    bool no_wheels;                 /* PyPI has no wheel with its device code */
    bool is_pytorch;
    bool by_extra;      /* users get it through an extra of another package, as in jax[cuda12] */
    bool published;     /* a copy in no package is more likely a download than the user's build */
    bool closed_source; /* it cannot be rebuilt */
    bool isolated;      /* pip cannot build it without fetching its build tools */
    bool torch_wheel;   /* it is published in PyTorch's variants, such as cu128 */
    /* `dropped_in` is the project's release that dropped the GPUs from `oldest_dropped` to below `dropped_below`. */
    unsigned dropped_below, oldest_dropped;
    const char *dropped_in;
};

/* The projects other than NVIDIA's libraries, which are in catalog/libraries.c. The first that matches is used. */
extern const struct project known_projects[]; /* the last row is empty */

/* For a library of no known project, where only the way of building is known. */
extern const struct project generic_torch_extension, generic_torch_cmake_project, generic_cmake_project,
    generic_nvcc_project;

/* A run-time setting that makes a program avoid one library of a package. A test has shown that each one works. */
struct run_time_switch {
    const char *package, *file; /* `file` is the start of the library's name */
    const char *step;
};

/* NULL if there is none. Either argument may be NULL. */
const struct run_time_switch *switch_for(const char *package, const char *path);

/* Parts of the paths of the directories in which frameworks keep kernels that they compiled. Ends with NULL. */
extern const char *const kernel_caches[];
