/* kimgshim report: merges saved findings into one bug report. */
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/inode_set.h"
#include "kimgshim/common/read_report.h"
#include "kimgshim/report/render.h"
#include "output/schema.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

static const char help[] = "Example:\n"
                           "  kimgshim run --report reports -- python train.py\n"
                           "  kimgshim report reports > issue.md\n"
                           "\n"
                           "Turns the findings that the shim saved into one Markdown text, ready to paste\n"
                           "into an issue. Equal findings from many processes are shown once. Needs neither\n"
                           "the GPU nor the program's files.\n"
                           "\n"
                           "Usage: kimgshim report [--json] [--show-names] FILE|DIR...\n"
                           "\n"
                           "A folder is searched for reports, with the folders inside it. '-' is standard\n"
                           "input. Of the command, only the program, its script or module, option names and\n"
                           "plain numbers are shown. The shim saves no other argument, and no part of a URL\n"
                           "that may be secret.\n"
                           "\n"
                           "Options:\n"
                           "  --json        write one merged report in the saved format, not Markdown\n"
                           "  --show-names  keep home folders, user names and host names, and list each\n"
                           "                finding's hosts\n"
                           "  -h, --help    print this help\n"
                           "\n"
                           "Exit status:\n"
                           "  0  every report was read\n"
                           "  2  bad usage, no reports, or a file that could not be read; the others are\n"
                           "     still merged\n";

struct report_files {
    struct job_summary *summary;
    struct inode_set visited;
    struct arena arena;
    struct text bytes;
    size_t found; /* the reports that were found, including unreadable and repeated ones */
    bool had_error;
};

static void skip_input(struct report_files *inputs, const char *path, const char *error)
{
    print_error_line("%s: %s", strcmp(path, "-") == 0 ? "standard input" : path, error);
    inputs->summary->unread_count++;
    inputs->had_error = true;
    inputs->found++;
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

/* Unless `expected`, a file that does not mention our format is taken for unrelated JSON, and skipped. */
static void add_file(struct report_files *inputs, const char *path, bool expected)
{
    struct text *bytes = &inputs->bytes;
    text_truncate(bytes, 0);
    const char *error = report_load(path, bytes);
    if (!expected && !mentions_format(bytes))
        return;
    if (!error)
        error = summary_add(inputs->summary, text_str(bytes), bytes->length);
    if (error)
        skip_input(inputs, path, error);
    else
        inputs->found++;
}

static int is_shown(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Links to directories are not followed. */
static void add_entry(struct report_files *inputs, const char *path, struct strings *directories)
{
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        xstrings_add(&inputs->arena, directories, path, NULL);
        return;
    }
    if (!ends_with(path, ".json"))
        return;
    bool expected = starts_with(file_name_of(path), "kimgshim-");
    const char *error = stat(path, &status) != 0 ? strerror(errno) : S_ISREG(status.st_mode) ? NULL : "not a file";
    if (error && expected)
        skip_input(inputs, path, error);
    else if (!error && inode_set_add(&inputs->arena, &inputs->visited, &status))
        add_file(inputs, path, expected);
    else if (!error)
        inputs->found++;
}

static void add_directory(struct report_files *inputs, const char *directory, struct strings *directories)
{
    struct dirent **entries;
    int count = scandir(directory, &entries, is_shown, alphasort);
    if (count < 0) {
        skip_input(inputs, directory, strerror(errno));
        return;
    }
    const char *slash = ends_with(directory, "/") ? "" : "/";
    for (int i = 0; i < count; i++) {
        add_entry(inputs, arena_printf(&inputs->arena, "%s%s%s", directory, slash, entries[i]->d_name), directories);
        free(entries[i]);
    }
    free(entries);
}

static void add_tree(struct report_files *inputs, const char *top)
{
    size_t found_before = inputs->found;
    struct strings directories = {0};
    xstrings_add(&inputs->arena, &directories, top, NULL);
    for (size_t i = 0; i < directories.count; i++)
        add_directory(inputs, directories.items[i], &directories);
    if (inputs->found == found_before) {
        print_error_line(
            "%s: no reports here; the shim saves one only when KIMGSHIM_REPORT is set and it has a finding", top);
        inputs->had_error = true;
    }
}

/* Adds each report once, and prints an error for whatever cannot be read. False if there was any error. */
static bool summary_add_paths(struct job_summary *summary, char *const *paths, size_t count)
{
    struct report_files inputs = {.summary = summary};
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        bool exists = strcmp(paths[i], "-") != 0 && stat(paths[i], &status) == 0;
        if (exists && S_ISDIR(status.st_mode))
            add_tree(&inputs, paths[i]);
        else if (!exists || inode_set_add(&inputs.arena, &inputs.visited, &status))
            add_file(&inputs, paths[i], true);
    }
    inode_set_clear(&inputs.visited);
    arena_free(&inputs.arena);
    text_free(&inputs.bytes);
    return !inputs.had_error;
}

int report_main(int argc, char **argv)
{
    static const struct option known[] = {
        {"json", no_argument, NULL, 'j'},
        {"show-names", no_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    bool json = false, show_names = false;
    for (int option; (option = next_option(argc, argv, ":h", known, help)) != -1;) {
        json |= option == 'j';
        show_names |= option == 's';
    }
    if (optind == argc)
        fail_usage("no file or folder given, as in 'kimgshim report reports/'");

    struct job_summary summary = {0};
    bool all_read = summary_add_paths(&summary, argv + optind, (size_t)(argc - optind));
    if (summary.merged_before)
        print_error_line(
            "a report that was merged before counts as one process; give the shim's own files for all ranks");
    summary_finish(&summary, !show_names);
    struct text out = {0};
    if (summary.process_count)
        (json ? merged_write : markdown_write)(&out, &summary);
    fputs(text_to_arena(&summary.arena, &out), stdout);
    summary_free(&summary);
    return all_read ? 0 : EXIT_ERROR;
}
