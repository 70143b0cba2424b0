/* Drives uv. */
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pep440.h"
#include "kimgshim/download/installer.h"
#include "kimgshim/download/packages.h"

#include <errno.h>
#include <fcntl.h>

#define ONLY_WHEELS "--only-binary=:all:"

/* `guard` is the option that keeps uv from fetching a source archive. */
static struct strings uv_command(const struct downloader *downloader, const char *verb, const char *guard)
{
    struct arena *arena = downloader->arena;
    struct strings command = {0};
    xstrings_add(arena, &command, downloader->python.uv, "pip", verb, "--python", downloader->python.home.python, guard,
                 "--color=never", NULL);
    if (downloader->python.home.uv_project)
        xstrings_add(arena, &command, "--project", downloader->python.home.uv_project, NULL);
    if (!downloader->uses_cache)
        xstrings_add(arena, &command, "--cache-dir",
                     path_in(arena, downloader->kept ? downloader->kept : downloader->work, "cache"), NULL);
    return command;
}

/* Only a project can tie an index to one package, so this writes one that requires the packages. Returns its path; or
 * NULL, with errno set. A JSON string is also one of TOML. */
const char *uv_write_sources(const struct downloader *downloader, const struct strings *names)
{
    struct arena *arena = downloader->arena;
    struct text text = {0};
    text_addf(&text, "[project]\nname = 'kimgshim-request'\nversion = '0'\ndependencies = ['%s']\n",
              xjoin(arena, names, "', '"));
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i], *index = downloader_source(downloader, name);
        char *url = json_dumps(json_object_get(downloader->sources, name), JSON_ENCODE_ANY);
        const char *folder = starts_with(index, "file://") ? index + strlen("file://") : NULL;
        text_addf(&text, "[tool.uv.sources.%s]\nindex = 'only-%s'\n", name, name);
        text_addf(&text, "[[tool.uv.index]]\nname = 'only-%s'\nurl = %s\nexplicit = true\n%s", name, url ? url : "''",
                  folder && !path_exists(path_in(arena, folder, name)) ? "format = 'flat'\n" : "");
        free(url);
    }
    const char *path = path_in(arena, downloader->scratch, "pyproject.toml");
    const char *bytes = text_to_arena(arena, &text);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    int error = fd < 0 ? errno : descriptor_write_all(fd, bytes, strlen(bytes));
    close(fd);
    errno = error;
    return error ? NULL : path;
}

static struct strings install_command(const struct downloader *downloader)
{
    struct strings command = uv_command(downloader, "install", ONLY_WHEELS);
    xstrings_add(downloader->arena, &command, "--no-require-hashes", downloader->settings ? "-r" : NULL,
                 downloader->settings, NULL);
    return command;
}

/* A symbolic link into a temporary cache would not last. */
struct strings uv_offline_install_command(const struct downloader *downloader)
{
    struct strings command = install_command(downloader);
    xstrings_add(downloader->arena, &command, "--offline", downloader->uses_cache ? NULL : "--link-mode=hardlink",
                 NULL);
    return command;
}

/* uv cannot save a wheel, so it unpacks each into a directory that no Python imports from. */
struct strings uv_download_command(const struct downloader *downloader)
{
    struct strings command = install_command(downloader);
    xstrings_add(downloader->arena, &command, "--link-mode=hardlink", "--target", downloader->wheels, NULL);
    return command;
}

/* uv lists each addition as "+ NAME==VERSION", or as "+ NAME @ URL" for a wheel that was required by its URL. */
struct trouble uv_resolve(struct downloader *downloader, const struct download_request *request,
                          struct resolved_list *resolution)
{
    struct arena *arena = downloader->arena;
    struct strings command = (request->into_empty ? uv_download_command : install_command)(downloader);
    xstrings_add(arena, &command, "--dry-run", NULL);
    struct child_outcome outcome = {0};
    struct trouble trouble = downloader_run_metered(downloader, command, request, &outcome);
    for (size_t i = 0; i < outcome.lines.count && !trouble.kind; i++) {
        const char *line = outcome.lines.items[i];
        if (!starts_with(line, "+ "))
            continue;
        const char *name = line + strlen("+ "), *end = name + strcspn(name, " =");
        struct resolved_release release = {
            .name = normalised_name(arena, arena_strndup(arena, name, (size_t)(end - name)))};
        release.url = starts_with(end, " @ ") ? end + strlen(" @ ") : NULL;
        const char *version = end + strspn(end, "=");
        release.published.version = release.url ? package_of_url(arena, release.url).version
                                                : arena_strndup(arena, version, strcspn(version, " "));
        if (!release.published.version || !release_is_valid(release.published.version))
            return (struct trouble){TROUBLE_INSTALLER,
                                    .message = arena_printf(arena, "uv would install %s, which is not a wheel",
                                                            downloader_shown(downloader, name))};
        ARENA_APPEND(arena, resolution->items, resolution->count, release);
    }
    return trouble;
}

static struct trouble why_no_solution(const struct downloader *downloader, const struct child_outcome *outcome)
{
    static const struct {
        const char *words;
        enum trouble_kind kind;
    } reasons[] = {
        {"was not found in the", TROUBLE_NO_PACKAGE},      {"no wheels with a matching", TROUBLE_OTHER_PYTHON},
        {"does not satisfy Python", TROUBLE_OTHER_PYTHON}, {"no usable wheels", TROUBLE_ONLY_SOURCE},
        {"No solution found", TROUBLE_OUT_OF_BOUNDS},
    };
    struct trouble trouble = trouble_of_failure(downloader, outcome);
    for (size_t i = 0; i < COUNT_OF(reasons) && trouble.kind >= TROUBLE_CONFLICT && trouble.kind < TROUBLE_UNREACHABLE;
         i++)
        if (child_said(outcome, reasons[i].words))
            trouble = (struct trouble){.kind = reasons[i].kind,
                                       .has_source = child_said(outcome, "no usable wheels") != NULL};
    return trouble;
}

/* Asks for the newest release within the bounds. */
static struct child_outcome resolve(struct downloader *downloader, const char *name, const char *bounds, bool early,
                                    bool sources)
{
    struct arena *arena = downloader->arena;
    const char *input = downloader_write(downloader, INPUT_REQUIREMENTS, arena_printf(arena, "%s%s\n", name, bounds));
    struct strings names = {0};
    strings_add(arena, &names, name);
    const char *sources_file = downloader_source(downloader, name) ? uv_write_sources(downloader, &names) : input;
    struct child_outcome outcome = {.status = -1};
    if (!input || !sources_file) {
        xstrings_add(arena, &outcome.lines, strerror(errno), NULL);
        return outcome;
    }
    /* The user's settings may name an output file. uv would take versions and hashes from an earlier one. */
    const char *output = arena_printf(arena, "%s/resolved.txt", downloader->scratch);
    unlink(output);
    struct strings command = uv_command(downloader, "compile", sources ? "--offline" : ONLY_WHEELS);
    xstrings_add(arena, &command, "--no-deps", "--no-header", "--no-universal", "--no-emit-index-annotation",
                 "--no-emit-index-url", "--no-emit-find-links", sources ? "--no-generate-hashes" : "--generate-hashes",
                 "--resolution=highest", early ? "--prerelease=allow" : "--prerelease=disallow", "--output-file",
                 output, input, downloader->settings, NULL);
    xstrings_add(arena, &command, sources_file != input ? sources_file : NULL, NULL);
    return child_run(arena, &command, (struct child_options){0});
}

/* "no usable wheels" does not prove that an install would build, because uv also says it of an archive that is yanked
 * or for another Python. So uv is asked again with archives allowed. It cannot fetch or build one then, because it runs
 * offline, and its cache holds only the index's page. */
bool uv_would_build(struct downloader *downloader, const struct requirement *wanted)
{
    bool used_cache = downloader->uses_cache;
    downloader->uses_cache = false;
    struct child_outcome outcome = resolve(downloader, wanted->name, wanted->bounds, false, false);
    bool has_source = child_said(&outcome, "no usable wheels");
    if (has_source)
        outcome = resolve(downloader, wanted->name, wanted->bounds, false, true);
    downloader->uses_cache = used_cache;
    return has_source && (!child_said(&outcome, "No solution found") || child_said(&outcome, "not found in the cache"));
}

/* Adds the newest release within the bounds, for which uv prints "NAME==VERSION" and a "--hash=" line for each file. */
static struct trouble add_newest(struct downloader *downloader, const char *name, const char *bounds, bool early,
                                 struct release_list *releases)
{
    struct arena *arena = downloader->arena;
    struct child_outcome outcome = resolve(downloader, name, bounds, early, false);
    if (outcome.status != 0)
        return why_no_solution(downloader, &outcome);
    const char *pin = child_said(&outcome, arena_printf(arena, "%s==", name)), *hashes = NULL;
    for (size_t i = 0; i < outcome.lines.count; i++)
        if (starts_with(outcome.lines.items[i], "--hash="))
            hashes = arena_printf(arena, "%s%s", hashes ? hashes : "", outcome.lines.items[i]);
    pin = pin ? pin + strlen(name) + strlen("==") : "";
    const char *version = arena_strndup(arena, pin, strcspn(pin, " "));
    /* A project's settings can override the bounds, and the same release would then be named for ever. */
    if (!release_is_valid(version) || !bounds_allow(bounds, version))
        return (struct trouble){.kind = TROUBLE_OUT_OF_BOUNDS};
    ARENA_APPEND(arena, releases->items, releases->count, (struct published_release){version, hashes});
    return (struct trouble){0};
}

/* uv has no command that lists releases, so it is asked again and again, with those that it has named excluded. */
static struct trouble add_all(struct downloader *downloader, const struct requirement *wanted, bool early,
                              struct release_list *releases)
{
    struct trouble trouble;
    for (const char *bounds = wanted->bounds;;) {
        trouble = add_newest(downloader, wanted->name, bounds, early, releases);
        if (trouble.kind)
            return releases->count && trouble.kind < TROUBLE_INSTALLER ? (struct trouble){0} : trouble;
        const char *version = releases->items[releases->count - 1].version;
        bounds = arena_printf(downloader->arena, "%s%s!=%s", bounds, *bounds ? "," : "", version);
        progress_show(&downloader->meter.progress, "listing the releases of %s: %s", wanted->name, version);
    }
}

struct trouble uv_list(struct downloader *downloader, const struct requirement *wanted, struct release_list *releases)
{
    bool early = bounds_name_early_release(wanted->bounds);
    struct trouble trouble = add_all(downloader, wanted, early, releases);
    bool only_early = !early && trouble.kind > TROUBLE_NO_PACKAGE && trouble.kind < TROUBLE_INSTALLER;
    return only_early ? add_all(downloader, wanted, true, releases) : trouble;
}
