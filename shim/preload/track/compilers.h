/* What the program's run-time compilers were asked for, and which one last succeeded. Any thread may call these
 * functions. Those that record make no system call. */
#pragma once

#include "base/arena.h"
#include "host/cuda_api.h"
#include "model/finding.h"

/* A compiler's name for an image, such as "sm_121a"; "" if there is none. */
struct request {
    char image[IMAGE_NAME_SIZE / 2];
};

/* The architecture among options that the compiler has just read. */
struct request request_in(const char *const *options, size_t count);

/* nvJitLink takes its options when a link is created, and refuses the architecture in a later call. */
void link_request_note(const void *link, struct request request);
struct request link_request(const void *link);

/* `function` is the compiler's own. */
void compiler_note_success(enum compiler_kind kind, const void *function);

/* The next three functions read files. */

/* The CUDA release that a compiler's file names, major * 10 + minor; or 0. */
unsigned compiler_release(const char *path);

/* The compiler library that holds this function. Its name is NULL unless its release could be read. */
struct compiler compiler_at(struct arena *arena, enum compiler_kind kind, const void *function);

/* The one that last succeeded. Its name is NULL if there is none. */
struct compiler compiler_last_used(struct arena *arena);
