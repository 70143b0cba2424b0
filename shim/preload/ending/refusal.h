/* Explains a run-time compiler that refuses the GPU's architecture. The program may be probing and go on with another
 * architecture, so a refusal is emitted only if the program then fails. One line is also added to the compiler's log,
 * which programs usually print with the error. Any thread may call these functions, and they leave errno unchanged. */
#pragma once

#include "findings/findings.h"
#include "track/compilers.h"

/* A call to a compiler that did not succeed. */
struct compiler_failure {
    enum compiler_kind kind;
    const char *call;
    int error;
    const void *function; /* the compiler's own */
    const void *program;
    struct request request;
};

void watch_compiler_succeeded(enum compiler_kind kind, const void *function);
__attribute__((cold)) void watch_compiler_failed(const struct compiler_failure *failure);

/* The program has read the size of a log, or the log. A log is extended only if its size was. */
void watch_log_size(const void *program, size_t *size);
void watch_log(const void *program, char *log);

/* Call the next two through run_isolated. */

/* Fills in a finding that has been judged, for the first GPU that the request was for. False unless there is such a GPU
 * and the compiler is known to refuse the request. */
bool refusal_describe(struct arena *arena, struct compiler compiler, const char *asked, struct finding *finding);

/* The line for the compiler's log; NULL if memory ran out, or KIMGSHIM_ERROR_TEXT forbids it. */
const char *refusal_line(struct arena *arena, struct finding finding);
