/* Adds a finding's facts to CUDA's error text, when the program asks for that text. */
#pragma once

#include "diagnose/findings.h"

/* Records the calling thread's latest failure with this code. `stored` is NULL if the failure was not about missing
 * code. */
void error_text_follow(int error, struct stored_finding *stored);

/* Returns CUDA's text for an error, or a longer text that is never freed. */
const char *watch_error_text(int error, const char *cuda_text);
