/* NVIDIA's user-space driver from conda-forge, through the user's conda client. */
#pragma once

#include "base/arena.h"

/* The path of that version's libcuda.so.1 in the user's cache, where it is downloaded first if need be. It arrives
 * whole or not at all, and once however many processes ask. Complains and gives NULL if it cannot be had. */
const char *download_driver(struct arena *arena, const char *version);
