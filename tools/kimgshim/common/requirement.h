/* Reads the requirements of Python packages, as PEP 508 defines them: "torch[opt]>=2.1; python_version < '3.13'". */
#pragma once

#include "base/arena.h"

#include <jansson.h>

struct requirement {
    const char *name;   /* normalised, so it starts with a letter or a digit */
    const char *extras; /* "[a,b]", or "" */
    const char *bounds; /* as common/pep440.h takes them */
    const char *marker; /* or NULL */
};

/* False for anything else, including a requirement that names a URL. */
bool requirement_parse(struct arena *arena, const char *text, struct requirement *requirement);

/* "NAME[EXTRAS]BOUNDS". */
const char *requirement_text(struct arena *arena, const struct requirement *requirement);

/* "flash-attn" for "Flash_Attn". */
const char *normalised_name(struct arena *arena, const char *name);

/* "nvidia-cublas" for "nvidia-cublas-cu12", and "cupy" for "cupy-cuda12x". */
const char *name_without_cuda(struct arena *arena, const char *name);

/* "2.7.1" for "2.7.1+cu128". */
const char *public_version(struct arena *arena, const char *version);

/* marker.c: whether a marker holds for a Python with these variables, when `extras` are asked for. A marker that is
 * NULL holds, and one that cannot be read does not. */
bool marker_holds(const char *marker, const json_t *variables, const char *extras);
