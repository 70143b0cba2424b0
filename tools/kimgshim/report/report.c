/* kimgshim report: saved findings as one bug report. */
#include "base/demangle.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/inode_set.h"
#include "kimgshim/common/read_report.h"
#include "kimgshim/report/merge.h"
#include "kimgshim/report/render.h"
#include "output/schema.h"

#include <dirent.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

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

struct inputs {
    struct summary *summary;
    struct inode_set visited;
    struct arena arena;
    struct text bytes;
    size_t met; /* reports, read or not, repeated or not */
    bool troubled;
};

static void give_up_on(struct inputs *inputs, const char *path, const char *problem)
{
    complain("%s: %s", strcmp(path, "-") == 0 ? "standard input" : path, problem);
    inputs->summary->unread_count++;
    inputs->troubled = true;
    inputs->met++;
}

static bool mentions_format(const struct text *bytes)
{
    static const char name[] = "\"" REPORT_FORMAT "\"";
    /* In UTF-16 of either byte order, a zero stands between any two of these letters. */
    char wide[2 * sizeof name] = {0};
    for (size_t i = 0; name[i]; i++)
        wide[2 * i] = name[i];
    return memmem(text_str(bytes), bytes->length, name, strlen(name)) ||
           memmem(text_str(bytes), bytes->length, wide, 2 * strlen(name) - 1);
}

/* Unless `expected`, the file is somebody else's JSON as long as it does not mention our format. */
static void add_file(struct inputs *inputs, const char *path, bool expected)
{
    struct text *bytes = &inputs->bytes;
    text_truncate(bytes, 0);
    const char *problem = report_load(path, bytes);
    if (!expected && !mentions_format(bytes))
        return;
    if (!problem)
        problem = summary_add(inputs->summary, text_str(bytes), bytes->length);
    if (problem)
        give_up_on(inputs, path, problem);
    else
        inputs->met++;
}

static int is_shown(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Links to folders are not followed. */
static void add_entry(struct inputs *inputs, const char *path, struct strings *folders)
{
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        strings_add(&inputs->arena, folders, path);
        return;
    }
    if (!ends_with(path, ".json"))
        return;
    bool expected = starts_with(file_name_of(path), "kimgshim-");
    const char *problem = stat(path, &status) != 0 ? strerror(errno) : S_ISREG(status.st_mode) ? NULL : "not a file";
    if (problem && expected)
        give_up_on(inputs, path, problem);
    else if (!problem && inode_set_add(&inputs->arena, &inputs->visited, &status))
        add_file(inputs, path, expected);
    else if (!problem)
        inputs->met++;
}

static void add_folder(struct inputs *inputs, const char *folder, struct strings *folders)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_shown, alphasort);
    if (count < 0) {
        give_up_on(inputs, folder, strerror(errno));
        return;
    }
    const char *slash = ends_with(folder, "/") ? "" : "/";
    for (int i = 0; i < count; i++) {
        const char *path = arena_printf(&inputs->arena, "%s%s%s", folder, slash, entries[i]->d_name);
        if (path)
            add_entry(inputs, path, folders);
        free(entries[i]);
    }
    free(entries);
}

static void add_tree(struct inputs *inputs, const char *top)
{
    size_t met_before = inputs->met;
    struct strings folders = {0};
    strings_add(&inputs->arena, &folders, top);
    for (size_t i = 0; i < folders.count; i++)
        add_folder(inputs, folders.items[i], &folders);
    if (inputs->met == met_before) {
        complain("%s: no reports here; the shim saves one only when KIMGSHIM_REPORT is set and it has a finding", top);
        inputs->troubled = true;
    }
}

/* Adds each report once, and prints an error for whatever cannot be read. False if there was any error. */
static bool summary_add_paths(struct summary *summary, char *const *paths, size_t count)
{
    struct inputs inputs = {.summary = summary};
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        bool exists = strcmp(paths[i], "-") != 0 && stat(paths[i], &status) == 0;
        if (exists && S_ISDIR(status.st_mode))
            add_tree(&inputs, paths[i]);
        else if (!exists || inode_set_add(&inputs.arena, &inputs.visited, &status))
            add_file(&inputs, paths[i], true);
    }
    summary->arena.exhausted |= inputs.arena.exhausted;
    inode_set_clear(&inputs.visited);
    arena_free(&inputs.arena);
    text_free(&inputs.bytes);
    return !inputs.troubled;
}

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
