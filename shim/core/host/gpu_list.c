#include "host/gpu_list.h"

#include "base/files.h"
#include "base/util.h"
#include "catalog/product_search.h"

#include <glob.h>

enum {
    INFORMATION_LIMIT = 4096
};

static const char *model_in(struct arena *arena, const char *path)
{
    const char *information = read_small_file(arena, path, INFORMATION_LIMIT, NULL);
    if (!information || !starts_with(information, "Model:"))
        return NULL;
    const char *name = information + strlen("Model:");
    name += strspn(name, " \t");
    return arena_strndup(arena, name, strcspn(name, "\n"));
}

/* glob calls the program's allocator. That is safe here, because this runs while a CUDA runtime starts, and the runtime
 * calls that allocator too. */
void gpus_list(struct arena *arena, struct report *report)
{
    glob_t files;
    if (glob("/proc/driver/nvidia/gpus/*/information", 0, NULL, &files) != 0)
        return;
    report->devices = arena_alloc(arena, files.gl_pathc, sizeof *report->devices);
    for (size_t i = 0; report->devices && i < files.gl_pathc; i++) {
        const char *name = model_in(arena, files.gl_pathv[i]);
        if (!name)
            continue;
        struct product_matches matches = products_matching(name);
        report->devices[report->device_count++] = (struct device){-1, matches.certain ? matches.best[0].sm : 0, name};
    }
    globfree(&files);
}
