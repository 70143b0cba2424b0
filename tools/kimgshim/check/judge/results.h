/* What `kimgshim check` has found so far: one record for each file with device code, or with an error. */
#pragma once

#include "kimgshim/check/options.h"
#include "kimgshim/common/progress.h"

#define CHECKING_FILE "checking file %zu: %s" /* the line of progress */

/* What a file means for its package on one GPU, from the least serious to the most. */
enum reason {
    REASON_NONE = 0,
    REASON_PLATFORM,   /* it is for a platform of the image that this GPU does not use */
    REASON_SIBLING,    /* it cannot load, but another build of the same library does */
    REASON_JIT,        /* it loads once the driver has compiled it */
    REASON_OPTIONAL,   /* it cannot load, but few programs use it */
    REASON_OTHER_GPUS, /* it, or a part of it, was built for other GPUs on purpose */
    REASON_COMPILER,   /* it is a compiler whose output the GPU or the driver cannot use */
    REASON_UNREADABLE,
    REASON_CODE,   /* it cannot load, and is needed */
    REASON_DRIVER, /* the driver does not support the GPU */
};

/* One file on one GPU. */
struct gpu_result {
    enum library_state state;
    enum cause cause;
    bool has_fault, main_missing, only_specific, for_other_gpus; /* as in verdict/library.h */
    unsigned cuda;                                               /* the driver that it was judged under */
    uint64_t bytes_for_gpu;
    size_t modules_loading;
    struct module example;                /* shows the cause */
    const char *object;                   /* in a static archive, the member that holds `example` */
    size_t modules_missing;               /* includes those that a multi-architecture library lacks on purpose */
    size_t kernels_missing, kernel_count; /* 0 where they were not counted */
    struct strings kernels;               /* the missing kernels, mangled: the first few, or all under --kernels */
    /* If the driver is not exactly known: the oldest that works, as a CUDA version; 0 for any. */
    unsigned oldest_driver;
};

/* A program or library that compiles device code at run time. */
struct run_time_compiler {
    const char *name; /* "NVRTC", "nvJitLink" or "ptxas"; NULL if the file is none of them */
    unsigned toolkit; /* its CUDA release, major * 10 + minor */
    bool emits_ptx;
};

struct record {
    const char *path;     /* as printed; "!/" separates an archive from its member */
    const char *member;   /* the name in the innermost archive, which ends `path`; NULL for a file on disk */
    size_t root_length;   /* how much of `path` the user typed */
    const char *platform; /* in a container image with several platforms: "linux/arm64"; else NULL */
    const char *error;
    const char *unread;                      /* why a file that may hold device code was passed over; else NULL */
    const struct package_metadata *metadata; /* what owners.c kept of a package's record in an archive */
    struct run_time_compiler compiler;
    bool installed, named; /* as in struct input */
    bool superseded;       /* a later layer or member replaced or deleted it */
    bool retracted;        /* it was made from bytes that then proved corrupt */

    struct library library;
    const char *package_root; /* where this copy of library.package is: its site, prefix or archive, as printed */
    bool multi_arch, merged;
    unsigned generations;           /* how many its widest module with kernels covers */
    bool optional;                  /* an environment is healthy without it */
    uint64_t bytes;                 /* of its device code, counting one image of each module */
    struct module images;           /* every distinct image in the file */
    struct gpu_result *gpu_results; /* one for each GPU; NULL if nothing could be read */

    /* packages_judge fills in the rest. */
    unsigned char *reasons; /* an enum reason for each GPU; NULL for a file that was passed over */
    unsigned named_for_sm;  /* the architecture that its path names, for which a program would choose it; or 0 */
    struct sibling_group *siblings; /* NULL unless its path names a CUDA release or an architecture */
};

struct results {
    struct arena *arena;
    const struct check_options *options;
    struct record *records;
    size_t record_count;
    struct checked_package *packages; /* the most important first */
    size_t package_count;
    size_t files_seen, files_ignored;
    size_t root_length, ignore_from; /* of the argument being checked: its length, and where its last name starts */
    struct progress progress;
};

/* A file to look at. */
struct input {
    const char *path, *member; /* as in struct record */
    struct source source;
    bool seekable;  /* else `source` reads only forwards, and may be of unknown size */
    bool named;     /* the user gave this very file, so it must be something that we can read */
    bool installed; /* it is in an environment or an image, where most archives are data */
    bool probed;    /* it is in such an archive, which is read only to learn whether it holds device code */
    bool ignored;   /* --ignore matches it or an archive around it; it is read because a hard link may name it too */
    unsigned depth; /* how many archives hold it */
};

/* NULL when memory ran out. Valid until the next record is added. */
struct record *results_add(struct results *results, const struct input *input);

__attribute__((format(printf, 3, 4))) void results_add_error(struct results *results, const struct input *input,
                                                             const char *format, ...);

/* Notes a file that may hold device code and was not read. `why` must outlive the results. */
void results_add_unread(struct results *results, const struct input *input, const char *why);

/* Retracts the last record, if it is this file's. */
void results_retract(struct results *results, const char *path);

/* Whether --ignore leaves this path out, which is then counted. */
bool results_ignore_path(struct results *results, const char *path);

/* Call once all the records are there. Drops superseded and retracted records. */
void results_finish(struct results *results);

/* Counts of files. Call it after packages_judge. */
struct tally {
    size_t with_code, failing, with_error, unread;
};

struct tally results_tally(const struct results *results);

/* Whether the file makes the check fail, on this GPU or on any. */
bool record_fails_on(const struct record *record, size_t gpu);
bool record_fails(const struct results *results, const struct record *record);
