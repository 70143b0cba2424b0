/* The verdicts on a tree of summaries: one record for each file with device code or an error, and for each compiler. */
#pragma once

#include "kimgshim/check/input/reading.h"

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

struct record {
    const char *path;       /* as printed; "!/" separates an archive from its member */
    const char *short_path; /* the end of `path` that lies below the argument; all of it if none does */
    const char *member;     /* the name in the innermost archive; NULL for a file on disk */
    const char *platform;   /* in a container image with several platforms: "linux/arm64"; else NULL */
    struct place *place;
    bool installed, named; /* as in struct input */
    bool loaded;           /* as in struct top_entry */
    const char *error;
    const struct summary *summary; /* NULL unless it has kernels */
    const char *catalog_name;
    struct run_time_compiler compiler;

    /* file_judge fills in these, for a file with a summary. */
    bool multi_arch;
    bool optional;                    /* an environment is healthy without it */
    unsigned generations;             /* how many its widest module with kernels covers */
    uint64_t bytes;                   /* of its device code, counting one image of each module */
    struct module images;             /* every distinct image in the file */
    struct library_verdict *verdicts; /* one for each GPU */
    /* For each GPU whose driver is not exactly known: the oldest that works, as a CUDA version; 0 for any. */
    unsigned *oldest_drivers;

    /* owners_assign fills in these. */
    struct library library;
    const char *package_root; /* where this copy of library.package is: its site, prefix or archive, as printed */

    /* packages_judge fills in the rest. */
    unsigned char *reasons; /* an enum reason for each GPU */
    unsigned named_for_sm;  /* the architecture that its path names, for which a program would choose it; or 0 */
    struct sibling_group *siblings; /* NULL unless its path names a CUDA release or an architecture */
};

/* A file that may hold device code, and was not read. */
struct unread_file {
    const char *path, *short_path, *why;
};

struct results {
    struct arena *arena;
    const struct input_request *request;
    const struct hardware *hardware;
    bool strict;  /* --strict */
    bool by_file; /* --files */

    struct record *records;
    size_t record_count;
    struct unread_file *unread;
    size_t unread_count;
    struct checked_package *packages; /* the most important first */
    size_t package_count;
    size_t files_seen, files_ignored;
};

/* Gives the verdicts on the records. It reads no file. */
void results_judge(struct results *results);

/* records.c: lists the files of the tree that --ignore leaves, with their owners. That depends on no GPU. */
void results_list(struct results *results, const struct inputs *inputs);

/* files.c: judges a file that has a summary, on each GPU. */
void file_judge(struct arena *arena, const struct hardware *hardware, struct record *record);

/* Counts of files. */
struct tally {
    size_t with_code, failing, with_error;
};

struct tally results_tally(const struct results *results);

/* Whether the file makes the check fail, on this GPU or on any. */
bool record_fails_on(const struct record *record, size_t gpu);
bool record_fails(const struct results *results, const struct record *record);
