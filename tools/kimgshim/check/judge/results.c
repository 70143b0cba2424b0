#include "kimgshim/check/judge/results.h"

#include <string.h>

struct record *results_add(struct results *results, const struct input *input)
{
    const char *path = arena_strdup(results->arena, input->path);
    struct record *records =
        path ? arena_grow(results->arena, results->records, results->record_count, sizeof *records) : NULL;
    if (!records)
        return NULL;
    results->records = records;
    records[results->record_count] = (struct record){
        .path = path,
        .member = input->member ? path + strlen(path) - strlen(input->member) : NULL,
        .root_length = results->root_length,
        .installed = input->installed,
        .named = input->named,
    };
    return &records[results->record_count++];
}

void results_add_error(struct results *results, const struct input *input, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *error = arena_vprintf(results->arena, format, args);
    va_end(args);
    struct record *record = results_add(results, input);
    if (record)
        record->error = error ? error : "out of memory";
}

void results_add_unread(struct results *results, const struct input *input, const char *why)
{
    struct record *record = results_add(results, input);
    if (record)
        record->unread = why;
}

void results_retract(struct results *results, const char *path)
{
    struct record *last = results->record_count ? &results->records[results->record_count - 1] : NULL;
    if (last && strcmp(last->path, path) == 0)
        last->retracted = true;
}

bool results_ignore_path(struct results *results, const char *path)
{
    bool ignored = options_ignore(results->options, path, results->ignore_from);
    results->files_ignored += ignored;
    return ignored;
}

void results_finish(struct results *results)
{
    size_t kept = 0;
    for (size_t i = 0; i < results->record_count; i++)
        if (!results->records[i].superseded && !results->records[i].retracted)
            results->records[kept++] = results->records[i];
    results->record_count = kept;
}

bool record_fails_on(const struct record *record, size_t gpu)
{
    return record->reasons && record->reasons[gpu] >= REASON_CODE;
}

bool record_fails(const struct results *results, const struct record *record)
{
    for (size_t gpu = 0; gpu < results->options->machine.device_count; gpu++)
        if (record_fails_on(record, gpu))
            return true;
    return false;
}

struct tally results_tally(const struct results *results)
{
    struct tally tally = {0};
    for (size_t i = 0; i < results->record_count; i++) {
        const struct record *record = &results->records[i];
        tally.with_code += record->gpu_results != NULL;
        tally.failing += record_fails(results, record);
        tally.unread += record->unread != NULL;
        tally.with_error += record->error != NULL;
    }
    return tally;
}
