/* The Python environment that wheels are chosen for, and the installer that goes with it. */
#pragma once

#include "model/finding.h"

#include <jansson.h>

#define PYTHON_OPTION_HELP                                                               \
    "  --python PATH  the interpreter or environment to choose wheels for; by default\n" \
    "                 the active environment, then the uv project here, then python3\n"

struct python_environment {
    const char *version;      /* "3.12.3" */
    const char *cpu;          /* "x86_64" */
    const char *platform;     /* all that decides which wheels fit it */
    const char *uv;           /* the program, if uv is the installer; else NULL */
    const char *project;      /* the uv project that the environment belongs to, even if uv is missing; or NULL */
    struct library home;      /* `python`, `installer` and the other facts from which an install command is made */
    struct strings sites;     /* the directories that it imports from, in order */
    struct strings own_sites; /* the real paths of those that its installer changes */
    const json_t *markers;    /* the variables of environment markers */
    json_t *answer;           /* owns `markers`; the caller frees it */
};

/* The environment of the uv project that the working directory is in, or NULL. It may not exist yet. */
const char *uv_environment_here(struct arena *arena);

/* What a command that installs into the environment needs in order to last. */
void python_add_remarks(struct arena *arena, const struct python_environment *python, struct strings *remarks);

/* `given` is the value of --python, or NULL. Runs the interpreter. Returns NULL, or what went wrong. */
const char *python_open(struct arena *arena, const char *given, struct python_environment *python);
