#include "kimgshim/gpus/driver_option.h"

#include "base/util.h"
#include "kimgshim/common/env.h"
#include "kimgshim/common/pieces.h"

#include <strings.h>

/* nvidia-smi prints "Driver Version: 575.57.08" among other text in its table, and with -q and --version. */
static struct piece labelled_version(const char *text)
{
    static const char label[] = "driver version";
    const char *found = strcasestr(text, label);
    if (!found)
        return piece_of(text);
    found += strlen(label);
    found += strspn(found, " \t:");
    return (struct piece){found, strcspn(found, " \t\r\n|")};
}

static struct piece without_prefix(struct piece line)
{
    static const char *const prefixes[] = {"cuda version:", "cuda-", "cuda", "r", "v"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t length = strlen(prefixes[i]);
        if (length <= line.length && strncasecmp(line.start, prefixes[i], length) == 0)
            return piece_trim((struct piece){line.start + length, line.length - length});
    }
    return line;
}

const char *driver_option_read(struct arena *arena, const char *text, struct driver_release *release)
{
    const char *version = NULL;
    for (struct piece rest = labelled_version(text), line; piece_next(&rest, "\r\n", &line);) {
        if (piece_matches(line, PATTERNS("driver_version")))
            continue;
        line = without_prefix(line);
        const char *next = arena_strndup(arena, line.start, line.length);
        if (version && !same_string(version, next))
            return NULL;
        version = next;
    }
    return version && driver_parse(version, release) ? version : NULL;
}
