/* kimgshim check: decides whether files will load on given GPUs.
 *
 * downloads.c fetches wheels. input/ reads the files into a tree, with a summary from scan/ for each. judge/ gives the
 * verdicts on that tree, and output/ prints them. */
#include "kimgshim/check/downloads.h"
#include "kimgshim/check/judge/baseline.h"
#include "kimgshim/check/output/output.h"
#include "kimgshim/common/cli.h"

enum {
    EXIT_CANNOT_LOAD = 1
};

/* Returns false if nothing could be judged. */
static bool judge_inputs(struct arena *arena, struct check_options *options, struct results *results)
{
    struct inputs inputs = {0};
    struct downloader downloader = {0};
    *results =
        (struct results){arena, &options->inputs, &options->hardware, options->strict, .by_file = options->files};
    bool downloads = options->requirements.count || options->requirement_files.count;
    bool ready = !downloads || (downloader_open(arena, options->python, &downloader) &&
                                download_requirements(&downloader, options, &inputs));
    if (ready) {
        inputs_read(arena, &options->inputs, &inputs);
        results_list(results, &inputs);
        if (downloads)
            describe_downloads(&downloader, results);
        results_judge(results);
    }
    downloader_close(&downloader);
    for (size_t i = 0; i < results->record_count; i++)
        if (results->records[i].error)
            print_error_line("%s: %s", results->records[i].path, results->records[i].error);
    return ready;
}

/* A comparison of nothing must not pass. */
static bool compare(struct results *results, struct results *baseline, const char *name)
{
    baseline_compare(results, baseline);
    bool compared = false;
    for (size_t i = 0; i < baseline->package_count; i++)
        compared |= baseline->packages[i].compared;
    if (!compared)
        print_error_line("the baseline %s has no package or file with device code that the new build has too", name);
    return compared;
}

static int check(struct arena *arena, struct check_options *options)
{
    struct results results, baseline = {0};
    struct check_options old;
    if (options->baseline) {
        options_for_baseline(arena, options, &old);
        if (!judge_inputs(arena, &old, &baseline) || results_tally(&baseline).with_error)
            return EXIT_ERROR;
    }
    if (!judge_inputs(arena, options, &results))
        return EXIT_ERROR;
    bool trouble = results_tally(&results).with_error;
    /* The user has probably forgotten to activate an environment, and must not be told that all is well. */
    if (options->uses_system_python && !results.record_count)
        fail_without_environment(options->inputs.arguments.items[0]);
    if (options->uses_system_python)
        print_error_line("note: no environment is active, so this is about %s", options->inputs.arguments.items[0]);
    if (options->baseline && (trouble || !compare(&results, &baseline, options->baseline)))
        return EXIT_ERROR;
    (options->json ? print_json : print_text)(&results);
    bool only_describes = options->hardware.every_gpu && !options->baseline;
    return trouble ? EXIT_ERROR : only_describes || check_passes(&results) ? 0 : EXIT_CANNOT_LOAD;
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
