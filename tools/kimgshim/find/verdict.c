/* Judges a wheel as `check` does, but for every known GPU and driver, so that a later question about another machine
 * needs no download. The verdicts are kept as a JSON object with an array for each target. */
#include "base/util.h"
#include "catalog/architectures.h"
#include "catalog/drivers.h"
#include "kimgshim/check/check.h"
#include "kimgshim/common/env.h"
#include "kimgshim/find/find.h"
#include "kimgshim/gpus/gpus.h"
#include "output/json.h"

/* "sm_90 on 124", with a "+" if the driver is taken to be as new as the wheel needs. */
static const char *key_of(struct arena *arena, const struct check_options *options, size_t gpu)
{
    return xasprintf(arena, "sm_%u on %u%s", options->targets[gpu].sm, options->targets[gpu].cuda,
                     options->driver_open_ended[gpu] ? "+" : "");
}

static void add_target(struct check_options *options, unsigned sm, unsigned cuda, bool open_ended)
{
    size_t gpu = options->machine.device_count++;
    options->targets[gpu] = (struct target){.sm = sm, .cuda = cuda};
    options->driver_open_ended[gpu] = open_ended;
}

static struct check_options options_for_all(struct arena *arena, const struct check_options *asked)
{
    size_t count;
    const struct gpu_arch *archs = gpu_archs(&count);
    unsigned newest = driver_newest()->cuda;
    struct check_options options = {.gpus_named = true, .driver_assumed = true};
    gpus_allocate(arena, asked->machine.device_count + count * newest, &options);
    for (size_t gpu = 0; gpu < asked->machine.device_count; gpu++)
        add_target(&options, asked->targets[gpu].sm, asked->targets[gpu].cuda, asked->driver_open_ended[gpu]);
    for (const struct gpu_arch *arch = archs; arch < archs + count; arch++) {
        for (const struct driver_release *driver = driver_for_cuda(0); driver;
             driver = driver_for_cuda(driver->cuda + 1))
            if (driver_support_for(arch->sm, driver->cuda) == DRIVER_SERVES_GPU)
                add_target(&options, arch->sm, driver->cuda, false);
        add_target(&options, arch->sm, newest, true);
    }
    return options;
}

static json_t *with_name(json_t *names, const struct record *record)
{
    return json_with_item(names, json_of_name(file_name_of(record->path)));
}

/* A wheel of which no file loads does not cover the GPU, even where `check` would call it only limited. */
static json_t *json_of_verdict(const struct results *results, size_t gpu)
{
    struct gpu_verdict verdict = gpu_verdict_of(results, gpu);
    json_t *ptx = json_array(), *limited = json_array(), *missing = json_array();
    const struct record *worst = NULL;
    int files = 0;
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        if (!record->reasons)
            continue;
        enum reason reason = record->reasons[gpu];
        if (status_of(reason) == STATUS_LIMITED)
            limited = with_name(limited, record);
        bool runs = reason == REASON_OTHER_GPUS && !record->gpu_results[gpu].main_missing;
        if (status_of(reason) == STATUS_LIMITED && !runs)
            missing = with_name(missing, record);
        if (!record->gpu_results || reason == REASON_SIBLING)
            continue;
        if (reason == REASON_JIT)
            ptx = with_name(ptx, record);
        files += !record->gpu_results[gpu].main_missing && reason < REASON_UNREADABLE;
        if (!worst || reason > worst->reasons[gpu] || (reason == worst->reasons[gpu] && record->bytes > worst->bytes))
            worst = record;
    }
    if (worst && !files && verdict.status == STATUS_LIMITED)
        verdict.status = STATUS_FAILS;
    return json_pack("[i, b, i, i, i, o, o, o]", verdict.status, verdict.has_code,
                     worst && verdict.status == STATUS_FAILS ? worst->gpu_results[gpu].cause : CAUSE_NONE,
                     verdict.oldest_driver, files, ptx, limited, missing);
}

json_t *judge_download(const struct find_question *question, const char **error)
{
    struct arena arena = {0};
    const struct downloader *downloader = &question->downloader;
    struct check_options options = options_for_all(&arena, &question->gpus);
    struct results results = {.arena = &arena, .options = &options};
    strings_add(&arena, &options.paths, downloader->wheels);
    results_gather(&results);
    if (arena.exhausted)
        out_of_memory();
    json_t *verdicts = json_object();
    for (size_t gpu = 0; gpu < options.machine.device_count; gpu++)
        json_object_set_new(verdicts, key_of(&arena, &options, gpu), json_of_verdict(&results, gpu));
    for (size_t i = 0; i < results.record_count && !*error; i++)
        if (results.records[i].error)
            *error =
                xasprintf(question->arena, "%s: %s", file_name_of(results.records[i].path), results.records[i].error);
    arena_free(&arena);
    return verdicts;
}

struct strings names_in(struct arena *arena, const json_t *array)
{
    struct strings names = {0};
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            xstrings_add(arena, &names, or_exit(name_of_json(arena, json_array_get(array, i))), NULL);
    return names;
}

bool verdict_from_table(const struct find_question *question, const json_t *table, size_t gpu,
                        struct wheel_verdict *verdict)
{
    struct arena *arena = question->arena;
    json_t *ptx, *limited, *missing;
    int status, has_code, cause, oldest_driver, files;
    if (json_unpack(json_object_get(table, key_of(arena, &question->gpus, gpu)), "[i, b, i, i, i, o, o, o]", &status,
                    &has_code, &cause, &oldest_driver, &files, &ptx, &limited, &missing) != 0)
        return false;
    *verdict = (struct wheel_verdict){
        .status = status,
        .has_code = has_code,
        .cause = cause,
        .oldest_driver = (unsigned)oldest_driver,
        .ptx = names_in(arena, ptx),
        .limited = names_in(arena, limited),
        .missing = names_in(arena, missing),
        .files = (size_t)files,
    };
    return (unsigned)status <= STATUS_FAILS && (unsigned)cause <= CAUSE_UNKNOWN;
}
