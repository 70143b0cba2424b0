#include "kimgshim/download/installer.h"

#include "advice/commands.h"
#include "base/files.h"
#include "base/util.h"
#include "host/urls.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pep440.h"
#include "kimgshim/download/packages.h"
#include "kimgshim/download/uv_lock.h"
#include "kimgshim/download/variables.h"
#include "kimgshim/process/scratch.h"
#include "output/schema.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    RESOLVER_SECONDS = 120 /* of CPU time; where there is no solution, pip may try combinations for hours */
};

/* Settings that would hide the lines that are read here, or refuse a download that installs nothing. */
static const char *const overrides[][2] = {
    {"PIP_QUIET", "0"},        {"PIP_REQUIRE_VIRTUALENV", "0"}, {"PIP_REQUIRE_HASHES", "0"},
    {"PYTHONUNBUFFERED", "1"}, {"UV_REQUIRE_HASHES", NULL},     {"UV_COMPILE_BYTECODE", "0"},
    {"UV_NO_WRAP", "1"},       {"FORCE_COLOR", NULL},           {"PIP_PYTHON", NULL},
    {"PIP_UPGRADE", "0"},      {"PIP_FORCE_REINSTALL", "0"},    {"PIP_IGNORE_INSTALLED", "0"},
};

bool downloader_open(struct arena *arena, const char *python, struct downloader *downloader)
{
    *downloader = (struct downloader){.arena = arena, .meter = {.arena = arena, .limit = NO_LIMIT}};
    downloader->scratch = scratch_begin(arena);
    downloader->work = arena_printf(arena, "%s/work", downloader->scratch);
    downloader->wheels = arena_printf(arena, "%s/wheels", downloader->work);
    set_variable("TMPDIR", downloader->work);
    for (size_t i = 0; i < COUNT_OF(overrides); i++)
        set_variable(overrides[i][0], overrides[i][1]);
    const char *error = mkdir(downloader->work, S_IRWXU) == 0 ? python_open(arena, python, &downloader->python)
                                                              : trouble_of_errno(downloader).message;
    downloader->sources = json_object();
    if (error)
        print_error_line("%s", error);
    else if (downloader->python.home.uv_project)
        uv_lock_sources(arena, &downloader->python, downloader->sources);
    else if (!downloader->python.uv)
        pip_adopt_install_settings(downloader);
    return !error;
}

void downloader_close(struct downloader *downloader)
{
    json_decref(downloader->python.answer);
    json_decref(downloader->sources);
}

const char *downloader_write(struct downloader *downloader, enum installer_input input, const char *text)
{
    if (downloader->inputs[input] > 0)
        close(downloader->inputs[input]);
    int fd = downloader->inputs[input] = scratch_file(downloader->arena);
    int error = errno = fd < 0 ? errno : descriptor_write_all(fd, text, strlen(text));
    return error ? NULL : arena_printf(downloader->arena, "/proc/self/fd/%d", fd);
}

static const char *as_lines(struct arena *arena, const struct strings *items)
{
    return arena_printf(arena, "%s\n", xjoin(arena, items, "\n"));
}

const char *downloader_use_settings(struct downloader *downloader, const struct requirement_lines *files)
{
    const struct strings *settings = &files->settings;
    downloader->expansions = files->expansions;
    if (settings->count)
        downloader->settings = downloader_write(downloader, INPUT_SETTINGS, as_lines(downloader->arena, settings));
    return !settings->count || downloader->settings ? NULL : trouble_of_errno(downloader).message;
}

const char *downloader_shown(const struct downloader *downloader, const char *text)
{
    struct text shown = {0};
    text_add_hiding_urls(&shown, variables_restore(downloader->arena, &downloader->expansions, text));
    return text_to_arena(downloader->arena, &shown);
}

/* A word with a ${NAME} gets double quotes, so that the user's shell expands it. */
const char *downloader_command_text(const struct downloader *downloader, const struct strings *words)
{
    struct text command = {0};
    for (size_t i = 0; i < words->count; i++) {
        const char *word = downloader_shown(downloader, words->items[i]);
        text_add(&command, i ? " " : "");
        if (!strstr(word, "${") || same_string(word, words->items[i])) {
            text_add_shell_word(&command, word);
            continue;
        }
        text_add(&command, "\"");
        for (; *word; word++)
            text_addf(&command, is_in(*word, "\"$\\`") && !variable_length(word) ? "\\%c" : "%c", *word);
        text_add(&command, "\"");
    }
    return text_to_arena(downloader->arena, &command);
}

const char *downloader_source(const struct downloader *downloader, const char *package)
{
    return arena_strdup(downloader->arena, json_string_value(json_object_get(downloader->sources, package)));
}

void downloader_set_source(struct downloader *downloader, const char *package, const char *index)
{
    json_object_set_new(downloader->sources, package, index ? json_string_nocheck(index) : json_null());
}

static bool add_file(struct downloader *downloader, enum installer_input input, const struct strings *lines,
                     struct strings *command)
{
    const char *path = downloader_write(downloader, input, as_lines(downloader->arena, lines));
    xstrings_add(downloader->arena, command, input == INPUT_CONSTRAINTS ? "-c" : "-r", path, NULL);
    return path;
}

bool downloader_add_request(struct downloader *downloader, const struct download_request *request,
                            struct strings *command)
{
    struct arena *arena = downloader->arena;
    struct strings names = {0}, lines = {0};
    for (size_t i = 0; i < request->requirements.count; i++) {
        struct requirement wanted;
        strings_add(arena, &lines, request->requirements.items[i]);
        if (requirement_parse(arena, request->requirements.items[i], &wanted) &&
            marker_holds(wanted.marker, downloader->python.markers, "") && downloader_source(downloader, wanted.name) &&
            !strings_contain(&names, wanted.name))
            strings_add(arena, &names, wanted.name);
    }
    const char *sources = names.count && downloader->python.uv ? uv_write_sources(downloader, &names) : NULL;
    if (sources)
        xstrings_add(arena, command, "-r", sources, NULL);
    else if (names.count && downloader->python.uv)
        return false;
    else
        pip_add_sources(downloader, &names, &lines);
    xstrings_add(arena, command, request->with_dependencies ? NULL : "--no-deps", NULL);
    return add_file(downloader, INPUT_REQUIREMENTS, &lines, command) &&
           (!request->constraints.count || add_file(downloader, INPUT_CONSTRAINTS, &request->constraints, command));
}

static int newest_first(const void *a, const void *b)
{
    return release_compare(((const struct published_release *)b)->version,
                           ((const struct published_release *)a)->version);
}

static void drop_early_releases(struct release_list *releases)
{
    size_t kept = 0;
    for (size_t i = 0; i < releases->count; i++)
        if (!release_is_early(releases->items[i].version))
            releases->items[kept++] = releases->items[i];
    releases->count = kept ? kept : releases->count;
}

static const char *why_no_release(const struct downloader *downloader, const struct requirement *wanted,
                                  enum trouble_kind kind)
{
    struct arena *arena = downloader->arena;
    const struct python_environment *python = &downloader->python;
    switch (kind) {
    case TROUBLE_NO_PACKAGE:
        return arena_printf(arena, "no package named %s was found on the index that %s is set to use", wanted->name,
                            installer_name(python->home.installer));
    case TROUBLE_ONLY_SOURCE:
        /* TensorRT's source archives on PyPI only download a wheel. */
        if (starts_with(wanted->name, "tensorrt"))
            return arena_printf(arena,
                                "%s%s has only source archives on this index; its wheels are on NVIDIA's, so set %s="
                                "https://pypi.nvidia.com and ask again",
                                wanted->name, wanted->bounds, python->uv ? "UV_INDEX" : "PIP_EXTRA_INDEX_URL");
        return arena_printf(arena,
                            "%s%s has only source archives, whose code depends on the build; no wheel can be read",
                            wanted->name, wanted->bounds);
    case TROUBLE_OTHER_PYTHON:
        return arena_printf(arena, "%s%s has no wheel for this Python (%s on %s); --python names another", wanted->name,
                            wanted->bounds, python->version, python->cpu);
    default:
        return arena_printf(arena, "no release matches %s%s, except any that is yanked or that %s's settings exclude",
                            wanted->name, wanted->bounds, installer_name(python->home.installer));
    }
}

struct trouble downloader_list(struct downloader *downloader, const struct requirement *wanted,
                               struct release_list *releases)
{
    *releases = (struct release_list){0};
    progress_start(&downloader->meter.progress);
    progress_show(&downloader->meter.progress, "listing the releases of %s", wanted->name);
    struct trouble trouble = (downloader->python.uv ? uv_list : pip_list)(downloader, wanted, releases);
    progress_clear(&downloader->meter.progress);
    if (trouble.kind && !trouble.message)
        trouble.message = downloader_shown(downloader, why_no_release(downloader, wanted, trouble.kind));
    if (releases->count)
        qsort(releases->items, releases->count, sizeof *releases->items, newest_first);
    if (!bounds_name_early_release(wanted->bounds))
        drop_early_releases(releases);
    return trouble;
}

bool downloader_would_build(struct downloader *downloader, const struct requirement *wanted)
{
    return downloader->python.uv ? uv_would_build(downloader, wanted)
                                 : pip_list(downloader, wanted, &(struct release_list){0}).has_final_source;
}

struct fetch_watch {
    struct downloader *downloader;
    struct trouble trouble; /* why the installer was stopped */
    bool limits_time;
};

static bool watch_fetch(void *context, const char *line, pid_t child)
{
    struct fetch_watch *watch = context;
    struct downloader *downloader = watch->downloader;
    struct arena *arena = downloader->arena;
    if (child && watch->limits_time)
        prlimit(child, RLIMIT_CPU, &(struct rlimit){RESOLVER_SECONDS, RESOLVER_SECONDS + 1}, NULL);
    if (line && downloader->meter.title && (strstr(line, "is a yanked version") || strstr(line, "` is yanked")))
        watch->trouble = (struct trouble){.kind = TROUBLE_EXCLUDED, .message = "its publisher has yanked it"};
    else if (line && downloader->meter.title && strstr(line, "ResolutionImpossible"))
        watch->trouble = (struct trouble){.kind = TROUBLE_EXCLUDED, .message = "your constraints exclude it"};
    else if (!meter_watch(&downloader->meter, line, child))
        watch->trouble = (struct trouble){
            .kind = TROUBLE_LIMIT,
            .message = arena_printf(arena, "stopped at the download limit of %s; --limit raises it, as in --limit 20GB",
                                    size_text(arena, downloader->meter.limit))};
    return !watch->trouble.kind;
}

struct trouble downloader_run_metered(struct downloader *downloader, struct strings command,
                                      const struct download_request *request, struct child_outcome *outcome)
{
    remove_tree(downloader->work);
    if (!make_directories(downloader->wheels, S_IRWXU) || !downloader_add_request(downloader, request, &command))
        return trouble_of_errno(downloader);
    struct fetch_watch watch = {downloader, .limits_time = strings_contain(&command, "--dry-run")};
    /* What appears on the disk may come from the user's cache, and is then no download. */
    meter_start(&downloader->meter, request->title, downloader->uses_cache ? NULL : downloader->work);
    if (!watch_fetch(&watch, NULL, 0))
        return watch.trouble;
    *outcome = child_run(downloader->arena, &command, (struct child_options){.watch = watch_fetch, .context = &watch});
    bool fetched = !downloader->uses_cache || child_said(outcome, downloader->python.uv ? "Prepared " : "Downloading ");
    meter_finish(&downloader->meter, outcome->status == 0 && fetched ? downloader->wheels : NULL);
    if (WIFSIGNALED(outcome->status) && WTERMSIG(outcome->status) == SIGXCPU)
        return (struct trouble){
            TROUBLE_LIMIT,
            .message = arena_printf(downloader->arena, "the resolver had no answer after %d s of computing%s",
                                    RESOLVER_SECONDS, downloader->python.uv ? "" : "; a newer pip may be faster")};
    return outcome->status == 0 || watch.trouble.kind ? watch.trouble : trouble_of_failure(downloader, outcome);
}

struct trouble downloader_fetch(struct downloader *downloader, const struct download_request *request)
{
    struct arena *arena = downloader->arena;
    struct strings command = (downloader->python.uv ? uv_download_command : pip_download_command)(downloader);
    struct trouble trouble = downloader_run_metered(downloader, command, request, &(struct child_outcome){0});
    struct strings files = directory_list(arena, downloader->wheels, "", ".whl");
    for (size_t i = 0; !trouble.kind && downloader->kept && i < files.count; i++)
        if (rename(path_in(arena, downloader->wheels, files.items[i]),
                   path_in(arena, downloader->kept, files.items[i])))
            return trouble_of_errno(downloader);
    return trouble;
}

struct trouble downloader_keep(struct downloader *downloader)
{
    downloader->kept = path_in(downloader->arena, downloader->scratch, "kept");
    downloader->uses_cache = !downloader->expansions.count && !getenv_nonempty("UV_NO_CACHE");
    set_variable("UV_NO_CACHE", NULL);
    return make_directories(downloader->kept, S_IRWXU) ? (struct trouble){0} : trouble_of_errno(downloader);
}

const char *downloader_kept_file(const struct downloader *downloader, const char *name, const char *version)
{
    struct arena *arena = downloader->arena;
    struct strings files = directory_list(arena, downloader->kept, "", ".whl");
    for (size_t i = 0; i < files.count; i++) {
        struct python_package wheel = package_of_entry(arena, files.items[i]);
        if (same_string(wheel.name, name) && same_release(wheel.version, version))
            return path_in(arena, downloader->kept, files.items[i]);
    }
    return NULL;
}

struct trouble downloader_resolve(struct downloader *downloader, const struct download_request *request,
                                  struct resolved_list *resolution)
{
    *resolution = (struct resolved_list){0};
    return (downloader->python.uv ? uv_resolve : pip_resolve)(downloader, request, resolution);
}

struct trouble downloader_run(struct downloader *downloader, const struct strings *command)
{
    struct child_outcome outcome = child_run(downloader->arena, command, (struct child_options){0});
    struct trouble trouble = outcome.status == 0 ? (struct trouble){0} : trouble_of_failure(downloader, &outcome);
    if (trouble.kind == TROUBLE_DISK_FULL)
        trouble.message = "a disk is full, where the environment is or under TMPDIR";
    return trouble;
}

struct trouble downloader_install(struct downloader *downloader, const struct strings *pins, bool dry_run)
{
    struct arena *arena = downloader->arena;
    struct strings command = {0};
    if (downloader->python.uv)
        command = uv_offline_install_command(downloader);
    else
        xstrings_add(arena, &command, downloader->python.home.python, "-m", "pip", "install", "--no-input",
                     "--no-index", "--only-binary=:all:", "--find-links", downloader->kept,
                     needs_user_option(&downloader->python.home) ? "--user" : NULL, NULL);
    xstrings_add(arena, &command, dry_run ? "--dry-run" : NULL, NULL);
    if (!downloader->python.uv)
        json_object_clear(downloader->sources);
    bool ready = make_directories(downloader->work, S_IRWXU) &&
                 downloader_add_request(downloader, &(struct download_request){.requirements = *pins}, &command);
    return ready ? downloader_run(downloader, &command) : trouble_of_errno(downloader);
}
