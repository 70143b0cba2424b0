/* The parts of CUDA that are loaded in a process, and which toolkit or compiler among them made a finding's code. */
#pragma once

#include "model/report.h"

/* Fills report->components, in order of name, from the paths of the loaded objects. */
void components_describe(struct arena *arena, const struct strings *loaded, struct report *report);

/* Whether the path names a component. Reads no file. */
bool is_component(const char *path);

/* The release that built the module, major * 10 + minor; 0 if its images do not tell. */
unsigned module_toolkit(const struct module *module);

/* The loaded compiler library that can have made run-time code, or NULL. A compiler of another release than the code's
 * is never returned, because PyTorch loads NVRTC whether or not it is used. */
const struct component *compiler_of(const struct report *report, const struct finding *finding);

/* "NVRTC" or "nvJitLink". */
const char *compiler_name(const struct component *compiler);
