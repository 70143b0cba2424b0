#include "kimgshim/check/downloads.h"

#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/download/packages.h"

#include <ctype.h>
#include <sys/stat.h>

#define UNREAD_NEWER "an install would build a newer release from source; the wheel that was read is older"

static void pass_over(const struct downloader *downloader, const struct requirement_lines *lines, const char *line,
                      struct inputs *inputs)
{
    const char *shown = strings_contain(&lines->literal, line) ? line : downloader_shown(downloader, line);
    /* The line's options are left out, since one such as --config-settings may hold a secret. */
    const char *options = strstr(shown, " --");
    options = options ? options : strstr(shown, " -C");
    if (options)
        shown = arena_printf(downloader->arena, "%.*s", (int)(options - shown), shown);
    inputs_add(downloader->arena, inputs, NULL, shown,
               &(struct contents){.unread = "built from source, so its code depends on the build"});
}

static bool mentions(const char *message, const char *name)
{
    for (const char *at = message; (at = strstr(at, name)); at++)
        if (at > message && at[-1] == ' ' && !isalnum((unsigned char)at[strlen(name)]))
            return true;
    return false;
}

/* Looks among the requirements that the installer's message names for one without a wheel. If there is one, returns its
 * place and replaces the trouble with its own. Otherwise returns the number of requirements. */
static size_t blame_requirement(struct downloader *downloader, const struct strings *lines, struct trouble *trouble)
{
    const char *message = normalised_name(downloader->arena, trouble->message);
    for (size_t i = 0; i < lines->count && (trouble->kind == TROUBLE_CONFLICT || trouble->kind == TROUBLE_INSTALLER);
         i++) {
        struct requirement wanted;
        if (!requirement_parse(downloader->arena, lines->items[i], &wanted) ||
            !marker_holds(wanted.marker, downloader->python.markers, ""))
            continue;
        const char *shown = downloader_shown(downloader, lines->items[i]);
        if (!mentions(message, wanted.name) && !strstr(shown, "${")) /* a variable may stand for the name */
            continue;
        struct trouble own = downloader_list(downloader, &wanted, &(struct release_list){0});
        if (own.kind) {
            *trouble = own;
            return i;
        }
    }
    return lines->count;
}

/* A line of a file that has only a source archive is passed over, so that the rest can be judged. */
static struct trouble fetch(struct downloader *downloader, struct requirement_lines *lines,
                            const struct check_options *options, struct inputs *inputs)
{
    struct arena *arena = downloader->arena;
    struct strings *wanted = &lines->requirements;
    struct download_request request = {
        .constraints = lines->constraints,
        .with_dependencies = !options->no_dependencies,
    };
    while (wanted->count) {
        request.requirements = *wanted;
        struct trouble trouble = downloader_fetch(downloader, &request);
        size_t blamed = trouble.kind ? blame_requirement(downloader, wanted, &trouble) : wanted->count;
        bool lacks_wheel = trouble.kind == TROUBLE_ONLY_SOURCE ||
                           (trouble.kind == TROUBLE_CONFLICT && (strstr(trouble.message, "No matching distribution") ||
                                                                 strstr(trouble.message, "no usable wheels")));
        if (blamed == wanted->count && lacks_wheel && request.with_dependencies)
            trouble.message =
                arena_printf(arena, "%s; only wheels are read, and --no-deps leaves dependencies out", trouble.message);
        if (blamed == wanted->count || blamed < options->requirements.count || !trouble.has_source)
            return trouble;
        pass_over(downloader, lines, wanted->items[blamed], inputs);
        strings_add(arena, &lines->from_source, wanted->items[blamed]);
        memmove(&wanted->items[blamed], &wanted->items[blamed + 1], (--wanted->count - blamed) * sizeof *wanted->items);
    }
    return make_directories(downloader->wheels, S_IRWXU) ? (struct trouble){0} : trouble_of_errno(downloader);
}

/* Adds the bounds that these lines put on the package. Returns whether any line names it. */
static bool add_bounds(const struct downloader *downloader, const struct strings *lines, struct requirement *newer)
{
    struct arena temporary = {0};
    struct text bounds = {0};
    bool named = false;
    text_add(&bounds, newer->bounds);
    for (size_t i = 0; i < lines->count; i++) {
        struct requirement line;
        if (!requirement_parse(&temporary, lines->items[i], &line) || !same_string(line.name, newer->name) ||
            !marker_holds(line.marker, downloader->python.markers, ""))
            continue;
        text_addf(&bounds, "%s%s", *line.bounds ? "," : "", line.bounds);
        named = true;
    }
    newer->bounds = text_to_arena(downloader->arena, &bounds);
    arena_free(&temporary);
    return named;
}

static bool is_given_as_file(struct arena *arena, const struct strings *lines, const struct python_package *wheel)
{
    const char *file = normalised_name(arena, arena_printf(arena, "%s-%.1s", wheel->name, wheel->version));
    for (size_t i = 0; i < lines->count; i++)
        if (strstr(lines->items[i], ".whl") && strstr(normalised_name(arena, lines->items[i]), file))
            return true;
    return false;
}

static bool is_pinned(const char *bounds)
{
    for (const char *at = bounds; (at = strstr(at, "==")); at++)
        if (at[strcspn(at, ",*")] != '*')
            return true;
    return false;
}

/* Only wheels were downloaded, but an install takes the newest release even if it must build it. Each question starts
 * the installer, so none is asked about a pinned release, or a dependency without compiled code. */
static void pass_over_newer_sources(struct downloader *downloader, const struct requirement_lines *lines,
                                    const struct check_options *options, struct inputs *inputs)
{
    struct arena *arena = downloader->arena;
    const struct python_package *wheels = packages_downloaded(arena, downloader->wheels);
    struct strings needed = {0};
    for (const struct python_package *wheel = wheels; wheel && !options->no_dependencies; wheel = wheel->next) {
        struct strings own = package_requirements(arena, wheel);
        for (size_t i = 0; i < own.count; i++)
            xstrings_add(arena, &needed, own.items[i], NULL);
    }
    for (const struct python_package *wheel = wheels; wheel; wheel = wheel->next) {
        const char *version = public_version(arena, wheel->version);
        struct requirement newer = {wheel->name, "", arena_printf(arena, ">=%s,!=%s", version, version), NULL};
        bool wanted = add_bounds(downloader, &lines->requirements, &newer);
        add_bounds(downloader, &needed, &newer);
        add_bounds(downloader, &lines->constraints, &newer);
        if ((wanted || (!package_is_pure(arena, wheel) && !is_given_as_file(arena, &lines->requirements, wheel))) &&
            !is_pinned(newer.bounds) && downloader_would_build(downloader, &newer))
            inputs_add(arena, inputs, NULL, arena_printf(arena, "%s>%s", wheel->name, version),
                       &(struct contents){.unread = UNREAD_NEWER});
    }
}

bool download_requirements(struct downloader *downloader, struct check_options *options, struct inputs *inputs)
{
    struct arena *arena = downloader->arena;
    struct requirement_lines lines = {0};
    const char *error = NULL;
    for (size_t i = 0; i < options->requirements.count; i++) {
        struct requirement wanted;
        requirement_parse(arena, options->requirements.items[i], &wanted);
        if (marker_holds(wanted.marker, downloader->python.markers, ""))
            xstrings_add(arena, &lines.requirements, requirement_text(arena, &wanted), NULL);
        else
            error =
                arena_printf(arena, "the marker of '%s' does not hold for this Python", options->requirements.items[i]);
    }
    for (size_t i = 0; i < options->requirement_files.count && !error; i++)
        error = requirements_read(arena, options->requirement_files.items[i], &lines);
    if (!error)
        error = downloader_use_settings(downloader, &lines);
    for (size_t i = 0; !error && i < lines.from_source.count; i++) {
        const char *marker = strstr(lines.from_source.items[i], "; ");
        if (!marker || marker_holds(marker + 1, downloader->python.markers, ""))
            pass_over(downloader, &lines, lines.from_source.items[i], inputs);
    }
    /* An install is likely to follow. But the installer's cache keeps URLs, in which a variable may be a secret. */
    downloader->uses_cache = !lines.expansions.count;
    if (!error)
        error = fetch(downloader, &lines, options, inputs).message;
    if (!error && !packages_downloaded(arena, downloader->wheels))
        error = why_nothing_to_read(arena, &lines);
    if (error)
        print_error_line("%s", error);
    else if (!lines.prefers_wheels)
        pass_over_newer_sources(downloader, &lines, options, inputs);
    strings_add(arena, &options->inputs.paths, downloader->wheels);
    struct report *machine = &options->hardware.machine;
    machine->requirement_files = options->requirement_files;
    machine->files_name_indexes = downloader->settings;
    machine->only_files =
        !options->requirements.count && !options->no_dependencies && !strings_contain(&options->requirement_files, "-");
    return !error;
}

static const char *below(const char *directory, const char *path)
{
    size_t length = strlen(directory);
    return path && starts_with(path, directory) ? path + length + (path[length] == '/') : path;
}

void describe_downloads(const struct downloader *downloader, struct results *results)
{
    const struct library *home = &downloader->python.home;
    for (size_t i = 0; i < results->unread_count; i++)
        results->unread[i].path = below(downloader->wheels, results->unread[i].path);
    for (size_t i = 0; i < results->installed_count; i++)
        results->installed[i].path = below(downloader->wheels, results->installed[i].path);
    struct record *record;
    for (size_t i = 0; (record = results_file(results, i)); i++) {
        struct library *library = &record->library;
        if (!starts_with(record->path, downloader->wheels))
            continue;
        record->path = record->short_path;
        record->package_root = below(downloader->wheels, record->package_root);
        library->path = below(downloader->wheels, library->path);
        library->installer = home->installer;
        library->python = arena_strdup(downloader->arena, home->python);
        library->manager = home->manager;
        library->manifest = home->manifest;
        library->environment = home->environment;
        library->uv_project = home->uv_project;
        library->target = NULL;
        library->downloaded = true;
        library->built_locally = library->from_index = false;
    }
}
