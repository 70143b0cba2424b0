/* Puts the reasons and fixes into words. */
#pragma once

#include "kimgshim/check/judge/results.h"

struct explanation {
    const char *why; /* NULL if there is nothing to say */
    struct strings fix;
};

/* Explains the file's reason on this GPU. */
struct explanation explain_record(struct arena *arena, const struct hardware *hardware, const struct record *record,
                                  size_t gpu);

/* The reason and its fix as one line, if the driver cannot run one of the GPUs at all; else NULL. */
const char *why_driver_cannot_serve(struct arena *arena, const struct hardware *hardware);

/* For a GPU that the driver does not support. */
struct explanation explain_driver(struct arena *arena, const struct hardware *hardware, size_t gpu);
