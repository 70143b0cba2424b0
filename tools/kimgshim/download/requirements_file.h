/* Reads pip's requirements files, and sets aside every line that would make an installer build something. */
#pragma once

#include "base/arena.h"

/* The lines of some files and of those that they include, without comments. Starts as {0}. */
struct requirement_lines {
    struct strings requirements, constraints;
    struct strings settings;    /* options, each as one word: "--index-url=URL" */
    struct strings from_source; /* directories, repositories and source archives */
    struct strings expansions;  /* of the variables in all these; see download/variables.h */
    struct strings literal;     /* the lines that have no variable */
    bool prefers_wheels;        /* an install would take an older wheel before a newer source archive */

    size_t bytes_used, files_used, entries_used; /* of one budget for all the files */
};

/* "-" is standard input. Returns NULL, or an error that names the file. */
const char *requirements_read(struct arena *arena, const char *path, struct requirement_lines *lines);

/* The error for lines that led to no wheel. */
const char *why_nothing_to_read(struct arena *arena, const struct requirement_lines *lines);
