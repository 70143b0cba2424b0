/* One string, as a list of GPUs, as a driver, and as a version of CUDA or PyTorch. */
#include "base/util.h"
#include "base/version.h"
#include "catalog/drivers.h"
#include "kimgshim/gpus/driver_option.h"
#include "kimgshim/gpus/gpu_option.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *name = string_of(data, size);
    struct text error = {0};
    struct gpu_choice gpus[4];
    struct driver_release release;
    size_t count = 0;
    bool read = gpu_parse_list(name, gpus, COUNT_OF(gpus), &count, &error);
    REQUIRE(read ? count > 0 && count <= COUNT_OF(gpus) : error.length > 0);
    REQUIRE(!driver_parse(name, &release) || release.cuda > 0);
    struct arena arena = {0};
    for (size_t i = 0; i < count; i++)
        REQUIRE(gpus[i].sm > 0 && !gpu_choice_label(&arena, &gpus[i]) == !gpus[i].typed);
    REQUIRE(!driver_option_read(&arena, name, &release) || release.cuda > 0);
    arena_free(&arena);
    cuda_of_version(name);
    parse_version(name, USUAL_DIGITS);
    text_free(&error);
    free(name);
    return 0;
}
