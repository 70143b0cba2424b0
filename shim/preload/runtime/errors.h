/* The error codes that can mean missing device code. */
#pragma once

#include <stdbool.h>

struct load_error_code {
    int number;
    char runtime_name[40], driver_name[40];
    bool ambiguous; /* it has other meanings too, so it counts only when the images prove it */
};

/* NULL for any other code. */
const struct load_error_code *load_error_code(int number);

/* Whether a kernel that traps or asserts can give this code. */
bool is_kernel_fault(int number);
