/* kimgshim check: will these files load on those GPUs?
 *
 * walk -> file -> code -> judge fills the survey, going through bundle for each archive; reasons adds
 * owners and advice; text or json shows it. */
#include "kimgshim/check/check.h"

#include "base/demangle.h"
#include "kimgshim/check/input/input.h"
#include "kimgshim/check/owners.h"
#include "kimgshim/common/cli.h"

#include <locale.h>
#include <stdio.h>
#include <sys/resource.h>

#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED
#endif

enum {
    EXIT_CANNOT_LOAD = 1
};

/* Our own limits bound each image, but not what a decompressor's header may ask for. Sanitizers need far more. */
static void cap_memory(void)
{
#ifndef SANITIZED
    const rlim_t cap = (rlim_t)3 << 30;
    struct rlimit limit;
    if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur > cap) {
        limit.rlim_cur = cap;
        setrlimit(RLIMIT_DATA, &limit);
    }
#endif
}

/* libarchive gives no name at all for a member whose UTF-8 name the locale cannot spell. */
static void use_utf8_names(void)
{
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "en_US.UTF-8");
}

static int check(struct arena *arena, const struct request *request)
{
    struct survey survey = {.arena = arena, .request = request};
    use_utf8_names();
    cap_memory();
    progress_start(&survey.progress);
    walk_paths(&survey);
    progress_clear(&survey.progress);
    survey_settle(&survey);
    if (request->kernels || survey_tally(&survey).failing) {
        demangler_load();
        name_trial_run(&survey);
    }
    reasons_add(&survey);

    for (size_t i = 0; i < survey.record_count; i++)
        if (survey.records[i].trouble)
            complain("%s: %s", survey.records[i].path, survey.records[i].trouble);
    if (arena->exhausted || !(request->json ? output_json(&survey) : output_text(&survey))) {
        complain("out of memory");
        return EXIT_TROUBLE;
    }
    struct tally tally = survey_tally(&survey);
    return tally.troubled ? EXIT_TROUBLE : tally.failing ? EXIT_CANNOT_LOAD : 0;
}

int check_main(int argc, char **argv)
{
    struct arena arena = {0};
    struct request request;
    enum request_outcome outcome = request_read(&arena, argc, argv, &request);
    int status = outcome == REQUEST_READY ? check(&arena, &request) : outcome == REQUEST_ANSWERED ? 0 : EXIT_TROUBLE;
    arena_free(&arena);
    return status;
}
