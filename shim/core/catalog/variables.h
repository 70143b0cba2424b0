/* The environment variables of CUDA, of build tools and of job launchers. Pure functions. */
#pragma once

#include <stdbool.h>

/* These are bits, so that several can be asked for at once. */
enum variable_role {
    VARIABLE_FORCES_JIT = 1,       /* if it is 1, the driver ignores machine code */
    VARIABLE_DISABLES_JIT = 2,     /* if it is 1, the driver compiles no PTX */
    VARIABLE_LOADING_MODE = 4,     /* whether code loads at start-up or when it is first used */
    VARIABLE_RUN_TIME_TARGETS = 8, /* the architectures of code that is built while the program runs */
    VARIABLE_BUILD_TARGETS = 16,   /* the architectures of code that is built beforehand */
    VARIABLE_SEARCH_PATH = 32,
    VARIABLE_VISIBLE_GPUS = 64,
    VARIABLE_DESCRIBES_CUDA = 128, /* it only helps a reader, and holds no secret */
    VARIABLE_ANY = 255,
};

struct known_variable {
    const char *name;
    enum variable_role role;
};

/* The first variable after `previous` that has one of these roles, or NULL. Start with NULL for `previous`.
 * Of the variables with one JIT role, the driver obeys the first that is set, even if its value is 0. */
const struct known_variable *variable_next(const struct known_variable *previous, unsigned roles);

/* Whether the table has the name of this NAME=VALUE. */
bool variable_is_known(const char *entry);

/* The variable in which a launcher gives a process its rank. */
struct rank_variable {
    const char *name;
    const char *companion; /* a variable that must be set too, or NULL */
    const char *launcher;
};

/* Innermost launcher first: torchrun is often started by mpirun or srun, whose variables it passes on. */
extern const struct rank_variable rank_variables[]; /* the last row is empty */
