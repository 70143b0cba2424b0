/* Describes this process for a report: its host, command, rank, variables and loaded components. */
#pragma once

#include "model/report.h"

/* Fills in, afresh, what can be learnt about this process without CUDA. Reads files; runs nothing. */
void report_describe_process(struct arena *arena, struct report *report);

/* This process's command, with nothing hidden. If it has more than `limit` bytes, the last word is "...". */
struct strings command_words(struct arena *arena, size_t limit);

/* The value of a saved variable, or NULL. */
const char *report_variable(const struct report *report, const char *name);

/* The parts of report_describe_process take what they read as a parameter, so that they can be tested. */

/* Recognises the system whose files are under `root`: "" for this one. Leaves `cpu` and `program` alone. */
void machine_describe(struct arena *arena, const char *root, struct machine *machine);

/* "docker", "apptainer" and so on, if the system under `root` has a sign of one; else NULL. */
const char *container_kind(struct arena *arena, const char *root);

/* Fills in the rank, the home directory and the variables that a report saves, from a list like `environ`. */
void environment_describe(struct arena *arena, char *const *variables, struct report *report);
