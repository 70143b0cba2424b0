/* kimgshim check: decides whether files will load on given GPUs.
 *
 * downloads.c fetches wheels. input/ reads the files into a tree, with a summary from scan/ for each. judge/ gives the
 * verdicts on that tree, and output/ prints them. */
#include "host/process.h"
#include "kimgshim/check/downloads.h"
#include "kimgshim/check/judge/packages.h"
#include "kimgshim/check/output/output.h"
#include "kimgshim/common/cli.h"

enum {
    EXIT_CANNOT_LOAD = 1
};

static int print_results(const struct results *results, bool as_json)
{
    for (size_t i = 0; i < results->record_count; i++)
        if (results->records[i].error)
            print_error_line("%s: %s", results->records[i].path, results->records[i].error);
    (as_json ? print_json : print_text)(results);
    return results_tally(results).with_error ? EXIT_ERROR : check_passes(results) ? 0 : EXIT_CANNOT_LOAD;
}

static int check(struct arena *arena, struct check_options *options)
{
    struct inputs inputs = {0};
    struct downloader downloader = {0};
    struct results results = {arena, &options->inputs, &options->hardware, options->strict, .by_file = options->files};
    options->hardware.machine.command = command_off_path(arena);
    bool downloads = options->requirements.count || options->requirement_files.count;
    int status = EXIT_ERROR;
    if (!downloads || (downloader_open(arena, options->python, &downloader) &&
                       download_requirements(&downloader, options, &inputs))) {
        inputs_read(arena, &options->inputs, &inputs);
        results_list(&results, &inputs);
        results_judge(&results);
        if (downloads)
            describe_downloads(&downloader, &results);
        status = print_results(&results, options->json);
    }
    downloader_close(&downloader);
    return status;
}

int check_main(int argc, char **argv)
{
    struct arena arena = {0};
    struct check_options options;
    options_read(&arena, argc, argv, &options);
    int status = check(&arena, &options);
    arena_free(&arena);
    return status;
}
