/* Which incident the program means when it asks for an error's text. Call with the lock held. */
#pragma once

#include "diagnose/findings.h"

/* Notes the calling thread's latest failure with this code. `stored` is NULL if it was none of our business. */
void error_text_follow(int error, struct stored_finding *stored);

/* Returns CUDA's text for an error, or a longer text that is never freed. Call without the lock. */
const char *watch_error_text(int error, const char *cuda_text);
