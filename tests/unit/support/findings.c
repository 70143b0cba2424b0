#include "support/unit.h"

#include "base/files.h"
#include "base/util.h"
#include "catalog/architectures.h"
#include "support/findings.h"
#include "support/images.h"

#include <stdio.h>

struct finding finding_of(struct arena *arena, const char *images, unsigned sm, unsigned cuda)
{
    const struct gpu_arch *arch = gpu_arch_of(sm);
    return (struct finding){
        .error = 209,
        .error_name = "cudaErrorNoKernelImageForDevice",
        .call = "cudaLaunchKernel",
        .library = {.path = "/app/libops.so", .unclaimed = true, .state = LIBRARY_MISSING},
        .kernel = "_Z5scaleIfEvPT_",
        .module = module_of_names(arena, images, 129),
        .device = {.sm = sm, .name = arch ? arch->example : NULL},
        .target = {.sm = sm, .cuda = cuda},
    };
}

void assert_matches_file(struct text *actual, const char *name)
{
    struct arena arena = {0};
    const char *path = arena_printf(&arena, "%s/unit/data/%s", TESTS_DIR, name);
    if (!same_string(read_small_file(&arena, path, SIZE_MAX, NULL), text_str(actual))) {
        FILE *file = fopen(arena_printf(&arena, "%s.actual", name), "we");
        assert_non_null(file);
        fputs(text_str(actual), file);
        fclose(file);
        fail_msg("the text differs; see: diff %s %s.actual", path, name);
    }
    arena_free(&arena);
    text_free(actual);
}
