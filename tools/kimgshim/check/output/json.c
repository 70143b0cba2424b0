/* Prints the results as JSON. Scripts rely on it, so keys may be added but never changed or removed. */
#include "output/json.h"
#include "base/demangle.h"
#include "base/version.h"
#include "catalog/drivers.h"
#include "kimgshim/check/judge/coverage.h"
#include "kimgshim/check/output/output.h"
#include "kimgshim/check/output/text.h"
#include "kimgshim/common/env.h"
#include "output/schema.h"

#include <stdio.h>
#include <string.h>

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
    for (size_t i = 0; i < kernels->count; i++) {
        struct arena arena = {0};
        const char *name = name_demangle(&arena, kernels->items[i]);
        list = json_with_item(
            list, json_pack("{s:o, s:o}", "name", json_of_name(name), "mangled", json_of_name(kernels->items[i])));
        arena_free(&arena);
    }
    return list;
}

static json_t *json_of_stubs(const struct listed_stubs *stubs)
{
    json_t *list = json_array();
    for (const struct listed_stub *stub = stubs->items; stub && stub < stubs->items + stubs->count; stub++) {
        struct arena arena = {0};
        list = json_with_item(list, json_pack("{s:o, s:o, s:s, s:s, s:o}", "name",
                                              json_of_name(name_demangle(&arena, stub->kernel)), "mangled",
                                              json_of_name(stub->kernel), "body", body_name(stub->body), "image",
                                              stub->image, "real_in", json_of_names(&stub->real_in)));
        arena_free(&arena);
    }
    return list;
}

/* Makes an object with one value for each GPU. */
static json_t *json_by_gpu(const struct results *results, const void *subject,
                           json_t *(*value_of)(const struct results *results, const void *subject, size_t gpu))
{
    json_t *values = json_object();
    for (size_t gpu = 0; gpu < results->hardware->machine.device_count; gpu++)
        json_object_set_new(values, results->hardware->gpu_keys[gpu], value_of(results, subject, gpu));
    return values;
}

static json_t *json_of_file_verdict(const struct results *results, const void *subject, size_t gpu)
{
    static const struct library_verdict unreadable = {.state = LIBRARY_UNKNOWN, .cause = CAUSE_UNKNOWN};
    const struct hardware *hardware = results->hardware;
    const struct record *record = subject;
    const struct library_verdict *verdict = record->verdicts ? &record->verdicts[gpu] : &unreadable;
    struct arena arena = {0};
    bool fails = record_fails_on(record, gpu);
    struct explanation explanation = fails ? explain_record(&arena, hardware, record, gpu) : (struct explanation){0};
    struct named_kernels missing = kernels_missing(&arena, results, record, gpu);
    size_t all = kernels_in_all(record, gpu);
    /* clang-format off */
    json_t *value = json_pack("{s:s, s:s?, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
        "verdict", library_state_name(verdict->state),
        "cause", cause_name(verdict->cause),
        "fails", fails,
        "why", json_of_name(explanation.why),
        "fix", json_of_names(&explanation.fix),
        "object", json_of_name(verdict->cause ? verdict->object : NULL),
        "oldest_driver", json_of_driver(record->summary ? record->oldest_drivers[gpu] : 0, NULL),
        "kernels_lacking", json_of_count(missing.count, missing.complete),
        "kernel_count", json_of_count(all, all),
        "kernels", lists_kernels(results) ? json_of_kernels(&missing.names) : json_null(),
        "stubs", record->stubs && !record->stubs[gpu].incomplete ? json_of_stubs(&record->stubs[gpu]) : json_null());
    /* clang-format on */
    arena_free(&arena);
    return value;
}

static json_t *json_of_files(const struct results *results)
{
    json_t *files = json_array();
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        if (!record->verdicts && !record->error)
            continue;
        /* clang-format off */
        files = json_with_item(files, json_pack("{s:o, s:o, s:o, s:b, s:o, s:o, s:o}",
                                        "path", json_of_name(record->path),
                                        "package", json_of_name(record->library.package),
                                        "version", json_of_name(record->library.version),
                                        "dispatching", record->multi_arch || (record->summary && record->summary->merged),
                                        "images", json_of_images(&record->images),
                                        "verdicts", json_by_gpu(results, record, json_of_file_verdict),
                                        "trouble", json_of_name(record->error)));
        /* clang-format on */
    }
    return files;
}

static json_t *json_of_package_verdict(const struct results *results, const void *subject, size_t gpu)
{
    const struct checked_package *package = subject;
    const struct package_verdict *verdict = &package->verdicts[gpu];
    enum package_status status = status_of(verdict->reason);
    const struct record *lead = status == STATUS_OK ? NULL : package_lead(package, gpu, verdict->reason);
    json_t *files = json_array();
    for (size_t i = 0; lead && i < package->record_count; i++)
        if (status_of(package->records[i]->reasons[gpu]) == status)
            files = json_with_item(files, json_of_name(package->records[i]->path));
    struct arena arena = {0};
    struct explanation explanation =
        lead ? explain_record(&arena, results->hardware, lead, gpu) : (struct explanation){0};
    /* clang-format off */
    json_t *value = json_pack("{s:s, s:s?, s:o, s:o, s:o, s:b, s:b}",
                              "status", status_name(status),
                              "cause", lead ? record_cause(results->hardware, lead, gpu) : NULL,
                              "files", files,
                              "why", json_of_name(explanation.why),
                              "fix", json_of_names(&explanation.fix),
                              "jit", verdict->jit,
                              "judged", verdict->reason != REASON_PLATFORM);
    /* clang-format on */
    arena_free(&arena);
    return value;
}

static json_t *json_of_coverage(const struct results *results, const struct checked_package *package)
{
    const struct hardware *hardware = results->hardware;
    if (!hardware->every_gpu || !package_has_kernels(package))
        return json_null();
    struct coverage coverage = coverage_of(results, package);
    /* clang-format off */
    return json_pack("{s:s, s:s, s:s, s:o, s:o}",
                     "machine_code", gpu_ranges(results->arena, hardware, coverage.machine_code),
                     "ptx", gpu_ranges(results->arena, hardware, coverage.ptx),
                     "limited", gpu_ranges(results->arena, hardware, coverage.limited),
                     "oldest_driver", json_of_driver(coverage.driver, NULL),
                     "oldest_driver_for_ptx", json_of_driver(coverage.ptx_driver, NULL));
    /* clang-format on */
}

static json_t *json_of_drops(const struct results *results)
{
    json_t *drops = results->baseline ? json_array() : json_null();
    for (size_t i = 0; results->baseline && i < results->baseline->package_count; i++) {
        const struct checked_package *old = &results->baseline->packages[i];
        struct strings gpus = {0};
        for (gpu_set rest = old->dropped; rest; rest &= rest - 1)
            strings_add(results->arena, &gpus, results->hardware->gpu_keys[__builtin_ctzll(rest)]);
        if (gpus.count)
            drops = json_with_item(
                drops, json_pack("{s:o, s:o, s:o, s:o}", "name",
                                 json_of_name(old->library->package ? old->library->package : old->records[0]->path),
                                 "from", json_of_name(old->library->version), "to",
                                 json_of_name(old->successor ? old->successor->library->version : NULL), "gpus",
                                 json_of_names(&gpus)));
    }
    return drops;
}

static json_t *json_of_environment_status(const struct results *results, const void *environment, size_t gpu)
{
    return json_pack("{s:s}", "status", status_name(status_of(environment_reason(results, environment, gpu))));
}

static json_t *json_of_environments(const struct results *results)
{
    json_t *environments = json_array();
    for (size_t i = 0; i < results->environments.count; i++) {
        const char *path = results->environments.items[i];
        environments = json_with_item(environments, json_pack("{s:o, s:o}", "path", json_of_name(path), "verdicts",
                                                              json_by_gpu(results, path, json_of_environment_status)));
    }
    return environments;
}

static json_t *json_of_packages(const struct results *results)
{
    json_t *packages = json_array();
    for (size_t i = 0; i < results->package_count; i++) {
        const struct record *first = results->packages[i].records[0];
        /* clang-format off */
        packages = json_with_item(packages, json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}",
            "name", json_of_name(first->library.package ? first->library.package : first->path),
            "version", json_of_name(first->library.version),
            "location", json_of_name(first->package_root),
            "platform", json_of_name(first->platform),
            "covers", json_of_coverage(results, &results->packages[i]),
            "verdicts", json_by_gpu(results, &results->packages[i], json_of_package_verdict)));
        /* clang-format on */
    }
    return packages;
}

static json_t *json_of_gpu_verdict(const struct results *results, const void *subject, size_t gpu)
{
    (void)subject;
    struct gpu_verdict verdict = gpu_verdict_of(results, gpu);
    return json_pack("{s:s, s:b, s:o}", "status", status_name(verdict.status), "passes", verdict.passes,
                     "oldest_driver", json_of_driver(verdict.oldest_driver, NULL));
}

static json_t *json_of_gpus(const struct results *results)
{
    const struct hardware *hardware = results->hardware;
    json_t *gpus = json_array();
    for (size_t gpu = 0; gpu < hardware->machine.device_count; gpu++) {
        const struct device *device = &hardware->machine.devices[gpu];
        gpus = json_with_item(
            gpus, json_pack("{s:s, s:o, s:o, s:o}", "key", hardware->gpu_keys[gpu], "arch",
                            json_sprintf("sm_%u", device->sm), "name", json_of_name(device->name), "driver",
                            json_of_driver(gpu_verdict_of(results, gpu).driver, hardware->drivers[gpu].version)));
    }
    return gpus;
}

static json_t *json_of_passed_over(const struct results *results)
{
    json_t *files = json_array();
    for (size_t i = 0; i < results->unread_count; i++)
        files = json_with_item(files, json_pack("{s:o, s:o}", "path", json_of_name(results->unread[i].path), "why",
                                                json_of_name(results->unread[i].why)));
    return files;
}

static json_t *json_of_compilers(const struct results *results)
{
    json_t *compilers = json_array();
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        if (record->compiler.name && !record->original)
            compilers = json_with_item(compilers, json_pack("{s:o, s:s, s:o, s:o}", "path", json_of_name(record->path),
                                                            "name", record->compiler.name, "cuda",
                                                            json_sprintf("%u.%u", DOTTED(record->compiler.toolkit)),
                                                            "package", json_of_name(record->library.package)));
    }
    return compilers;
}

void print_json_value(json_t *root)
{
    struct text text = {0};
    text_add_json(&text, or_exit(root));
    fputs(text_str(&text), stdout);
    json_decref(root);
    text_free(&text);
}

void print_json(const struct results *results)
{
    struct tally tally = results_tally(results);
    bool assumed = false;
    for (size_t gpu = 0; gpu < results->hardware->machine.device_count; gpu++)
        assumed |= driver_is_assumed(results->hardware, gpu);
    /* clang-format off */
    json_t *root = json_pack("{s:s, s:i, s:o, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:{s:I, s:I, s:I, s:I, s:I}}",
                             "format", "kimgshim-check",
                             "version", 1,
                             "gpus", json_of_gpus(results),
                             "driver_assumed", assumed,
                             "verdicts", json_by_gpu(results, NULL, json_of_gpu_verdict),
                             "environments", json_of_environments(results),
                             "dropped", json_of_drops(results),
                             "packages", json_of_packages(results),
                             "files", json_of_files(results),
                             "compilers", json_of_compilers(results),
                             "passed_over", json_of_passed_over(results),
                             "summary",
                                 "seen", (json_int_t)results->files_seen,
                                 "with_code", (json_int_t)tally.with_code,
                                 "failing", (json_int_t)tally.failing,
                                 "trouble", (json_int_t)tally.with_error,
                                 "ignored", (json_int_t)results->files_ignored);
    /* clang-format on */
    print_json_value(root);
}
