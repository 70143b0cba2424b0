/* Drives pip. */
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pep440.h"
#include "kimgshim/common/pieces.h"
#include "kimgshim/download/installer.h"

#include <ctype.h>

/* Runs pip. It would build a dependency or a constraint that is given by URL, even when it is told to take only wheels.
 * Every build needs a child process, which is Python or runs in the source's directory, so those are refused.
 *
 * Two changes use pip's internals, and only save downloads, so they are left out where they do not fit. In the log,
 * each link is given its hash, which pip omits for an index that answers in JSON. A dry run downloads no wheel whose
 * metadata it has, as from pip 25.3, and keeps the others. */
static const char launcher[] =
    "import sys\n"
    "sys.path[:] = [entry for entry in sys.path if entry]\n"
    "import os, runpy, subprocess\n"
    "start = subprocess.Popen.__init__\n"
    "def guarded(self, args, *more, **options):\n"
    "    if options.get('cwd') or args[0] in (sys.executable, 'git', 'hg', 'svn', 'bzr'):\n"
    "        print('" BUILD_REFUSED "', flush=True)\n"
    "        os._exit(1)\n"
    "    start(self, args, *more, **options)\n"
    "subprocess.Popen.__init__ = guarded\n"
    "try:\n"
    "    from pip._internal.models.link import Link\n"
    "    if '-vv' in sys.argv:\n"
    "        Link.__str__ = lambda self, plain=Link.__str__: plain(self) + (' hash=' + self.hash if self.hash else "
    "'')\n"
    "    if '--report' in sys.argv:\n"
    "        from pip._internal.operations import prepare\n"
    "        from pip._internal.utils.direct_url_helpers import direct_url_from_link\n"
    "        kept = os.path.dirname(sys.argv[sys.argv.index('--report') + 1])\n"
    "        preparer = prepare.RequirementPreparer\n"
    "        def describe(self, req, *more, plain=preparer.prepare_linked_requirement, **options):\n"
    "            metadata = plain(self, req, *more, **options)\n"
    "            req.get_dist = lambda: metadata\n"
    "            req.download_info = req.download_info or direct_url_from_link(req.link)\n"
    "            return metadata\n"
    "        def get(link, download, download_dir=None, plain=prepare.get_http_url, **options):\n"
    "            file, copy = plain(link, download, kept, **options), os.path.join(kept, link.filename)\n"
    "            if not os.path.exists(copy):\n"
    "                os.link(file.path, copy)\n"
    "            return file\n"
    "        preparer.prepare_linked_requirement, prepare.get_http_url = describe, get\n"
    "        preparer.prepare_linked_requirements_more = lambda *more, **options: None\n"
    "except (ImportError, AttributeError):\n"
    "    pass\n"
    "runpy.run_module('pip', run_name='__main__', alter_sys=True)\n";

/* `pip download` does not read the [install] section, which decides what an install would take. So each of its
 * settings becomes a variable. pip prints them as "install.KEY='VALUE'", with \n between the items of a list. */
void pip_adopt_install_settings(const struct downloader *downloader)
{
    struct arena *arena = downloader->arena;
    struct strings command = {0};
    xstrings_add(arena, &command, downloader->python.home.python, "-B", "-c", launcher, "config", "list", NULL);
    struct strings lines = child_run(arena, &command, (struct child_options){0}).lines;
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i], *equals = strstr(line, "='");
        if (!starts_with(line, "install.") || !equals || !ends_with(equals + 2, "'"))
            continue;
        struct text name = {0}, value = {0};
        text_add(&name, "PIP_");
        for (const char *at = line + strlen("install."); at < equals; at++)
            text_addf(&name, "%c", *at == '-' ? '_' : toupper((unsigned char)*at));
        for (const char *at = equals + 2; at[1]; at++)
            text_addf(&value, "%c", *at != '\\' || !at[2] ? *at : *++at == 'n' ? '\n' : *at);
        setenv(text_to_arena(arena, &name), text_to_arena(arena, &value), false);
    }
}

static struct strings pip_command(const struct downloader *downloader, const char *verb)
{
    struct strings command = {0};
    xstrings_add(downloader->arena, &command, downloader->python.home.python, "-B", "-c", launcher, verb,
                 "--only-binary=:all:", "--no-input", "--no-color", "--disable-pip-version-check", "--progress-bar=off",
                 downloader->uses_cache ? NULL : "--no-cache-dir", NULL);
    if (downloader->expansions.count) /* the user's settings may name a log, which would hold the values */
        xstrings_add(downloader->arena, &command, "--log=/dev/null", NULL);
    if (downloader->settings)
        xstrings_add(downloader->arena, &command, "-r", downloader->settings, NULL);
    return command;
}

struct strings pip_download_command(const struct downloader *downloader)
{
    struct strings command = pip_command(downloader, "download");
    xstrings_add(downloader->arena, &command, "--dest", downloader->wheels, NULL);
    return command;
}

/* pip cannot tie an index to one package, but it can be given that package's page. */
void pip_add_sources(const struct downloader *downloader, const struct strings *names, struct strings *lines)
{
    for (size_t i = 0; i < names->count; i++)
        xstrings_addf(downloader->arena, lines, "--find-links %s/%s/", downloader_source(downloader, names->items[i]),
                      names->items[i]);
}

/* With fast-deps, pip reads only a wheel's metadata from an index that does not serve that apart. */
struct trouble pip_resolve(struct downloader *downloader, const struct download_request *request,
                           struct resolved_list *resolution)
{
    struct arena *arena = downloader->arena;
    const char *path = path_in(arena, downloader->kept, "report.json");
    struct strings command = pip_command(downloader, "install");
    xstrings_add(arena, &command, "--dry-run", "--report", path, "--use-feature=fast-deps",
                 request->into_empty ? "--ignore-installed" : NULL, NULL);
    struct child_outcome outcome = {0};
    struct trouble trouble = downloader_run_metered(downloader, command, request, &outcome);
    if (child_said(&outcome, "no such option: --dry-run"))
        trouble.message = arena_printf(arena, "this needs pip 22.2 or later; update it with: %s -m pip install -U pip",
                                       downloader->python.home.python);
    json_t *report = trouble.kind ? NULL : json_load_file(path, 0, NULL),
           *installs = json_object_get(report, "install");
    for (size_t i = 0; i < json_array_size(installs) && !trouble.kind; i++) {
        const char *name, *version, *url, *hash = NULL;
        int is_direct;
        if (json_unpack(json_array_get(installs, i), "{s:{s:s, s:s}, s:b, s:{s:s, s?{s?s}}}", "metadata", "name", &name,
                        "version", &version, "is_direct", &is_direct, "download_info", "url", &url, "archive_info",
                        "hash", &hash) != 0) {
            installs = NULL;
            break;
        }
        ARENA_APPEND(arena, resolution->items, resolution->count,
                     (struct resolved_release){
                         normalised_name(arena, name),
                         {arena_strdup(arena, version), hash ? arena_strdup(arena, strchr(hash, '=')) : NULL},
                         is_direct ? arena_strdup(arena, url) : NULL});
    }
    if (!trouble.kind && !installs)
        trouble = (struct trouble){TROUBLE_INSTALLER, .message = "pip wrote no report that kimgshim can read"};
    json_decref(report);
    return trouble;
}

/* The first URL in a line, without its query and fragment, which may hold a token; or NULL. */
static char *url_in(struct arena *arena, const char *line)
{
    const char *start = strstr(line, "://");
    while (start && start > line && start[-1] != ' ')
        start--;
    return start ? arena_strndup(arena, start, strcspn(start, " ?#")) : NULL;
}

/* The version in the name of a wheel or a source archive. */
static const char *version_in_url(struct arena *arena, const char *url)
{
    const char *name = file_name_of(url), *dash = ends_with(name, ".whl") ? strchr(name, '-') : strrchr(name, '-');
    char *version = arena_printf(arena, "%s", dash ? dash + 1 : "");
    for (const char *const *end = PATTERNS("-", "%2", ".tar", ".tgz", ".zip"); *end; end++)
        if (strstr(version, *end))
            *strstr(version, *end) = '\0';
    return version;
}

/* A list with commas; "" if pip names none. */
static const char *yanked_versions(const struct child_outcome *outcome)
{
    static const char start[] = "Ignored the following yanked versions:";
    const char *line = child_said(outcome, start);
    return line ? line + strlen(start) : "";
}

static bool is_yanked(const char *versions, const char *version)
{
    for (struct piece rest = piece_of(versions), yanked; piece_next(&rest, ",", &yanked);)
        if (piece_matches(yanked, PATTERNS(version)))
            return true;
    return false;
}

/* "Found link URL (from PAGE) hash=HASH, version: 1.0". A release may have several wheels that fit. */
static void add_link(struct arena *arena, const char *line, const char *version, struct release_list *releases,
                     struct trouble *trouble)
{
    const char *url = url_in(arena, line), *hash = strstr(line, " hash=");
    hash = hash ? arena_strndup(arena, strchr(hash, '='), strcspn(strchr(hash, '='), ",")) : NULL;
    if (url && !strstr(file_name_of(url), ".whl")) {
        trouble->kind = trouble->kind > TROUBLE_ONLY_SOURCE ? trouble->kind : TROUBLE_ONLY_SOURCE;
        trouble->has_source = true;
        trouble->has_final_source |= !release_is_early(version);
        return;
    }
    for (size_t i = 0; i < releases->count; i++) {
        struct published_release *known = &releases->items[i];
        if (release_compare(known->version, version) == 0) {
            known->hashes = hash && known->hashes ? arena_printf(arena, "%s%s", known->hashes, hash) : NULL;
            return;
        }
    }
    ARENA_APPEND(arena, releases->items, releases->count, (struct published_release){version, hash});
}

/* "Skipping link: REASON: URL". */
static void note_skipped(struct arena *arena, const char *line, const char *bounds, struct trouble *trouble)
{
    const char *url = url_in(arena, line);
    bool other_python = strstr(line, "none of the wheel's tags") || strstr(line, "requires a different Python");
    bool hidden = starts_with(line, "Skipping link") && url && ends_with(url, ".whl") && !strstr(line, "wrong project");
    if (!url || !(other_python || hidden))
        return;
    enum trouble_kind kind =
        other_python && bounds_allow(bounds, version_in_url(arena, url)) ? TROUBLE_OTHER_PYTHON : TROUBLE_OUT_OF_BOUNDS;
    trouble->kind = kind > trouble->kind ? kind : trouble->kind;
}

/* An index that lacks the package answers 404. PyTorch's answers 403, as its storage does for any absent file. */
static const char *unreachable_index(const struct child_outcome *outcome, bool found_elsewhere)
{
    for (size_t i = 0; i < outcome->lines.count; i++) {
        const char *line = outcome->lines.items[i];
        if (starts_with(line, "Could not fetch URL ") && !strstr(line, ": 404 ") &&
            !(found_elsewhere && strstr(line, ": 403 ")))
            return line;
    }
    return NULL;
}

/* pip is asked for "NAME<0", which no release meets, so it logs every link and fetches nothing. Source archives can
 * therefore be allowed safely, and their links are then logged too. */
struct trouble pip_list(struct downloader *downloader, const struct requirement *wanted, struct release_list *releases)
{
    struct arena *arena = downloader->arena;
    struct strings command = pip_download_command(downloader);
    struct download_request request = {0};
    xstrings_addf(arena, &request.requirements, "%s<0", wanted->name);
    xstrings_add(arena, &command, "-vv", "--only-binary=:none:", downloader->strict_listing ? "--retries=1" : NULL,
                 "--timeout=15", NULL);
    if (!downloader_add_request(downloader, &request, &command))
        return trouble_of_errno(downloader);
    struct child_outcome outcome = child_run(arena, &command, (struct child_options){0});
    const char *yanked = yanked_versions(&outcome);
    struct trouble trouble = {.kind = TROUBLE_NO_PACKAGE};
    for (size_t i = 0; i < outcome.lines.count; i++) {
        const char *line = outcome.lines.items[i], *version = strrchr(line, ' ');
        if (!starts_with(line, "Found link ") || !version || !release_is_valid(++version))
            note_skipped(arena, line, wanted->bounds, &trouble);
        else if (bounds_allow(wanted->bounds, version) && !is_yanked(yanked, version))
            add_link(arena, line, version, releases, &trouble);
        else if (trouble.kind == TROUBLE_NO_PACKAGE)
            trouble.kind = TROUBLE_OUT_OF_BOUNDS;
    }
    const char *unreachable = unreachable_index(&outcome, trouble.kind != TROUBLE_NO_PACKAGE || releases->count);
    unreachable = unreachable ? downloader_shown(downloader, unreachable) : NULL;
    if (unreachable && downloader->strict_listing)
        return trouble_unreachable(downloader, unreachable);
    if (unreachable && releases->count)
        print_error_line("note: releases may be missing, since pip says: %s", unreachable);
    if (releases->count)
        return (struct trouble){0};
    if (unreachable) {
        struct trouble failure = trouble_unreachable(downloader, unreachable);
        failure.has_final_source = trouble.has_final_source;
        return failure;
    }
    bool looked = child_said(&outcome, "No matching distribution") || child_said(&outcome, "ResolutionImpossible");
    return looked ? trouble : trouble_of_failure(downloader, &outcome);
}
