/* When the process started, and when it last got on with GPU code. A program that finds or compiles code after a
 * failure has survived that failure, so the failure does not explain a later one. No function makes a system call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void progress_note_start(void);

/* Whether this time of day lies between the start and now. */
bool happened_in_this_run(int64_t time);

void progress_note(void);
bool progress_since(int64_t time);
