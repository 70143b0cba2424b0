/* The parts of report_describe_process, each taking what it reads as a parameter so that it can be tested. */
#pragma once

#include "model/report.h"

/* Recognises the system whose files are under `root`: "" for this one. Leaves `cpu` and `program` alone. */
void machine_describe(struct arena *arena, const char *root, struct machine *machine);

/* From a list like `environ`: the rank, the home folder and the variables worth saving. */
void environment_describe(struct arena *arena, char *const *variables, struct report *report);

/* From the paths of the loaded objects, those that are parts of CUDA, in order of name. */
void components_describe(struct arena *arena, const struct strings *loaded, struct report *report);

/* Whether components_describe would want this path. Reads no file. */
bool is_component(const char *path);
