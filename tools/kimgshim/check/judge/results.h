/* The verdicts on a tree of summaries: one record for each file with device code or an error, and for each compiler. */
#pragma once

#include "kimgshim/check/input/reading.h"

#include <string.h>

/* What a file means for its package on one GPU, from the least serious to the most. */
enum reason {
    REASON_NONE = 0,
    REASON_PLATFORM,   /* it is for a platform of the image that this GPU does not use */
    REASON_SIBLING,    /* it cannot load, but another build of the same library does */
    REASON_JIT,        /* it loads once the driver has compiled it */
    REASON_OPTIONAL,   /* it cannot load, but few programs use it */
    REASON_LEFTOVER,   /* it cannot load, but nothing that is installed uses its package */
    REASON_OTHER_GPUS, /* it, or a part of it, was built for other GPUs on purpose */
    REASON_COMPILER,   /* it is a compiler whose output the GPU or the driver cannot use */
    REASON_UNREADABLE,
    REASON_ONLY_COMPILER, /* it is such a compiler, and makes all of its package's kernels */
    REASON_CODE,          /* it cannot load, and is needed */
    REASON_DRIVER,        /* the driver does not support the GPU */
};

struct record {
    const char *path;        /* as printed; "!/" separates an archive from its member */
    const char *short_path;  /* the end of `path` that lies below the argument; all of it if none does */
    const char *member;      /* the name in the innermost archive; NULL for a file on disk */
    const char *platform;    /* in a container image with several platforms: "linux/arm64"; else NULL */
    const char *environment; /* as printed; NULL for a file outside the environments, which any of them may use */
    struct place *place;
    bool installed, named; /* as in struct input */
    bool loaded;           /* as in struct top_entry */
    const char *error;
    const struct summary *summary;    /* NULL unless it has kernels */
    const struct listed_stubs *stubs; /* for each GPU; NULL without --kernels */
    struct elf_links links;
    const char *catalog_name;
    struct run_time_compiler compiler;

    /* file_judge fills in these, for a file with a summary. */
    bool own_build; /* it was built by the user, or is in no package */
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
    bool linked;                   /* another file of its package names it in DT_NEEDED */
    const struct strings *removal; /* if its package is a leftover: the steps that remove that */
    bool unused;                   /* it is of such a package, which has not overwritten one that is in use */
    /* For a compiler on which its package depends. If that is not the compiler's own package, this record is a copy. */
    const struct compiling_package *compiles_for;
    const struct record *original;
    struct run_time_compiler *compilers; /* for each GPU, `compiler` as it is used; with no toolkit where it is not */
    unsigned char *reasons;              /* an enum reason for each GPU */
    unsigned named_for_sm; /* the architecture that its path names, for which a program would choose it; or 0 */
    struct sibling_group *siblings; /* NULL unless its path names a CUDA release or an architecture */
};

/* A file that may hold device code, and was not read. */
struct unread_file {
    const char *path, *short_path, *why;
};

/* A package whose records were among the files, whether or not it has device code. */
struct installed_package {
    const char *name, *version; /* the name is normalised */
    const char *path;           /* of its .dist-info directory or its record in conda-meta, as printed */
    const char *environment;    /* as in struct record */
    const char *requirements;   /* its Requires-Dist lines or its requires.txt, or NULL */
    const char *installer;      /* the text of its INSTALLER, or NULL */
    const char *origin;         /* the text of its direct_url.json, or NULL */
    bool requested;             /* it has the file REQUESTED */
    bool whole_site;            /* all of its site-packages directory was read */
};

static inline bool environments_meet(const char *a, const char *b)
{
    return !a || !b || strcmp(a, b) == 0;
}

struct results {
    struct arena *arena;
    const struct input_request *request;
    const struct hardware *hardware;
    bool strict;  /* --strict */
    bool by_file; /* --files */

    struct record *records;
    size_t record_count;
    struct record *linkers; /* files without device code that link one of the records, or are among NVIDIA's */
    size_t linker_count;
    struct installed_package *installed;
    size_t installed_count;
    struct strings environments;
    struct unread_file *unread;
    size_t unread_count;
    struct checked_package *packages; /* the most important first */
    size_t package_count;
    size_t files_seen, files_ignored;

    const struct results *baseline; /* under --baseline; its packages then have `dropped` and `successor` */
    gpu_set dropped;                /* by any of them */
};

/* Each of the records, and then each of the linkers; NULL after the last. */
struct record *results_file(const struct results *results, size_t index);

/* Gives the verdicts on the records. It reads no file. */
void results_judge(struct results *results);

/* records.c: lists the files of the tree that --ignore leaves, with their owners. That depends on no GPU. */
void results_list(struct results *results, const struct inputs *inputs);

/* installed.c: the first adds what one file shows of a package, and the second then joins the files of each. */
void installed_add(struct results *results, const struct record *file, const char *text);
void installed_merge(struct results *results);

bool is_file_of(const struct record *record, const struct installed_package *package);

/* files.c: judges a file that has a summary, on each GPU. */
void file_judge(const struct results *results, struct record *record);

/* Counts of files. */
struct tally {
    size_t with_code, failing, with_error;
};

struct tally results_tally(const struct results *results);

/* Whether the file makes the check fail, on this GPU or on any. */
bool record_fails_on(const struct record *record, size_t gpu);
bool record_fails(const struct results *results, const struct record *record);
