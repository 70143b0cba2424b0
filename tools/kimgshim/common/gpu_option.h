/* The GPUs that a subcommand works with: those named by --gpu, or those of this machine. */
#pragma once

#include "base/text.h"
#include "model/report.h"

struct gpu_choice {
    unsigned sm;
    const char *product; /* the table's spelling, if the GPU was given by name; else NULL */
    const char *typed;   /* gpu_parse_list sets it to this GPU's part of the list, which has no NUL after it */
    size_t typed_length;
};

/* Reads one GPU as people type it: "sm_86", "86", "8.6", "rtx3090", "NVIDIA GeForce RTX 3090".
 * If it cannot, appends a sentence to `error` that quotes the text, unescaped, and offers the nearest names. */
bool gpu_parse(const char *text, struct gpu_choice *gpu, struct text *error);

/* Reads a list with commas or semicolons, and appends to the *count in `gpus`, repeats included. */
bool gpu_parse_list(const char *text, struct gpu_choice *gpus, size_t capacity, size_t *count, struct text *error);

/* probe.c: loads the driver, and fills report->driver and report->devices. Returns NULL, or why no GPU was found. */
const char *probe_machine(struct arena *arena, struct report *report);
