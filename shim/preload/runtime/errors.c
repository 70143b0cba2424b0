#include "runtime/errors.h"

#include "base/util.h"
#include "host/cuda_api.h"

const struct load_error_code *load_error_code(int number)
{
#define LOAD_ERROR_ROW(...) {__VA_ARGS__},
    static const struct load_error_code codes[] = {
        LOAD_ERRORS(LOAD_ERROR_ROW){ERROR_NO_IMAGE_CUDA_10_0, "cudaErrorNoKernelImageForDevice", "", false}};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].number == number)
            return &codes[i];
    return NULL;
}

bool is_kernel_fault(int number)
{
    return number == ERROR_ASSERT || number == ERROR_ILLEGAL_INSTRUCTION || number == ERROR_LAUNCH_FAILED;
}
