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
    const char *command;      /* the path of kimgshim, or NULL for its bare name */
    const char *program;      /* the path or name of uv, conda or pixi; NULL if it was not looked for or not found */
    const char *image;        /* the name of the container's image, or NULL */
    const char *tied_package; /* one of pip's in a conda environment, that is named for its major release of CUDA */
    const char *lacking_build_tools; /* the Python packages that a build lacks, as words for a shell; or NULL */
    struct toolkit *toolkits;        /* the one in use comes first */
    size_t toolkit_count;
    enum access access;
    enum tool tool;
    bool lacks_command, lacks_nvcc, lacks_cxx, lacks_cmake;
    bool in_image; /* the files are part of a container's image */
    bool in_user_site;
    bool system_managed; /* pip and uv refuse to change this Python (PEP 668) */
    bool is_root;
};
