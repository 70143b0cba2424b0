#include "kimgshim/check/results.h"

#include "base/text.h"

#include <string.h>

struct record *survey_add(struct survey *survey, const struct input *input)
{
    const char *path = arena_strdup(survey->arena, input->path);
    struct record *records =
        path ? arena_grow(survey->arena, survey->records, survey->record_count, sizeof *records) : NULL;
    if (!records)
        return NULL;
    survey->records = records;
    records[survey->record_count] = (struct record){
        .path = path,
        .member = input->member ? path + strlen(path) - strlen(input->member) : NULL,
        .root_length = survey->root_length,
        .installed = input->installed,
    };
    return &records[survey->record_count++];
}

void survey_trouble(struct survey *survey, const struct input *input, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *trouble = arena_vprintf(survey->arena, format, args);
    va_end(args);
    struct record *record = survey_add(survey, input);
    if (record)
        record->trouble = trouble ? trouble : "out of memory";
}

void survey_retract(struct survey *survey, const char *path)
{
    struct record *last = survey->record_count ? &survey->records[survey->record_count - 1] : NULL;
    if (last && strcmp(last->path, path) == 0)
        last->retracted = true;
}

bool survey_ignores(struct survey *survey, const char *path)
{
    bool ignored = request_ignores(survey->request, path, survey->ignore_from);
    survey->files_ignored += ignored;
    return ignored;
}

/* Where such libraries are all that was asked about, as in their own wheel, they are not optional. */
static void excuse_optional(struct survey *survey)
{
    bool have_company = false;
    for (size_t i = 0; i < survey->record_count; i++)
        have_company |= survey->records[i].answers && !survey->records[i].optional;
    for (size_t i = 0; i < survey->record_count; i++) {
        const struct record *record = &survey->records[i];
        bool excused = record->answers && record->optional && (record->installed || have_company);
        for (size_t gpu = 0; excused && gpu < survey->request->machine.device_count; gpu++)
            record->answers[gpu].fails = false;
    }
}

void survey_settle(struct survey *survey)
{
    size_t kept = 0;
    for (size_t i = 0; i < survey->record_count; i++)
        if (!survey->records[i].superseded && !survey->records[i].retracted)
            survey->records[kept++] = survey->records[i];
    survey->record_count = kept;
    excuse_optional(survey);
}

bool record_fails(const struct survey *survey, const struct record *record)
{
    for (size_t gpu = 0; record->answers && gpu < survey->request->machine.device_count; gpu++)
        if (record->answers[gpu].fails)
            return true;
    return false;
}

static bool loads_everywhere(const struct survey *survey, const struct record *record)
{
    for (size_t gpu = 0; gpu < survey->request->machine.device_count; gpu++)
        if (record->answers[gpu].state == LIBRARY_MISSING)
            return false;
    return !record->trouble && !record_fails(survey, record);
}

struct tally survey_tally(const struct survey *survey)
{
    struct tally tally = {0};
    for (size_t i = 0; i < survey->record_count; i++) {
        const struct record *record = &survey->records[i];
        tally.with_code += record->answers != NULL;
        tally.failing += record_fails(survey, record);
        tally.loading += record->answers && loads_everywhere(survey, record);
        tally.troubled += record->trouble != NULL;
    }
    return tally;
}
