/* What `kimgshim check` has found so far: one record for each file with device code, or with trouble. */
#pragma once

#include "kimgshim/check/options.h"
#include "kimgshim/check/terminal.h"

/* One file on one GPU. */
struct gpu_result {
    enum library_state state;
    enum cause cause;
    bool fails;
    struct module example;                /* shows the cause */
    const char *object;                   /* in a static archive, the member that holds `example` */
    size_t modules_missing;               /* in a dispatching library, gaps that were left on purpose count too */
    size_t kernels_missing, kernel_count; /* 0 where they were not counted */
    struct strings kernels;               /* those lacking, mangled: the first few, or all under --kernels */
    unsigned oldest_driver; /* where the driver was assumed and older ones fail: the first that works, as its CUDA */
    const char *why;
    struct strings fix;
};

struct record {
    const char *path;   /* as shown; "!/" leads into an archive */
    const char *member; /* the end of `path` that the innermost archive calls it; NULL for a file on disk */
    size_t root_length; /* how much of `path` the user typed */
    const char *error;
    bool installed;  /* as in struct input */
    bool superseded; /* a later layer or member replaced or deleted it */
    bool retracted;  /* it was made from bytes that then proved damaged */

    struct library library;
    bool identified; /* library_identify has searched around it */
    bool optional;   /* an environment is healthy without it */
    bool multi_arch, merged;
    struct module images;           /* every distinct one */
    struct gpu_result *gpu_results; /* one for each GPU; NULL if nothing could be read */
};

struct results {
    struct arena *arena;
    const struct check_options *options;
    struct record *records;
    size_t record_count;
    struct strings listings; /* the files in folders that say which package owns what */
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
    bool installed; /* it lies in an environment or an image, where packed archives are only data */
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

/* Once all the records are there: drops the superseded and the retracted, and excuses the optional. */
void results_finish(struct results *results);

struct tally {
    size_t with_code, loading, failing, with_error;
};

struct tally results_tally(const struct results *results);
bool record_fails(const struct results *results, const struct record *record);
