/* kimgshim find: names the newest release of a package whose wheel has code for given GPUs.
 *
 * download/ lists the releases and fetches wheels. search.c chooses which to read, wheel.c reads each, and
 * text.c and json.c print the answer. */
#include "kimgshim/find/find.h"

#include "base/util.h"
#include "kimgshim/check/judge/advise.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/find/search.h"

enum {
    EXIT_NONE_FOUND = 1,
    MOST_UNREADABLE = 3, /* wheels in a row, after which the fault is unlikely to be theirs */
};

static enum release_state state_of(const struct find_question *question, const struct candidate *candidate)
{
    if (!candidate->verdicts)
        return RELEASE_UNREAD;
    if (candidate_covers(question, candidate))
        return RELEASE_COVERS;
    unsigned causes = 0;
    for (size_t gpu = 0; gpu < question->gpus.machine.device_count; gpu++)
        causes |= 1U << candidate->verdicts[gpu].cause;
    return state_of_failure(causes);
}

static struct candidate *next_candidate(const struct find_question *question)
{
    enum release_state *states = arena_alloc(question->arena, question->count, sizeof *states);
    bool *doubted = arena_alloc(question->arena, question->count + 1, sizeof *doubted);
    for (size_t i = 0; i < question->count; i++) {
        states[i] = state_of(question, &question->candidates[i]);
        doubted[i] = release_is_doubted(&question->gpus, &question->downloader.python, question->wanted.name,
                                        question->candidates[i].wheel.published.version);
    }
    size_t next = choose_with_doubts(question->arena, states, doubted, question->count, question->all);
    return next < question->count ? &question->candidates[next] : NULL;
}

static struct trouble read_candidate(struct find_question *question, struct candidate *candidate)
{
    struct trouble trouble = wheel_read(&question->downloader, &candidate->wheel);
    size_t gpus = question->gpus.machine.device_count;
    if (!trouble.kind) {
        candidate_judge(question, candidate);
    } else if (trouble.kind < TROUBLE_UNREACHABLE) {
        candidate->error = trouble.message;
        candidate->verdicts = arena_alloc(question->arena, gpus, sizeof *candidate->verdicts);
        for (size_t gpu = 0; gpu < gpus; gpu++)
            candidate->verdicts[gpu].status = STATUS_UNKNOWN;
    }
    return trouble;
}

static struct trouble list_candidates(struct find_question *question)
{
    struct release_list releases;
    struct trouble trouble = downloader_list(&question->downloader, &question->wanted, &releases);
    question->count = trouble.kind ? 0 : releases.count;
    question->candidates = arena_alloc(question->arena, question->count + 1, sizeof *question->candidates);
    for (size_t i = 0; i < question->count; i++) {
        struct wheel *wheel = &question->candidates[i].wheel;
        *wheel = wheel_of_release(question->arena, question->wanted.name, &releases, i);
        if (!question->refresh)
            wheel_recall(&question->downloader, wheel);
        if (wheel->read)
            candidate_judge(question, &question->candidates[i]);
    }
    return trouble;
}

/* Returns why the search ended early, or NULL. */
static const char *search(struct find_question *question)
{
    const char *error = downloader_use_settings(&question->downloader, &question->index_files);
    if (error)
        return error;
    struct trouble trouble = list_candidates(question);
    if (trouble.kind)
        return trouble.message;
    if (next_candidate(question))
        print_error_line("%s has %zu release%s for this Python; the download limit is %s", question->wanted.name,
                         question->count, question->count == 1 ? "" : "s", size_text(question->arena, question->limit));
    size_t unreadable = 0;
    for (struct candidate *candidate; (candidate = next_candidate(question));) {
        trouble = read_candidate(question, candidate);
        unreadable = trouble.kind >= TROUBLE_CONFLICT ? unreadable + 1 : 0;
        if (trouble.kind >= TROUBLE_UNREACHABLE || unreadable == MOST_UNREADABLE)
            return trouble.message;
        print_error_line("%s %s: %s", question->wanted.name, candidate->wheel.published.version,
                         trouble.kind ? trouble.message : candidate_summary(question, candidate));
        size_t place = (size_t)(candidate - question->candidates);
        if (trouble.kind == TROUBLE_EXCLUDED)
            memmove(candidate, candidate + 1, (--question->count - place) * sizeof *candidate);
    }
    return question->count ? NULL : "every release is yanked, or excluded by your constraints";
}

static int answer(struct find_question *question)
{
    const char *hopeless = why_driver_cannot_serve(question->arena, &question->gpus),
               *error = hopeless ? hopeless : search(question);
    const struct candidate *found = NULL;
    bool any_unknown = false;
    for (size_t i = 0; i < question->count && !found && !error; i++) {
        found = candidate_covers(question, &question->candidates[i]) ? &question->candidates[i] : NULL;
        any_unknown |= question->candidates[i].error != NULL;
    }
    if (question->json)
        find_print_json(question, found, error);
    else if (!error)
        find_print_text(question, found);
    if (error)
        print_error_line("%s", error);
    return error != hopeless ? EXIT_ERROR : found ? 0 : any_unknown ? EXIT_ERROR : EXIT_NONE_FOUND;
}

int find_main(int argc, char **argv)
{
    struct arena arena = {0};
    struct find_question question = {.arena = &arena};
    find_options_read(argc, argv, &question);
    int status = EXIT_ERROR;
    if (downloader_open(&arena, question.python, &question.downloader)) {
        question.downloader.meter.limit = question.limit;
        question.downloader.python.home.target = question.target;
        status = answer(&question);
    }
    downloader_close(&question.downloader);
    arena_free(&arena);
    return status;
}
