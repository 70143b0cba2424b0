/* All that one process has to say: where it ran, and what it found. */
#pragma once

#include "report/finding.h"

struct driver {
    const char *version; /* "575.57.08" */
    const char *path;    /* of the libcuda really loaded */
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

    /* Filled by report_describe_process. */
    struct machine machine;
    struct component *components;
    size_t component_count;
};

/* Fills in, afresh, what can be learnt about this process without CUDA. Reads files; runs nothing. */
void report_describe_process(struct arena *arena, struct report *report);

/* Writes FOLDER/kimgshim-HOST-PID.json, whole or not at all, making the folder if need be. Returns 0 or an errno. */
int report_save(const struct report *report, const char *folder);
