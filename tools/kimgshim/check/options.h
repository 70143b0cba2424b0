/* What the user asked of `kimgshim check`. */
#pragma once

#include "kimgshim/check/input/reading.h"

struct check_options {
    struct input_request inputs;
    struct hardware hardware;
    struct strings requirements, requirement_files;
    const char *python;   /* that wheels are downloaded for, or NULL */
    const char *baseline; /* or NULL */
    bool no_dependencies;
    bool uses_system_python; /* there is no argument, and no environment is active */
    bool kernels, json, files, strict;
};

/* Exits after --help, and on bad usage. */
void options_read(struct arena *arena, int argc, char **argv, struct check_options *options);

/* `python` is the interpreter that was looked at instead, or NULL. */
_Noreturn void fail_without_environment(const char *python);

/* The same options, with the baseline as the only input. */
void options_for_baseline(struct arena *arena, const struct check_options *options, struct check_options *old);
