/* A report holds one process's findings, and a description of where it ran. */
#pragma once

#include "model/finding.h"

struct driver {
    const char *version; /* "575.57.08" */
    const char *path;    /* the libcuda that is loaded, with links followed */
    unsigned cuda;       /* major * 10 + minor */
};

/* A loaded part of CUDA. */
struct component {
    const char *name; /* "cudart", "nvrtc", "cublas", "cudnn", "nccl" and so on */
    const char *path, *version;
};

struct machine {
    const char *cpu;     /* "x86_64", "aarch64" */
    const char *jetson;  /* the board's model, if the system is a Jetson */
    const char *l4t;     /* its Jetson Linux release, "36.4.3" */
    const char *program; /* the executable, which for Python is the interpreter */
    const char *system;  /* "Ubuntu 22.04.4 LTS" */
    const char *linux_release;
    const char *container; /* "docker", "kubernetes" and so on, where there is a sign of one */
    bool wsl;
};

struct rank {
    bool known;
    unsigned number;
};

struct process {
    const char *host;
    int pid;
    struct rank rank;
    const char *launcher;   /* whose variables gave the rank: "torchrun", "mpi" or "slurm" */
    const char *home;       /* saved so that `kimgshim report` can hide it on any machine */
    struct strings command; /* secrets masked */
};

struct report {
    /* Filled by the caller. */
    struct driver driver;
    struct device *devices; /* every GPU that the process can see */
    size_t device_count;
    struct finding *findings;
    size_t finding_count;
    struct affected *affected;
    size_t affected_count;
    bool scan_unfinished; /* time ran out, so `affected` may lack libraries; this is not saved */

    /* Filled by report_describe_process. */
    const char *shim_version;
    size_t process_count; /* 1, except in what `kimgshim report --json` has merged */
    struct machine machine;
    struct process process;
    struct strings environment; /* NAME=VALUE, sorted: the variables of an allow-list, secrets masked */
    struct component *components;
    size_t component_count;

    /* For commands in advice. These are not saved. */
    const char *gpu_options;          /* if the GPUs have different drivers: the options that name them all */
    struct strings requirement_files; /* from which the packages were downloaded */
    bool files_name_indexes;
    bool only_files;  /* those files are all that was asked for, and can be read again */
    bool fails_check; /* `check` fails the package, so the file is no optional part of it */
    bool no_plan;     /* `kimgshim fix` has searched, and found nothing */
};
