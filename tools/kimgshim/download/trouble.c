/* Turns the failures of pip and uv into one line each. */
#include "base/files.h"
#include "base/util.h"
#include "kimgshim/common/env.h"
#include "kimgshim/download/installer.h"
#include "output/schema.h"

#include <errno.h>

enum {
    LONGEST_QUOTE = 700 /* bytes of an installer's own message */
};

static const char *installer_title(const struct downloader *downloader)
{
    return installer_name(downloader->python.home.installer);
}

static struct trouble disk_full(const struct downloader *downloader, const char *reason)
{
    struct arena *arena = downloader->arena;
    return (struct trouble){
        .kind = TROUBLE_DISK_FULL,
        .message = arena_printf(
            arena, "cannot write the download to the disk under %s%s: %s; TMPDIR names another place",
            or_exit(parent_of(arena, downloader->scratch)), downloader->uses_cache ? " or to the cache" : "", reason)};
}

struct trouble trouble_of_errno(const struct downloader *downloader)
{
    return disk_full(downloader, strerror(errno));
}

struct trouble trouble_unreachable(const struct downloader *downloader, const char *detail)
{
    return (struct trouble){.kind = TROUBLE_UNREACHABLE,
                            .message = arena_printf(downloader->arena, "cannot reach the package index; %s says: %s",
                                                    installer_title(downloader), detail)};
}

/* The installer's errors as one line. pip marks each with "ERROR: ", lists the causes of a conflict, and ends a crash
 * with its cause. Its newer errors and uv's start with "error: " or a cross, and run to the end. */
static const char *quote_errors(const struct downloader *downloader, const struct strings *lines)
{
    struct text quote = {0};
    bool to_end = false, is_cause = false;
    for (size_t i = 0; i < lines->count; i++) {
        const char *line = lines->items[i];
        while (*line == ' ' || (unsigned char)*line > '~') /* uv draws a tree */
            line++;
        if (starts_with(line, "ERROR: ResolutionImpossible")) /* it only points to pip's manual */
            continue;
        bool marked = starts_with(line, "ERROR: ") || starts_with(line, "error: "), last = i + 1 == lines->count;
        to_end |= starts_with(line, "error: ") || (downloader->python.uv && line != lines->items[i]);
        is_cause = starts_with(line, "The conflict is caused by") ||
                   (is_cause && !marked && !starts_with(line, "To fix this"));
        if (marked || to_end || is_cause || (last && (!quote.length || ends_with(text_str(&quote), "Exception:"))))
            text_addf(&quote, "%s%s", quote.length ? " " : "", line + (marked ? strlen("error: ") : 0));
    }
    /* The quote is cut last, because part of a secret may not be recognised as one. */
    const char *shown = downloader_shown(downloader, text_to_arena(downloader->arena, &quote));
    text_add(&quote, *shown ? shown : "nothing");
    text_truncate(&quote, LONGEST_QUOTE);
    text_add(&quote, strlen(shown) > LONGEST_QUOTE ? "..." : "");
    return text_to_arena(downloader->arena, &quote);
}

/* pip last named the package in a line such as "Collecting NAME@ URL (from OTHER)". */
static struct trouble needs_build(const struct downloader *downloader, const struct strings *lines)
{
    const char *what = "a requirement or constraint";
    for (size_t i = 0; i < lines->count; i++)
        if (starts_with(lines->items[i], "Collecting ") || starts_with(lines->items[i], "Processing "))
            what = downloader_shown(downloader, strchr(lines->items[i], ' ') + 1);
    const char *from = strstr(what, " (from ");
    return (struct trouble){.kind = TROUBLE_ONLY_SOURCE,
                            .message = arena_printf(downloader->arena,
                                                    "%.*s is not a wheel, and building it would run its code",
                                                    (int)(from ? (size_t)(from - what) : strlen(what)), what)};
}

struct trouble trouble_of_failure(const struct downloader *downloader, const struct child_outcome *outcome)
{
    static const char *const no_room[] = {"No space left on device", "Disk quota exceeded", "File too large"};
    static const char *const no_connection[] = {"Max retries exceeded",
                                                "error sending request",
                                                "Failed to fetch",
                                                "Read timed out",
                                                "network timeout",
                                                "could not be queried",
                                                "403 Forbidden",
                                                "connection-timeout",
                                                "incomplete-download",
                                                "Connection broken",
                                                "connection-failed",
                                                "network was disabled",
                                                "Network connectivity is disabled"};
    if (child_said(outcome, BUILD_REFUSED))
        return needs_build(downloader, &outcome->lines);
    for (size_t i = 0; i < COUNT_OF(no_room); i++)
        if (child_said(outcome, no_room[i]))
            return disk_full(downloader, no_room[i]);
    const char *quote = quote_errors(downloader, &outcome->lines);
    for (size_t i = 0; i < COUNT_OF(no_connection); i++)
        if (child_said(outcome, no_connection[i]))
            return trouble_unreachable(downloader, quote);
    bool conflict = child_said(outcome, "No solution found") || child_said(outcome, "ResolutionImpossible") ||
                    child_said(outcome, "No matching distribution");
    return (struct trouble){
        .kind = conflict ? TROUBLE_CONFLICT : TROUBLE_INSTALLER,
        .message = arena_printf(downloader->arena, "%s failed, and says: %s", installer_title(downloader), quote)};
}
