/* Reads the wheel of one release, and keeps a record of it in the user's cache. A record is private to one build of the
 * command, because another may judge differently. */
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/env.h"
#include "kimgshim/download/packages.h"
#include "kimgshim/find/find.h"
#include "kimgshim/process/install.h"
#include "kimgshim/process/program.h"
#include "kimgshim/process/scratch.h"
#include "output/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

/* False if the record is damaged or lacks one of the GPUs. */
static bool take_record(struct find_question *question, json_t *record, struct candidate *candidate)
{
    struct arena *arena = question->arena;
    size_t gpus = question->gpus.machine.device_count;
    struct wheel_verdict *verdicts = xcalloc(arena, gpus, sizeof *verdicts);
    const char *error = NULL;
    for (size_t gpu = 0; gpu < gpus; gpu++) {
        if (!verdict_from_table(question, json_object_get(record, "verdicts"), gpu, &verdicts[gpu]))
            return false;
        if (verdicts[gpu].status == STATUS_UNKNOWN && json_is_string(json_object_get(record, "error")))
            error = name_of_json(arena, json_object_get(record, "error"));
    }
    candidate->verdicts = verdicts;
    candidate->error = error;
    candidate->requirements = names_in(arena, json_object_get(record, "requirements"));
    candidate->size = (uint64_t)json_integer_value(json_object_get(record, "size"));
    return true;
}

/* NULL if the wheel's verdicts cannot be kept. Without a hash, the index may have replaced the wheel. */
static const char *record_path(const struct find_question *question, const struct candidate *candidate)
{
    struct arena *arena = question->arena;
    const char *directory = cache_directory(arena, "verdicts");
    struct elf_identity command = {0};
    if (!directory || !candidate->published.hashes || !identify_file(arena, "/proc/self/exe", &command))
        return NULL;
    const char *identity =
        xasprintf(arena, "%s %s %s %s", command.build_id ? command.build_id : KIMGSHIM_VERSION,
                  candidate->published.version, candidate->published.hashes, question->downloader.python.platform);
    return xasprintf(arena, "%s/%s-%016" PRIx64 ".json", directory, question->wanted.name,
                     fnv1a(FNV1A_START, identity, strlen(identity)));
}

void candidate_recall(struct find_question *question, struct candidate *candidate)
{
    const char *path = record_path(question, candidate);
    json_t *record = path ? json_load_file(path, 0, NULL) : NULL;
    candidate->remembered = take_record(question, record, candidate);
    json_decref(record);
}

/* A record that cannot be saved costs only a later download. */
static void save_record(struct arena *arena, const char *path, const json_t *record)
{
    const char *partial = xasprintf(arena, "%s.%d", path, getpid());
    if (!make_directories(parent_of(arena, path), S_IRWXU) || json_dump_file(record, partial, JSON_COMPACT) != 0 ||
        rename(partial, path) != 0)
        unlink(partial);
}

/* "==1.0" also matches 1.0+cu118, which an installer prefers. */
const char *candidate_pin(const struct find_question *question, const struct candidate *candidate)
{
    const char *version = candidate->published.version, *variant = xasprintf(question->arena, "%s+", version);
    bool has_variants = candidate > question->candidates && starts_with(candidate[-1].published.version, variant);
    return xasprintf(question->arena, "%s%s", has_variants ? "===" : "==", version);
}

struct trouble candidate_read(struct find_question *question, struct candidate *candidate)
{
    struct arena *arena = question->arena;
    struct downloader *downloader = &question->downloader;
    const char *name = question->wanted.name, *path = record_path(question, candidate), *error = NULL;
    struct trouble trouble = downloader_fetch(
        downloader, &(struct download_request){
                        .title = xasprintf(arena, "%s %s", name, candidate->published.version),
                        .requirements = xasprintf(arena, "%s%s\n", name, candidate_pin(question, candidate))});
    if (!trouble.kind) {
        struct strings requirements = package_requirements(arena, packages_downloaded(arena, downloader->wheels));
        json_t *verdicts = judge_download(question, &error);
        json_t *record =
            json_pack("{s:I, s:o, s:o, s:o}", "size", (json_int_t)downloader->meter.counted, "error",
                      json_of_name(error), "requirements", json_of_names(&requirements), "verdicts", verdicts);
        if (!take_record(question, record, candidate))
            out_of_memory();
        if (path)
            save_record(arena, path, record);
        json_decref(record);
    } else if (trouble.kind < TROUBLE_UNREACHABLE) {
        candidate->error = trouble.message;
        candidate->verdicts = xcalloc(arena, question->gpus.machine.device_count, sizeof *candidate->verdicts);
        for (size_t gpu = 0; gpu < question->gpus.machine.device_count; gpu++)
            candidate->verdicts[gpu].status = STATUS_UNKNOWN;
    }
    remove_tree(downloader->work);
    return trouble;
}

/* Names are compared up to their first dot, because what follows differs between releases and Pythons. */
static const char *first_among(const struct strings *files, const struct strings *names)
{
    for (size_t i = 0; i < files->count; i++) {
        size_t length = strcspn(files->items[i], ".");
        for (size_t k = 0; k < names->count; k++)
            if (strcspn(names->items[k], ".") == length && memcmp(names->items[k], files->items[i], length) == 0)
                return files->items[i];
    }
    return NULL;
}

const char *library_lacking(const struct find_question *question, const struct wheel_verdict *verdict)
{
    const char *missing = first_among(&verdict->missing, &question->needed);
    return missing ? missing : first_among(&verdict->limited, &question->needed_in_full);
}

bool candidate_covers(const struct find_question *question, const struct candidate *candidate)
{
    for (size_t gpu = 0; candidate->verdicts && gpu < question->gpus.machine.device_count; gpu++)
        if (!candidate->verdicts[gpu].has_code || candidate->verdicts[gpu].status > STATUS_LIMITED ||
            library_lacking(question, &candidate->verdicts[gpu]))
            return false;
    return candidate->verdicts != NULL;
}
