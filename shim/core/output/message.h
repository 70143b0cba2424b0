/* Writes a finding as the shim's message, and as an addition to CUDA's error text. */
#pragma once

#include "base/text.h"
#include "model/report.h"

/* Appends the shim's message, newline included: at most PIPE_BUF bytes, so that one write cannot interleave. */
void message_write(struct text *out, const struct report *report, const struct finding *finding, long pid, bool colour);

/* Appends the headline and the first step of the fix, to add to a compiler's own complaint. It has no '%'. */
void message_write_line(struct text *out, const struct finding *finding);

/* The next two give a message without its "kimgshim[PID]: ", or NULL when memory ran out. */

/* A short warning that needs no file to be read. */
const char *message_brief(struct arena *arena, const struct finding *finding);

/* A note that repeats the first step of the fix, for the end of a program's output. */
const char *message_reminder(struct arena *arena, const struct finding *finding, bool colour);

enum {
    ERROR_TEXT_SIZE = 128 /* fits CUDA's own longest text; programs copy the text into fixed buffers */
};

/* Writes CUDA's text, unchanged, and then as much of the finding as fits. It adds no '%', because some programs use the
 * text as a format. */
void message_error_text(char out[ERROR_TEXT_SIZE], const char *cuda_text, const struct finding *finding);
