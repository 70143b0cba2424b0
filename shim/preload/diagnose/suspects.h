/* Names what may have caused a failure that no wrapper saw, or that a library hid behind its own status. */
#pragma once

#include "diagnose/findings.h"

/* Records the latest failure that was not printed. `stored` may be NULL. Makes no system call. */
void suspects_note(struct stored_finding *stored);

/* The latest failure, unless the program has survived it; or NULL. */
struct stored_finding *suspects_latest(void);

/* Call the next three through run_isolated. */

/* Whether the library that last looked the driver up has device code. */
bool suspects_starter_has_code(void);

/* Emits a suspected finding for each loaded library whose code would give this error on a GPU in use. */
void suspects_of_error(const char *call, int error, const char *error_name);

/* Emits one suspected finding for a program that has failed: the latest failure, or else a library that cannot run. */
void suspects_of_program(void);

/* Call in the child after a fork, and when a cell begins. */
void suspects_forget(void);
