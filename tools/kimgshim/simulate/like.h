/* Sets up a simulated run to be like the one in a saved report. */
#pragma once

#include "kimgshim/simulate/sim_config.h"

/* Adds the report's GPUs, or the nearest that the simulator has. Fails, naming `path`, if there is none. */
void sim_config_add_reported_gpus(struct arena *arena, struct sim_config *config, const struct report *report,
                                  const char *path);

/* Returns the report's list of GPUs, or else the GPUs of its findings. */
const struct device *reported_devices(struct arena *arena, const struct report *report, size_t *count);

/* The branch of the report's driver; 0 if the report does not give one. */
unsigned reported_branch(const struct report *report);

bool reported_ptx_compiler_missing(const struct report *report);

/* The cause that the verdict gives for a finding's module, on the simulated GPU under that driver. */
enum cause simulated_cause(const struct sim_config *config, const struct release *release,
                           const struct finding *finding);

/* The first finding whose cause would be different on the simulated GPU under that driver, or NULL. */
const struct finding *first_changed_verdict(const struct sim_config *config, const struct release *release,
                                            const struct report *report);

/* Whether adopt_reported_variables sets this variable. */
bool is_loading_variable(const char *name);

/* Sets or unsets the variables that affect loading as they were in the report, and prints which it changed. */
void adopt_reported_variables(struct arena *arena, const struct report *report);

/* differences.c: prints one line on stderr for each way in which this run will differ from the report's. */
void name_differences(struct arena *arena, const struct sim_config *config, const struct report *report);
