/* Decides whether a run-time compiler can make code that a GPU and its driver load. Pure functions. */
#pragma once

#include "base/text.h"
#include "kimgshim/check/judge/results.h"

enum compiler_verdict {
    COMPILER_SERVES = 0,
    COMPILER_TOO_OLD,        /* for the GPU */
    COMPILER_TOO_NEW,        /* for the GPU */
    COMPILER_DRIVER_TOO_OLD, /* for any of its output */
    COMPILER_PTX_TOO_NEW,    /* for the driver */
};

enum compiler_verdict judge_compiler(const struct run_time_compiler *compiler, const struct hardware *hardware,
                                     size_t gpu);

/* The cause as the JSON names it. */
const char *compiler_cause_name(enum compiler_verdict verdict);

/* Appends one sentence to each text, for a compiler that does not serve. */
void compiler_explain(const struct run_time_compiler *compiler, const struct hardware *hardware, size_t gpu,
                      struct text *why, struct text *fix);
