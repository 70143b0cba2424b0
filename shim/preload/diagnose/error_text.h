/* If a program asks for an error's text, the error has reached the program's own code. The shim then emits the error's
 * finding, and adds its facts to the text. */
#pragma once

#include "findings/findings.h"

/* Records the calling thread's latest failure with this code. `stored` is NULL if the failure was not about missing
 * code. */
void error_text_follow(int error, struct stored_finding *stored);

/* Returns CUDA's text for an error, or a longer text that is never freed. `cuda_text` is NULL if the program asked for
 * the error's name. It ends the process if KIMGSHIM_ON_ERROR says so. */
const char *watch_error_text(int error, const char *cuda_text);

/* Notes the launch of a stub that traps or asserts, whose error some later call will return. */
void error_text_follow_fault(struct stored_finding *stored);
