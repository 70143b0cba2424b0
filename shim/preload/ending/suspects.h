/* Names what may have caused a failure that no wrapper saw, or that a library hid behind its own status. */
#pragma once

#include "findings/findings.h"

/* Records the latest failure that was not printed. `stored` may be NULL. Makes no system call. */
void suspects_note(struct stored_finding *stored);

/* The latest failure, unless the program has survived it; or NULL. */
struct stored_finding *suspects_latest(void);

/* Whether suspects_of_program has anything to look at. Makes no system call. */
bool suspects_exist(void);

/* Call the next two through run_isolated. */

/* Emits a suspected finding for each loaded library whose code would give this error on a GPU in use. */
void suspects_of_error(const char *call, int error, const char *error_name);

/* Emits one suspected finding for a program that has failed: the latest failure, or else a library that has started its
 * own runtime and cannot run. A library that was only loaded is never named. */
void suspects_of_program(void);

/* Forgets the latest failure. */
void suspects_forget(void);
