/* Libraries that are known by their file names. Pure functions. */
#pragma once

#include "catalog/projects.h"

/* The driver's libraries that compile PTX, Tile IR and link-time code, and the one for launching tile kernels. */
#define PTX_COMPILER_NAME "libnvidia-ptxjitcompiler"
#define TILE_COMPILER_NAME "libnvidia-tileiras"
#define NVVM_COMPILER_NAME "libnvidia-nvvm70"
#define TILE_LAUNCHER_NAME "libnvidia-gpucomp"

struct known_library {
    /* The start of the file's name. It also matches related libraries (libcudnn_ops), static archives, and copies that
     * a wheel has renamed (libcublas-1a2b3c4d.so.11). */
    const char *prefix;
    bool in_driver;        /* it is installed with the driver */
    const char *component; /* its name in a report's list of loaded components; NULL if it is not listed */
    const char *wheel;     /* the start of the names of NVIDIA's wheels for it, which give a component its version */
    const char *compiler;  /* its name in messages, if it compiles code at run time */
    const struct project *project; /* for advice; NULL if it has none, or if catalog/projects.c has it */
};

extern const struct known_library known_libraries[]; /* the last row is empty */

/* The row with this `component`, or NULL. */
const struct known_library *library_of_component(const char *component);
