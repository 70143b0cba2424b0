/* kimgshim check: decides whether files will load on given GPUs.
 *
 * downloads.c fetches wheels. input/ finds the files, on disk and in archives. scan.c gathers each file's device code,
 * and judge.c adds its verdicts to the results. owners.c finds each file's package, and packages.c judges the packages.
 * output/ prints the verdicts, with advice from advise.c. */
#include "kimgshim/check/check.h"

#include "host/process.h"
#include "kimgshim/check/downloads.h"
#include "kimgshim/check/input/process.h"
#include "kimgshim/check/input/walk.h"
#include "kimgshim/check/judge/owners.h"
#include "kimgshim/check/judge/packages.h"
#include "kimgshim/check/output/output.h"
#include "kimgshim/common/cli.h"

#include <locale.h>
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

/* Our own limits bound each image, but not the memory that a compressed stream's header can ask for. A sanitizer build
 * is not capped, because it needs far more. Returns the limit as it was. */
static struct rlimit cap_memory(void)
{
    struct rlimit before = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_DATA, &before);
#ifndef SANITIZED
    const rlim_t cap = (rlim_t)3 << 30;
    if (before.rlim_cur > cap)
        setrlimit(RLIMIT_DATA, &(struct rlimit){cap, before.rlim_max});
#endif
    return before;
}

/* libarchive returns no name for a member whose UTF-8 name cannot be represented in the locale. */
static void use_utf8_names(void)
{
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "en_US.UTF-8");
}

void results_conclude(struct results *results)
{
    results_finish(results);
    owners_assign(results);
    packages_judge(results);
}

void results_gather(struct results *results)
{
    use_utf8_names();
    struct rlimit uncapped = cap_memory();
    progress_start(&results->progress);
    walk_paths(results);
    if (results->options->pid)
        check_process(results);
    progress_clear(&results->progress);
    setrlimit(RLIMIT_DATA, &uncapped);
    results_conclude(results);
}

static int print_results(const struct results *results)
{
    for (size_t i = 0; i < results->record_count; i++)
        if (results->records[i].error)
            print_error_line("%s: %s", results->records[i].path, results->records[i].error);
    if (results->arena->exhausted || !(results->options->json ? print_json(results) : print_text(results))) {
        print_error_line("out of memory");
        return EXIT_ERROR;
    }
    return results_tally(results).with_error ? EXIT_ERROR : check_passes(results) ? 0 : EXIT_CANNOT_LOAD;
}

static int check(struct arena *arena, struct check_options *options)
{
    struct results results = {.arena = arena, .options = options};
    options->machine.command = command_off_path(arena);
    if (!options->requirements.count && !options->requirement_files.count) {
        results_gather(&results);
        return print_results(&results);
    }
    struct downloader downloader;
    bool downloaded =
        downloader_open(arena, options->python, &downloader) && download_requirements(&downloader, &results);
    if (downloaded) {
        strings_add(arena, &options->paths, downloader.wheels);
        if (downloader.settings)
            options->machine.index_files = options->requirement_files;
        results_gather(&results);
        describe_downloads(&downloader, &results);
    }
    int status = downloaded ? print_results(&results) : EXIT_ERROR;
    downloader_close(&downloader);
    return status;
}

int check_main(int argc, char **argv)
{
    struct arena arena = {0};
    struct check_options options;
    enum options_outcome outcome = options_read(&arena, argc, argv, &options);
    int status = outcome == OPTIONS_READY ? check(&arena, &options) : outcome == OPTIONS_HELP_PRINTED ? 0 : EXIT_ERROR;
    arena_free(&arena);
    return status;
}
