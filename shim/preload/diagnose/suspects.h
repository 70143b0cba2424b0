/* Some failures identify no kernel or module, so the loaded libraries that cannot run are named as suspects. */
#pragma once

/* Emits a suspected finding for each loaded library whose code would give this error on a GPU in use. If `error` is 0,
 * it does so for each library that cannot run at all. Call through run_isolated. */
void suspects_of_error(const char *call, int error, const char *error_name);
