#include "kimgshim/check/reasons.h"

#include "advice/explain.h"
#include "kimgshim/check/owners.h"

#include <stdlib.h>

/* Each search lists the folders around its file, so one for every file would take time by the square of their number.
 * PyTorch's largest environment has 36 files with device code. */
enum {
    SEARCH_LIMIT = 64
};

static void identify(struct arena *arena, struct record *record)
{
    char *real_path = realpath(record->path, NULL);
    record->identified = true;
    if (real_path && (record->library.path = arena_strdup(arena, real_path)))
        library_identify(arena, &record->library);
    free(real_path);
}

/* Counts in *wanted the files on disk that fail, or those that do not, and identifies them up to the limit. */
static void identify_some(struct survey *survey, bool failing, size_t *wanted)
{
    for (size_t i = 0; i < survey->record_count; i++) {
        struct record *record = &survey->records[i];
        if (record->answers && !record->member && record_fails(survey, record) == failing && ++*wanted <= SEARCH_LIMIT)
            identify(survey->arena, record);
    }
}

static void explain(struct survey *survey, const struct record *record, size_t gpu)
{
    const struct request *request = survey->request;
    struct answer *answer = &record->answers[gpu];
    struct finding finding = {
        .library = record->library,
        .module = answer->example,
        .module_is_typical = answer->state == LIBRARY_MISSING,
        .device = request->machine.devices[gpu],
        .target = request->targets[gpu],
    };
    finding.library.state = answer->state;
    /* A package file with a stale object is one for its builder to mend, and that is who checks it before it ships. */
    finding.library.built_locally |= record->member && !record->installed && answer->state == LIBRARY_PARTIAL;
    finding_explain(survey->arena, &request->machine, &finding);
    answer->why = finding.why;
    answer->fix = finding.fix;
}

void reasons_add(struct survey *survey)
{
    size_t wanted = 0;
    for (size_t i = 0; i < survey->record_count; i++)
        survey->records[i].library.path = survey->records[i].path;
    identify_some(survey, true, &wanted);
    if (survey->request->json)
        identify_some(survey, false, &wanted);
    if (wanted > SEARCH_LIMIT)
        owners_from_listings(survey);

    for (size_t i = 0; i < survey->record_count; i++)
        for (size_t gpu = 0; survey->records[i].answers && gpu < survey->request->machine.device_count; gpu++)
            if (survey->records[i].answers[gpu].fails)
                explain(survey, &survey->records[i], gpu);
}
