/* Reads the wheel of one release, and keeps its summaries in the user's cache. A record is private to one build of the
 * command, because another may read differently. */
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/check/judge/saved.h"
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

/* False if the record is damaged. */
static bool take_record(struct find_question *question, json_t *record, struct candidate *candidate)
{
    if (!candidate_judge(question, json_object_get(record, "summaries"), candidate))
        return false;
    const json_t *lines = json_object_get(record, "requirements");
    for (size_t i = 0; json_is_string(json_array_get(lines, i)); i++)
        xstrings_add(question->arena, &candidate->requirements, name_of_json(question->arena, json_array_get(lines, i)),
                     NULL);
    candidate->size = (uint64_t)json_integer_value(json_object_get(record, "size"));
    return true;
}

static json_t *read_summaries(const struct downloader *downloader)
{
    struct arena scratch = {0};
    struct input_request request = {.naming = NAME_NOTHING};
    struct inputs wheel = {0};
    strings_add(&scratch, &request.paths, downloader->wheels);
    inputs_read(&scratch, &request, &wheel);
    struct results results = {&scratch, .request = &request};
    results_list(&results, &wheel);
    json_t *summaries = json_of_records(&results);
    arena_free(&scratch);
    return summaries;
}

/* NULL if the wheel's summaries cannot be kept. Without a hash, the index may have replaced the wheel. */
static const char *record_path(const struct find_question *question, const struct candidate *candidate)
{
    struct arena *arena = question->arena;
    const char *directory = cache_directory(arena, "summaries");
    struct elf_identity command = {0};
    if (!directory || !candidate->published.hashes || !identify_file(arena, "/proc/self/exe", &command))
        return NULL;
    const char *identity =
        arena_printf(arena, "%s %s %s %s", command.build_id ? command.build_id : KIMGSHIM_VERSION,
                     candidate->published.version, candidate->published.hashes, question->downloader.python.platform);
    return arena_printf(arena, "%s/%s-%016" PRIx64 ".json", directory, question->wanted.name,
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
    const char *partial = arena_printf(arena, "%s.%d", path, getpid());
    if (!make_directories(parent_of(arena, path), S_IRWXU) || json_dump_file(record, partial, JSON_COMPACT) != 0 ||
        rename(partial, path) != 0)
        unlink(partial);
}

/* "==1.0" also matches 1.0+cu118, which an installer prefers. */
const char *candidate_pin(const struct find_question *question, const struct candidate *candidate)
{
    const char *version = candidate->published.version, *variant = arena_printf(question->arena, "%s+", version);
    bool has_variants = candidate > question->candidates && starts_with(candidate[-1].published.version, variant);
    return arena_printf(question->arena, "%s%s", has_variants ? "===" : "==", version);
}

struct trouble candidate_read(struct find_question *question, struct candidate *candidate)
{
    struct arena *arena = question->arena;
    struct downloader *downloader = &question->downloader;
    const char *name = question->wanted.name, *path = record_path(question, candidate);
    struct trouble trouble = downloader_fetch(
        downloader, &(struct download_request){
                        .title = arena_printf(arena, "%s %s", name, candidate->published.version),
                        .requirements = arena_printf(arena, "%s%s\n", name, candidate_pin(question, candidate))});
    if (!trouble.kind) {
        struct strings requirements = package_requirements(arena, packages_downloaded(arena, downloader->wheels));
        json_t *record = json_pack("{s:I, s:o, s:o}", "size", (json_int_t)downloader->meter.counted, "requirements",
                                   json_of_names(&requirements), "summaries", read_summaries(downloader));
        if (!take_record(question, record, candidate))
            trouble = (struct trouble){TROUBLE_INSTALLER, .message = "its wheel has values beyond kimgshim's limits"};
        else if (path && !candidate->error) /* an error may be this machine's, such as a full disk */
            save_record(arena, path, record);
        json_decref(record);
    }
    if (trouble.kind && trouble.kind < TROUBLE_UNREACHABLE) {
        candidate->error = trouble.message;
        candidate->verdicts = arena_alloc(arena, question->gpus.machine.device_count, sizeof *candidate->verdicts);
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
