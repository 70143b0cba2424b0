/* Prints the answer of `kimgshim find` as JSON. */
#include "output/json.h"
#include "base/version.h"
#include "kimgshim/check/output/output.h"
#include "kimgshim/find/find.h"

static json_t *json_of_candidate(const struct find_question *question, const struct candidate *candidate)
{
    json_t *verdicts = json_object();
    for (size_t gpu = 0; gpu < question->gpus.machine.device_count; gpu++) {
        const struct wheel_verdict *verdict = &candidate->verdicts[gpu];
        json_object_set_new(
            verdicts, question->gpus.gpu_keys[gpu],
            json_pack("{s:s, s:s?, s:b, s:o, s:o, s:o}", "status", status_name(verdict->status), "cause",
                      cause_name(verdict->cause), "has_code", verdict->has_code, "ptx", json_of_names(&verdict->ptx),
                      "limited", json_of_names(&verdict->limited), "oldest_driver",
                      verdict->oldest_driver ? json_sprintf("%u.%u", DOTTED(verdict->oldest_driver)) : json_null()));
    }
    return json_pack("{s:s, s:o, s:I, s:b, s:o}", "release", candidate->wheel.published.version, "verdicts", verdicts,
                     "size", (json_int_t)candidate->wheel.size, "remembered", candidate->wheel.remembered, "error",
                     json_of_name(candidate->error));
}

void find_print_json(const struct find_question *question, const struct candidate *answer, const char *error)
{
    json_t *examined = json_array();
    for (size_t i = 0; i < question->count; i++)
        if (question->candidates[i].verdicts)
            examined = json_with_item(examined, json_of_candidate(question, &question->candidates[i]));
    struct strings assumed = assumed_releases(question, answer), warnings = warnings_of(question, answer);
    /* clang-format off */
    json_t *root = json_pack("{s:s, s:i, s:s, s:s?, s:o, s:o, s:o, s:o, s:o}",
                             "format", "kimgshim-find",
                             "version", 1,
                             "package", question->wanted.name,
                             "release", answer ? answer->wheel.published.version : NULL,
                             "install", json_of_name(answer ? install_command(question, answer) : NULL),
                             "examined", examined,
                             "not_read", json_of_names(&assumed),
                             "warnings", json_of_names(&warnings),
                             "error", json_of_name(error));
    /* clang-format on */
    print_json_value(root);
}
