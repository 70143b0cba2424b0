/* A finding in words. */
#pragma once

#include "base/text.h"
#include "model/report.h"

/* Appends the shim's message, newline included: at most PIPE_BUF bytes, so that one write cannot interleave. */
void message_write(struct text *out, const struct report *report, const struct finding *finding, long pid, bool colour);

enum {
    ERROR_TEXT_SIZE = 128 /* CUDA's own longest text; programs copy these into fixed buffers */
};

/* Writes CUDA's text, unchanged, and then as much of the finding as fits. Adds no '%': programs use it as a format. */
void message_error_text(char out[ERROR_TEXT_SIZE], const char *cuda_text, const struct finding *finding);
