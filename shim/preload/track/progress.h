/* Records when the process started, and when it last found or compiled GPU code. If it did so after a failure, it has
 * survived that failure, which then does not explain a later exit. No function makes a system call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void progress_note_start(void);

/* Whether this time of day lies between the start and now. */
bool happened_in_this_run(int64_t time);

void progress_note(void);
bool progress_since(int64_t time);
