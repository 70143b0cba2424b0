/* What a saved report asks of a simulated run. A function that returns false has complained. */
#pragma once

#include "kimgshim/simulate/sim_config.h"

/* Plans the report's GPUs, or the nearest that the simulator has. `path` is for complaints. */
bool sim_config_add_reported_gpus(struct arena *arena, struct sim_config *config, const struct report *report,
                                  const char *path);

/* Every GPU that the report mentions. Those of its findings serve if it has no list. */
const struct device *reported_devices(struct arena *arena, const struct report *report, size_t *count);

/* 0 if the report does not say. */
unsigned reported_branch(const struct report *report);

bool reported_ptx_compiler_missing(const struct report *report);

/* The cause that the rules give a finding's code on the planned GPU under that driver. */
enum cause simulated_cause(const struct sim_config *config, const struct release *release,
                           const struct finding *finding);

/* A finding whose code the rules would judge otherwise there, or NULL. */
const struct finding *first_changed_verdict(const struct sim_config *config, const struct release *release,
                                            const struct report *report);

/* Whether adopt_reported_variables takes this one. */
bool is_loading_variable(const char *name);

/* Sets and unsets the variables that decide loading, as they were, and says which it changed. */
void adopt_reported_variables(struct arena *arena, const struct report *report);

/* One line on stderr for each difference. */
void name_differences(struct arena *arena, const struct sim_config *config, const struct report *report);
