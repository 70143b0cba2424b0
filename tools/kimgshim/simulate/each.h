/* kimgshim simulate --each: runs the command once on each GPU, and prints a table of the results. */
#pragma once

#include "kimgshim/simulate/sim_config.h"
#include "kimgshim/simulate/supervise.h"

/* `driver` is the value of --driver, or NULL. Returns the exit status. */
int simulate_each(struct arena *arena, const struct named_gpus *named, const char *driver, char **command);

enum run_state {
    RUN_PENDING,
    RUN_INTERRUPTED,
    RUN_DONE,
};

struct gpu_run {
    struct sim_config config;
    const char *directory; /* for its reports and log; NULL without --report */
    enum run_state state;
    struct run_end end;
    bool used_gpu;
    bool lost_report;                /* a report could not be read */
    struct strings errors, warnings; /* "LIBRARY: CAUSE", each once */
};

/* each_findings.c: fills in the run's errors and warnings. A message that its output lacks is printed on stderr, and
 * written to `log` unless that is -1. */
void read_findings(struct arena *arena, struct gpu_run *run, const char *directory, int log);

/* each_table.c */

/* Whether the command succeeded, the shim found no error, and no warning came in a run that never used the GPU. */
bool run_passed(const struct gpu_run *run);

/* Prints the table and its notes on stdout. `saved_in` is the value of --report, or NULL. */
void print_runs(struct arena *arena, const struct gpu_run *runs, size_t count, const char *saved_in);
