/* Where this process's CPython keeps the things that a traceback is made of. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each size_t is an offset into the structure that its name begins with. */
struct python_layout {
    unsigned minor;
    size_t thread_frame;
    size_t cframe_frame; /* 3.11 and 3.12 reach the frame through one more pointer */
    size_t frame_previous, frame_code, frame_instruction;
    size_t frame_owner; /* from 3.12, where the interpreter adds frames of its own */
    size_t code_file, code_name, code_lines, code_first_line;
    size_t code_instructions; /* from 3.11, where a frame points at its instruction rather than counting to it */
    size_t object_type, bytes_size, bytes_data, string_length, string_state, string_ascii_data;
    size_t frame_copy, code_copies; /* free-threaded from 3.14, where each thread has its own copy of the bytecode */
    uintptr_t code_type, bytes_type, string_type;
};

/* Returns the calling thread's PyThreadState; or 0 if it has none, or this is no Python whose layout is known. */
uintptr_t python_find_thread(struct python_layout *layout);
