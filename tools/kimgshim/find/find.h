/* The question that `kimgshim find` answers, and what it has learnt of each release. */
#pragma once

#include "kimgshim/check/judge/packages.h"
#include "kimgshim/find/wheel.h"

/* One wheel on one GPU and driver. */
struct wheel_verdict {
    enum package_status status;
    bool has_code;
    enum cause cause;        /* if it fails */
    unsigned oldest_driver;  /* the CUDA version that the driver must serve; 0 for any */
    struct strings ptx;      /* the files that the driver must compile */
    struct strings limited;  /* the files that cannot load in full, and that few programs need */
    struct strings missing;  /* those of them that cannot be said to run at all */
    struct strings replaced; /* the files that cannot load, and have a sibling build that can */
    size_t files;            /* with device code that the GPU uses */
};

struct candidate {
    struct wheel wheel;
    struct wheel_verdict *verdicts; /* one for each GPU; NULL until the wheel has been read */
    const char *error;              /* why its verdicts are unknown, or NULL */
};

struct find_question {
    struct arena *arena;
    struct requirement wanted;
    struct hardware gpus;
    const char *python, *target;
    struct strings needed, needed_in_full; /* the names of libraries that must not be missing, or limited */
    struct requirement_lines index_files;  /* those of --indexes-of */
    uint64_t limit;
    bool json, all, refresh;

    struct downloader downloader;
    struct candidate *candidates; /* newest first */
    size_t count;
};

/* options.c */
void find_options_read(int argc, char **argv, struct find_question *question);

/* verdict.c: fills in the verdicts and the error of a candidate whose wheel has been read. */
void candidate_judge(const struct find_question *question, struct candidate *candidate);

/* The name of a library that the user needs and that keeps the wheel from covering this GPU; or NULL. */
const char *library_lacking(const struct find_question *question, const struct wheel_verdict *verdict);

/* Whether the wheel was read, and has code that loads on every GPU. */
bool candidate_covers(const struct find_question *question, const struct candidate *candidate);

/* metadata.c: the version of a package that the environment would import, or NULL. */
const char *installed_release(struct arena *arena, const struct python_environment *python, const char *name);

/* A sentence for each installed package that the release would replace, or that would then lack a requirement. */
struct strings conflicts_with_installed(const struct find_question *question, const struct candidate *candidate);

/* answer.c. Here and below, `answer` is NULL if there is none; the command needs one. */
const char *install_command(const struct find_question *question, const struct candidate *answer);
struct strings warnings_of(const struct find_question *question, const struct candidate *answer);

/* The bound that selects exactly this release: "==1.2". */
const char *candidate_pin(const struct find_question *question, const struct candidate *candidate);

/* The releases that were not read, among those newer than the answer. */
struct strings assumed_releases(const struct find_question *question, const struct candidate *answer);

/* json.c and text.c. `error` is why the search ended early, or NULL. */
void find_print_json(const struct find_question *question, const struct candidate *answer, const char *error);
void find_print_text(const struct find_question *question, const struct candidate *answer);

/* "fails on sm_100 (not-built)". */
const char *candidate_summary(const struct find_question *question, const struct candidate *candidate);
