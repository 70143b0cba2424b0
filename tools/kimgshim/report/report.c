/* kimgshim report: saved findings as one bug report. */
#include "base/demangle.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/report/inputs.h"
#include "kimgshim/report/markdown.h"
#include "kimgshim/report/merged.h"

#include <getopt.h>
#include <stdio.h>

static const char help[] =
    "Example:\n"
    "  kimgshim run --report reports -- python train.py\n"
    "  kimgshim report reports > issue.md\n"
    "\n"
    "Turns the findings that the shim saved into one Markdown text, ready to paste into an issue.\n"
    "Equal findings from many processes are shown once. Needs neither the GPU nor the program's files.\n"
    "\n"
    "Usage: kimgshim report [--json] [--show-names] FILE|DIR...\n"
    "\n"
    "A folder is searched for reports, with the folders inside it. '-' is standard input.\n"
    "\n"
    "Options:\n"
    "  --json        write one merged report in the saved format, not Markdown\n"
    "  --show-names  keep home folders, user names and host names, and list each finding's hosts\n"
    "  -h, --help    print this help\n"
    "\n"
    "Exit status:\n"
    "  0  every report was read\n"
    "  2  bad usage, no reports, or a file that could not be read; the others are still merged\n";

struct options {
    bool json, show_names;
};

static bool print_summary(struct summary *summary, struct options options)
{
    struct text out = {0};
    if (!summary_finish(summary, !options.show_names))
        out.failed = true;
    else if (summary->process_count)
        (options.json ? merged_write : markdown_write)(&out, summary);
    bool whole = !out.failed;
    if (whole)
        fputs(text_str(&out), stdout);
    else
        complain("out of memory");
    text_free(&out);
    return whole;
}

static int report(char *const *paths, size_t count, struct options options)
{
    struct summary summary = {0};
    demangler_load();
    bool all_read = summary_add_paths(&summary, paths, count);
    if (summary.merged_before)
        complain("a report that was merged before counts as one process; give the shim's own files for all ranks");
    bool printed = print_summary(&summary, options);
    summary_free(&summary);
    return all_read && printed ? 0 : EXIT_TROUBLE;
}

int report_main(int argc, char **argv)
{
    static const struct option known[] = {
        {"json", no_argument, NULL, 'j'},
        {"show-names", no_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct options options = {0};
    for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        switch (option) {
        case 'j':
            options.json = true;
            break;
        case 's':
            options.show_names = true;
            break;
        case 'h':
            fputs(help, stdout);
            return 0;
        default:
            complain_of_option("report", option, argv);
            return EXIT_TROUBLE;
        }
    }
    if (optind == argc) {
        complain_of_usage("report", "no file or folder given, as in 'kimgshim report reports/'");
        return EXIT_TROUBLE;
    }
    return report(argv + optind, (size_t)(argc - optind), options);
}
