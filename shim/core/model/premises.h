/* What is true, in the place where advice is printed, of the things that a step relies on. All zero means that nothing
 * is known to be lacking, as for a report from another machine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum access {
    ACCESS_WRITABLE = 0,
    ACCESS_DENIED,    /* to this user */
    ACCESS_READ_ONLY, /* to every user */
    ACCESS_ELSEWHERE, /* the files are not installed here, as in an archive or another container */
};

/* How the environment's packages can be changed. */
enum tool {
    TOOL_OWN = 0,   /* with the tool that installed them */
    TOOL_PIP,       /* uv is missing */
    TOOL_ENSUREPIP, /* with pip, once Python's ensurepip has installed it */
    TOOL_UV,        /* pip is missing */
    TOOL_NONE,
};

struct toolkit {
    const char *home; /* the directory that holds bin/nvcc */
    unsigned release; /* major * 10 + minor; 0 if it is not known */
    bool in_use;      /* a build would take this one */
};

struct premises {
    const char *command; /* the path of kimgshim, or NULL for its bare name */
    bool lacks_command;

    enum access access;
    bool in_image;     /* the files are part of a container's image */
    const char *image; /* its name, or NULL */
    bool in_user_site;
    bool is_root;

    enum tool tool;
    const char *program;      /* the path or name of uv, conda or pixi, if the usual name would not run it */
    bool system_managed;      /* pip and uv refuse to change this Python (PEP 668) */
    const char *tied_package; /* one of pip's in a conda environment, that is named for its major release of CUDA */

    bool lacks_nvcc, lacks_cxx, lacks_cmake;
    struct toolkit *toolkits; /* the one in use comes first */
    size_t toolkit_count;
};
