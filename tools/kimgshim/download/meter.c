#include "kimgshim/download/meter.h"

#include "base/util.h"
#include "kimgshim/common/cli.h"
#include "kimgshim/process/scratch.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>

enum {
    SMALLEST_SHOWN = 1000000 /* among many downloads */
};

static const char prefixes[] = "kMGT";

const char *size_text(struct arena *arena, uint64_t bytes)
{
    double size = (double)bytes / 1000;
    size_t unit = 0;
    for (; size >= 999.5 && prefixes[unit + 1]; unit++)
        size /= 1000;
    return arena_printf(arena, "%.*f %cB", size < 9.95, size, prefixes[unit]);
}

/* Reads "5GB", "1.5 GiB" or "300 kB". Returns the text after it, or NULL. */
static const char *size_parse(const char *text, uint64_t *bytes)
{
    char *end;
    double size = strtod(text, &end);
    if (!isdigit((unsigned char)*text))
        return NULL;
    const char *unit = end + strspn(end, " ");
    const char *prefix = strchr(prefixes, is_in(*unit, "kK") ? 'k' : toupper((unsigned char)*unit));
    if (!*unit || !prefix)
        return NULL;
    bool binary = unit[1] == 'i';
    for (const char *step = prefixes; step <= prefix; step++)
        size *= binary ? 1024 : 1000;
    *bytes = size < (double)INT64_MAX ? (uint64_t)size : NO_LIMIT;
    return unit + 1 + binary + is_in(unit[1 + binary], "Bb");
}

uint64_t read_limit(const char *text)
{
    uint64_t limit;
    const char *rest = size_parse(text, &limit);
    if (!rest || *rest)
        fail_usage("--limit takes a size such as 500MB or 20GB, not '%s'", text);
    return limit;
}

/* Asks whether the downloads may go on to `needed` bytes, while the installer is paused. */
static bool may_reach(struct meter *meter, uint64_t needed, pid_t child)
{
    if (needed <= meter->limit)
        return true;
    uint64_t raised = needed > 2 * meter->limit ? needed : 2 * meter->limit;
    bool agreed = false;
    if (can_ask()) {
        if (child)
            kill(child, SIGSTOP);
        progress_clear(&meter->progress);
        agreed = ask_user(arena_printf(meter->arena, "this passes the download limit of %s. Go on, up to %s?",
                                       size_text(meter->arena, meter->limit), size_text(meter->arena, raised)));
        if (child)
            kill(child, SIGCONT);
    }
    meter->limit = agreed ? raised : meter->limit;
    return agreed;
}

static bool count(struct meter *meter, uint64_t bytes, pid_t child)
{
    uint64_t total = meter->total - meter->counted + bytes;
    if (!may_reach(meter, total, child))
        return false;
    meter->total = total;
    meter->counted = bytes;
    return true;
}

void meter_start(struct meter *meter, const char *title, const char *directory)
{
    progress_start(&meter->progress);
    meter->title = title;
    meter->directory = directory;
    meter->counted = 0;
    meter->announced = false;
}

/* pip says "Downloading ops-1.0-py3-none-any.whl (2.1 MB)", and uv "Downloading ops (2.0MiB)". Both omit the size
 * if the server gives none, so the files on disk are counted until a line has given a size. */
bool meter_watch(struct meter *meter, const char *line, pid_t child)
{
    if (!line) {
        uint64_t on_disk = meter->directory ? bytes_under(meter->directory) : 0;
        progress_show(&meter->progress, "%s %s", size_text(meter->arena, meter->directory ? on_disk : meter->total),
                      meter->directory ? "on disk so far" : "asked for so far; waiting for the installer");
        return meter->announced || count(meter, on_disk, child);
    }
    const char *bracket = starts_with(line, "Downloading ") ? strrchr(line, '(') : NULL;
    uint64_t size;
    if (!bracket || strstr(line, ".metadata (") || !size_parse(bracket + 1, &size))
        return true;
    const char *named = line + strlen("Downloading ");
    named = file_name_of(arena_strndup(meter->arena, named, strcspn(named, " ?#")));
    progress_clear(&meter->progress);
    if (meter->title || size >= SMALLEST_SHOWN)
        print_error_line("downloading %s (%s)", meter->title ? meter->title : named, size_text(meter->arena, size));
    bool first = !meter->announced;
    meter->announced = true;
    return count(meter, size + (first ? 0 : meter->counted), child);
}

void meter_finish(struct meter *meter, const char *downloaded)
{
    progress_clear(&meter->progress);
    if (meter->announced || !downloaded)
        return;
    meter->total -= meter->counted;
    meter->counted = bytes_under(downloaded);
    meter->total += meter->counted;
}
