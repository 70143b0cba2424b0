/* What the user asked of `kimgshim check`. */
#pragma once

#include "kimgshim/check/input/reading.h"

struct check_options {
    struct input_request inputs;
    struct hardware hardware;
    struct strings requirements, requirement_files;
    const char *python; /* that wheels are downloaded for, or NULL */
    bool no_dependencies;
    bool kernels, json, files, strict;
};

enum options_outcome {
    OPTIONS_READY,
    OPTIONS_HELP_PRINTED, /* --help */
    OPTIONS_INVALID,      /* an error has been printed */
};

enum options_outcome options_read(struct arena *arena, int argc, char **argv, struct check_options *options);
