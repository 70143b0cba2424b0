/* The survey as JSON. Scripts rely on it: keys may be added, but never changed or taken away. */
#include "base/demangle.h"
#include "base/version.h"
#include "catalog/drivers.h"
#include "kimgshim/check/check.h"
#include "output/json.h"
#include "output/phrases.h"

#include <stdio.h>
#include <string.h>

/* Everything here returns NULL when memory ran out, and jansson passes that on. */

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

static json_t *json_of_answer(const struct request *request, const struct answer *answer)
{
    bool counted = answer->state != LIBRARY_UNKNOWN && (answer->kernels_lacking || !answer->modules_lacking);
    /* clang-format off */
    return json_pack("{s:s, s:s?, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
                     "verdict", library_state_name(answer->state),
                     "cause", cause_name(answer->cause),
                     "fails", answer->fails,
                     "why", json_of_name(answer->why),
                     "fix", json_of_names(&answer->fix),
                     "object", json_of_name(answer->object),
                     "oldest_driver", json_of_driver(answer->oldest_driver, NULL),
                     "kernels_lacking", json_of_count(answer->kernels_lacking, counted),
                     "kernel_count", json_of_count(answer->kernel_count, answer->kernel_count),
                     "kernels", request->kernels ? json_of_kernels(&answer->kernels) : json_null());
    /* clang-format on */
}

static json_t *json_of_verdicts(const struct request *request, const struct record *record)
{
    static const struct answer unreadable = {.state = LIBRARY_UNKNOWN, .cause = CAUSE_UNKNOWN};
    json_t *verdicts = json_object();
    for (size_t gpu = 0; gpu < request->machine.device_count; gpu++) {
        char arch[IMAGE_NAME_SIZE];
        snprintf(arch, sizeof arch, "sm_%u", request->targets[gpu].sm);
        const struct answer *answer = record->answers ? &record->answers[gpu] : &unreadable;
        if (json_object_set_new(verdicts, arch, json_of_answer(request, answer)) != 0) {
            json_decref(verdicts);
            return NULL;
        }
    }
    return verdicts;
}

static json_t *json_of_files(const struct survey *survey)
{
    json_t *files = json_array();
    for (size_t i = 0; i < survey->record_count && files; i++) {
        const struct record *record = &survey->records[i];
        /* clang-format off */
        files = json_with_item(files, json_pack("{s:o, s:o, s:o, s:b, s:o, s:o, s:o}",
                                        "path", json_of_name(record->path),
                                        "package", json_of_name(record->library.package),
                                        "version", json_of_name(record->library.version),
                                        "dispatching", record->dispatches || record->pooled,
                                        "images", json_of_images(&record->images),
                                        "verdicts", json_of_verdicts(survey->request, record),
                                        "trouble", json_of_name(record->trouble)));
        /* clang-format on */
    }
    return files;
}

static json_t *json_of_gpus(const struct request *request)
{
    json_t *gpus = json_array();
    for (size_t gpu = 0; gpu < request->machine.device_count; gpu++) {
        const struct device *device = &request->machine.devices[gpu];
        gpus = json_with_item(gpus,
                              json_pack("{s:o, s:o, s:o}", "arch", json_sprintf("sm_%u", device->sm), "name",
                                        json_of_name(device->name), "driver",
                                        json_of_driver(request->targets[gpu].cuda, request->machine.driver.version)));
    }
    return gpus;
}

bool output_json(const struct survey *survey)
{
    struct tally tally = survey_tally(survey);
    /* clang-format off */
    json_t *root = json_pack("{s:s, s:i, s:o, s:b, s:o, s:{s:I, s:I, s:I, s:I, s:I}}",
                             "format", "kimgshim-check",
                             "version", 1,
                             "gpus", json_of_gpus(survey->request),
                             "driver_assumed", survey->request->driver_assumed,
                             "files", json_of_files(survey),
                             "summary",
                                 "seen", (json_int_t)survey->files_seen,
                                 "with_code", (json_int_t)tally.with_code,
                                 "failing", (json_int_t)tally.failing,
                                 "trouble", (json_int_t)tally.troubled,
                                 "ignored", (json_int_t)survey->files_ignored);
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
