/* For a failure whose code was never seen: the loaded libraries that cannot run on a GPU in use are named, as
 * suspects. Call with the lock held. */
#pragma once

/* After a call gave this error: those libraries whose code would give it. */
void suspects_of_error(const char *call, int error, const char *error_name);

/* After the process failed in some way: those that cannot run at all. */
void suspects_of_exit(void);
