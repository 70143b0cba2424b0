/* The parts of CUDA that are loaded in a process, and which toolkit or compiler among them made a finding's code. */
#pragma once

#include "model/report.h"

/* Fills report->components, in order of name, from the paths of the loaded objects. */
void components_describe(struct arena *arena, const struct strings *loaded, struct report *report);

/* Whether the path names a component. Reads no file. */
bool is_component(const char *path);

/* The release that built the module, major * 10 + minor; 0 if its images do not tell. */
unsigned module_toolkit(const struct module *module);

/* Whether the module's images allow that a compiler of this release made them. */
bool release_can_have_made(unsigned release, const struct module *module);

/* If the shim saw no compiler make this run-time code, sets finding->compiler to a loaded compiler of the same release
 * as the code. Its path points into the report. Other releases are ignored, because PyTorch loads NVRTC even if it does
 * not use it. */
void finding_find_compiler(const struct report *report, struct finding *finding);
