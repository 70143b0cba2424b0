/* A wheel's summaries are kept in the user's cache. A record is private to one build of the command, because another
 * may read differently. */
#include "kimgshim/find/wheel.h"

#include "advice/advice.h"
#include "base/files.h"
#include "base/util.h"
#include "catalog/architectures.h"
#include "kimgshim/check/judge/saved.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pep440.h"
#include "kimgshim/download/packages.h"
#include "kimgshim/process/install.h"
#include "kimgshim/process/program.h"
#include "kimgshim/process/scratch.h"
#include "output/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

/* False if the record is damaged. */
static bool take_record(struct arena *arena, const json_t *record, struct wheel *wheel)
{
    struct results files = {.arena = arena};
    if (!records_of_json(&files, json_object_get(record, "summaries")))
        return false;
    const json_t *lines = json_object_get(record, "requirements");
    wheel->requirements = (struct strings){0};
    for (size_t i = 0; json_is_string(json_array_get(lines, i)); i++)
        xstrings_add(arena, &wheel->requirements, name_of_json(arena, json_array_get(lines, i)), NULL);
    wheel->files = files;
    wheel->size = (uint64_t)json_integer_value(json_object_get(record, "size"));
    return wheel->read = true;
}

static json_t *read_summaries(const char *path)
{
    struct arena scratch = {0};
    struct input_request request = {.naming = NAME_NOTHING};
    struct inputs wheel = {0};
    strings_add(&scratch, &request.paths, path);
    inputs_read(&scratch, &request, &wheel);
    struct results results = {&scratch, .request = &request};
    results_list(&results, &wheel);
    json_t *summaries = json_of_records(&results);
    arena_free(&scratch);
    return summaries;
}

/* NULL if the wheel's summaries cannot be kept. Without a hash, the index may have replaced the wheel. */
static const char *record_path(const struct downloader *downloader, const struct wheel *wheel)
{
    struct arena *arena = downloader->arena;
    const char *directory = cache_directory(arena, "summaries");
    struct elf_identity command = {0};
    if (!directory || !wheel->published.hashes || !identify_file(arena, "/proc/self/exe", &command))
        return NULL;
    const char *identity = arena_printf(arena, "%s %s %s %s", command.build_id ? command.build_id : KIMGSHIM_VERSION,
                                        wheel->published.version, wheel->published.hashes, downloader->python.platform);
    return arena_printf(arena, "%s/%s-%016" PRIx64 ".json", directory, wheel->name,
                        fnv1a(FNV1A_START, identity, strlen(identity)));
}

void wheel_recall(const struct downloader *downloader, struct wheel *wheel)
{
    const char *path = record_path(downloader, wheel);
    json_t *record = path ? json_load_file(path, 0, NULL) : NULL;
    wheel->remembered = take_record(downloader->arena, record, wheel);
    json_decref(record);
}

/* A record that cannot be saved costs only a later download. A file's error may be this machine's, such as a full disk,
 * so it is not saved. */
static void save_record(const struct downloader *downloader, const struct wheel *wheel, const json_t *record)
{
    const char *path = wheel->size ? record_path(downloader, wheel) : NULL;
    for (size_t i = 0; i < wheel->files.record_count; i++)
        path = wheel->files.records[i].error ? NULL : path;
    if (!path)
        return;
    const char *partial = arena_printf(downloader->arena, "%s.%d", path, getpid());
    if (!make_directories(parent_of(downloader->arena, path), S_IRWXU) ||
        json_dump_file(record, partial, JSON_COMPACT) != 0 || rename(partial, path) != 0)
        unlink(partial);
}

struct trouble wheel_read(struct downloader *downloader, struct wheel *wheel)
{
    struct arena *arena = downloader->arena;
    const char *version = wheel->published.version;
    struct download_request request = {arena_printf(arena, "%s %s", wheel->name, version),
                                       .requirements = {&wheel->requirement, 1}};
    struct trouble trouble = downloader_kept_file(downloader, wheel->name, version)
                                 ? (struct trouble){0}
                                 : downloader_fetch(downloader, &request);
    if (!trouble.kind) {
        const char *file = downloader_kept_file(downloader, wheel->name, version);
        struct strings requirements = package_requirements(
            arena, file ? &(struct python_package){.path = file} : packages_downloaded(arena, downloader->wheels));
        json_t *record =
            json_pack("{s:I, s:o, s:o}", "size", (json_int_t)(file ? bytes_under(file) : downloader->meter.counted),
                      "requirements", json_of_names(&requirements), "summaries",
                      read_summaries(file ? file : downloader->wheels));
        if (take_record(arena, record, wheel))
            save_record(downloader, wheel, record);
        else
            trouble = (struct trouble){TROUBLE_INSTALLER, .message = "its wheel has values beyond kimgshim's limits"};
        json_decref(record);
    }
    remove_tree(downloader->wheels);
    return trouble;
}

void wheel_add_files(const struct wheel *wheel, struct results *results)
{
    for (size_t i = 0; i < wheel->files.record_count; i++)
        ARENA_APPEND(results->arena, results->records, results->record_count, wheel->files.records[i]);
    for (size_t i = 0; i < wheel->files.linker_count; i++)
        ARENA_APPEND(results->arena, results->linkers, results->linker_count, wheel->files.linkers[i]);
}

/* "==1.0" also matches 1.0+cu118, which an installer prefers. */
const char *exact_bound(struct arena *arena, const char *version, const char *other)
{
    return arena_printf(arena, "%s%s",
                        other && starts_with(other, arena_printf(arena, "%s+", version)) ? "===" : "==", version);
}

struct wheel wheel_of_release(struct arena *arena, const char *name, const struct release_list *releases, size_t index)
{
    struct published_release release = releases->items[index];
    const char *bound = exact_bound(arena, release.version, index ? releases->items[index - 1].version : NULL);
    return (struct wheel){name, release, .requirement = arena_printf(arena, "%s%s", name, bound)};
}

static bool torch_is_doubted(const char *version, struct target target, bool on_aarch64)
{
    for (const struct torch_release *release = torch_releases; release->number; release++) {
        if (release->number != torch_release_of(version))
            continue;
        unsigned cuda = torch_variant_of(version, strchr(version, '+') ? 0 : release->usual_variant);
        const struct torch_variant *variant = torch_variant_for(release->number, cuda);
        return variant ? !torch_variant_covers(variant, target, on_aarch64) : !cuda;
    }
    return false;
}

bool release_is_doubted(const struct hardware *hardware, const struct python_environment *python, const char *name,
                        const char *version)
{
    const struct project *project = project_of(&(struct library){.package = name});
    bool doubted = false;
    for (size_t gpu = 0; gpu < hardware->machine.device_count; gpu++) {
        struct target target = hardware->targets[gpu];
        target.cuda = hardware->driver_open_ended[gpu] ? 0 : target.cuda;
        doubted |= same_string(name, "torch") && torch_is_doubted(version, target, same_string(python->cpu, "aarch64"));
        doubted |= project->dropped_in && target.sm < project->dropped_below && target.sm >= project->oldest_dropped &&
                   release_compare(version, project->dropped_in) >= 0;
    }
    return doubted;
}

void warn_of_arm_gpus(const struct downloader *downloader, const struct hardware *hardware, const char *subcommand,
                      struct strings *warnings)
{
    const char *cpu = downloader->python.cpu;
    for (size_t gpu = 0; gpu < hardware->machine.device_count; gpu++)
        if (sm_needs_arm(hardware->targets[gpu].sm) && !same_string(cpu, "aarch64"))
            xstrings_addf(downloader->arena, warnings,
                          "these are the wheels for %s, but sm_%u comes with an Arm processor; run %s on that machine",
                          cpu, hardware->targets[gpu].sm, subcommand);
}
