/* Recognises NVRTC, nvJitLink and ptxas, and finds the CUDA release of each without running it. */
#pragma once

#include "kimgshim/check/judge/results.h"
#include "verdict/compiler.h"

/* A search of a compiler's data should pass strings that start with this or COMPILER_RELEASE_MARK to
 * compiler_read_mark. */
#define COMPILER_STUB_MARK "using the stub version of nv"

struct compiler_scan {
    struct run_time_compiler compiler; /* its `toolkit` is 0 until a mark has given it */
    unsigned toolkit_in_name;          /* 0 unless the file's name has a full version */
    bool is_stub;                      /* it exists only to be linked against */
};

/* `compiler.name` is NULL unless the path is that of a compiler. */
struct compiler_scan compiler_scan_of(const char *path);

/* Reads the mark at `offset`. */
void compiler_read_mark(struct compiler_scan *scan, const struct source *source, uint64_t offset);

/* Adds a record if the file is a compiler: its release, or else a note that it was not read. */
void compiler_note(struct results *results, const struct input *input, const struct compiler_scan *scan);
