/* What `kimgshim check` has found so far: one record for each file with device code, or with an error. */
#pragma once

#include "kimgshim/check/options.h"
#include "kimgshim/check/progress.h"

/* One file on one GPU. */
struct gpu_result {
    enum library_state state;
    enum cause cause;
    bool fails;
    struct module example;                /* shows the cause */
    const char *object;                   /* in a static archive, the member that holds `example` */
    size_t modules_missing;               /* includes those that a multi-architecture library lacks on purpose */
    size_t kernels_missing, kernel_count; /* 0 where they were not counted */
    struct strings kernels;               /* the missing kernels, mangled: the first few, or all under --kernels */
    unsigned oldest_driver; /* if the driver was assumed: the oldest that works, as a CUDA version; 0 for any */
    const char *why;
    struct strings fix;
};

struct record {
    const char *path;   /* as printed; "!/" separates an archive from its member */
    const char *member; /* the name in the innermost archive, which ends `path`; NULL for a file on disk */
    size_t root_length; /* how much of `path` the user typed */
    const char *error;
    bool installed;  /* as in struct input */
    bool superseded; /* a later layer or member replaced or deleted it */
    bool retracted;  /* it was made from bytes that then proved corrupt */

    struct library library;
    bool identified; /* library_identify has been called for it */
    bool optional;   /* an environment is healthy without it */
    bool multi_arch, merged;
    struct module images;           /* every distinct image in the file */
    struct gpu_result *gpu_results; /* one for each GPU; NULL if nothing could be read */
};

struct results {
    struct arena *arena;
    const struct check_options *options;
    struct record *records;
    size_t record_count;
    struct strings listings; /* paths of the package records that were seen in directories */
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
    bool installed; /* it is in an environment or an image, where archives are data and are not opened */
    unsigned depth; /* how many archives hold it */
};

/* NULL when memory ran out. Valid until the next record is added. */
struct record *results_add(struct results *results, const struct input *input);

__attribute__((format(printf, 3, 4))) void results_add_error(struct results *results, const struct input *input,
                                                             const char *format, ...);

/* Retracts the last record, if it is this file's. */
void results_retract(struct results *results, const char *path);

/* Whether --ignore leaves this path out, which is then counted. */
bool results_ignore_path(struct results *results, const char *path);

/* Call once all the records are there. Drops superseded and retracted records, and lets optional libraries pass. */
void results_finish(struct results *results);

struct tally {
    size_t with_code, loading, failing, with_error;
};

struct tally results_tally(const struct results *results);
bool record_fails(const struct results *results, const struct record *record);
