/* Prints the results as JSON. Scripts rely on it, so keys may be added but never changed or removed. */
#include "base/demangle.h"
#include "base/version.h"
#include "catalog/drivers.h"
#include "kimgshim/check/check.h"
#include "output/json.h"

#include <stdio.h>
#include <string.h>

/* Every function here returns NULL when memory ran out, and jansson passes that on. */

static json_t *json_of_images(const struct module *module)
{
    json_t *names = json_array();
    char name[IMAGE_NAME_SIZE], previous[IMAGE_NAME_SIZE] = "";
    for (size_t i = 0; i < module->image_count; i++) {
        if (strcmp(image_name(&module->images[i], name), previous) != 0)
            names = json_with_item(names, json_string(name));
        memcpy(previous, name, sizeof name);
    }
    return names;
}

static json_t *json_of_driver(unsigned cuda, const char *version)
{
    const struct driver_release *release = driver_for_cuda(cuda);
    if (!cuda)
        return json_null();
    return json_pack("{s:o, s:o}", "version",
                     version || !release ? json_of_name(version) : json_sprintf("%u", release->branch), "cuda",
                     json_sprintf("%u.%u", DOTTED(cuda)));
}

static json_t *json_of_count(size_t count, bool known)
{
    return known ? json_integer((json_int_t)count) : json_null();
}

static json_t *json_of_kernels(const struct strings *kernels)
{
    json_t *list = json_array();
    for (size_t i = 0; i < kernels->count && list; i++) {
        struct arena arena = {0};
        const char *name = name_demangle(&arena, kernels->items[i]);
        list = json_with_item(list, json_pack("{s:o, s:o}", "name", name ? json_of_name(name) : NULL, "mangled",
                                              json_of_name(kernels->items[i])));
        arena_free(&arena);
    }
    return list;
}

static json_t *json_of_gpu_result(const struct check_options *options, const struct gpu_result *gpu_result)
{
    bool counted =
        gpu_result->state != LIBRARY_UNKNOWN && (gpu_result->kernels_missing || !gpu_result->modules_missing);
    /* clang-format off */
    return json_pack("{s:s, s:s?, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
                     "verdict", library_state_name(gpu_result->state),
                     "cause", cause_name(gpu_result->cause),
                     "fails", gpu_result->fails,
                     "why", json_of_name(gpu_result->why),
                     "fix", json_of_names(&gpu_result->fix),
                     "object", json_of_name(gpu_result->object),
                     "oldest_driver", json_of_driver(gpu_result->oldest_driver, NULL),
                     "kernels_lacking", json_of_count(gpu_result->kernels_missing, counted),
                     "kernel_count", json_of_count(gpu_result->kernel_count, gpu_result->kernel_count),
                     "kernels", options->kernels ? json_of_kernels(&gpu_result->kernels) : json_null());
    /* clang-format on */
}

static json_t *json_of_verdicts(const struct check_options *options, const struct record *record)
{
    static const struct gpu_result unreadable = {.state = LIBRARY_UNKNOWN, .cause = CAUSE_UNKNOWN};
    json_t *verdicts = json_object();
    for (size_t gpu = 0; gpu < options->machine.device_count; gpu++) {
        char arch[IMAGE_NAME_SIZE];
        snprintf(arch, sizeof arch, "sm_%u", options->targets[gpu].sm);
        const struct gpu_result *gpu_result = record->gpu_results ? &record->gpu_results[gpu] : &unreadable;
        if (json_object_set_new(verdicts, arch, json_of_gpu_result(options, gpu_result)) != 0) {
            json_decref(verdicts);
            return NULL;
        }
    }
    return verdicts;
}

static json_t *json_of_files(const struct results *results)
{
    json_t *files = json_array();
    for (size_t i = 0; i < results->record_count && files; i++) {
        const struct record *record = &results->records[i];
        /* clang-format off */
        files = json_with_item(files, json_pack("{s:o, s:o, s:o, s:b, s:o, s:o, s:o}",
                                        "path", json_of_name(record->path),
                                        "package", json_of_name(record->library.package),
                                        "version", json_of_name(record->library.version),
                                        "dispatching", record->multi_arch || record->merged,
                                        "images", json_of_images(&record->images),
                                        "verdicts", json_of_verdicts(results->options, record),
                                        "trouble", json_of_name(record->error)));
        /* clang-format on */
    }
    return files;
}

static json_t *json_of_gpus(const struct check_options *options)
{
    json_t *gpus = json_array();
    for (size_t gpu = 0; gpu < options->machine.device_count; gpu++) {
        const struct device *device = &options->machine.devices[gpu];
        gpus = json_with_item(gpus,
                              json_pack("{s:o, s:o, s:o}", "arch", json_sprintf("sm_%u", device->sm), "name",
                                        json_of_name(device->name), "driver",
                                        json_of_driver(options->targets[gpu].cuda, options->machine.driver.version)));
    }
    return gpus;
}

bool print_json(const struct results *results)
{
    struct tally tally = results_tally(results);
    /* clang-format off */
    json_t *root = json_pack("{s:s, s:i, s:o, s:b, s:o, s:{s:I, s:I, s:I, s:I, s:I}}",
                             "format", "kimgshim-check",
                             "version", 1,
                             "gpus", json_of_gpus(results->options),
                             "driver_assumed", results->options->driver_assumed,
                             "files", json_of_files(results),
                             "summary",
                                 "seen", (json_int_t)results->files_seen,
                                 "with_code", (json_int_t)tally.with_code,
                                 "failing", (json_int_t)tally.failing,
                                 "trouble", (json_int_t)tally.with_error,
                                 "ignored", (json_int_t)results->files_ignored);
    /* clang-format on */
    struct text text = {0};
    if (root)
        text_add_json(&text, root);
    bool done = root && !text.failed;
    if (done)
        fputs(text_str(&text), stdout);
    json_decref(root);
    text_free(&text);
    return done;
}
