/* Shows what an installer is downloading, and keeps it within a limit. */
#pragma once

#include "base/arena.h"
#include "kimgshim/common/progress.h"

#include <sys/types.h>

#define NO_LIMIT UINT64_MAX
#define DEFAULT_LIMIT "5GB"
#define LIMIT_OPTION_HELP                                                           \
    "  --limit SIZE   ask before downloading more than this in all, or without a\n" \
    "                 terminal stop there; the default is " DEFAULT_LIMIT "\n"

struct meter {
    struct arena *arena;
    uint64_t limit; /* on `total`; the user is asked before it is passed */
    uint64_t total; /* of the downloads so far */
    struct progress progress;

    /* Of the installer that is running. */
    const char *title;     /* what it fetches, if that is one release; else NULL */
    const char *directory; /* where it writes, if all of that is downloaded; else NULL */
    uint64_t counted;      /* its part of `total` */
    bool announced;        /* it has given a size, so `counted` is not taken from the disk */
};

/* "212 MB", in powers of 1000. */
const char *size_text(struct arena *arena, uint64_t bytes);

/* Reads the value of --limit, or fails. */
uint64_t read_limit(const char *text);

void meter_start(struct meter *meter, const char *title, const char *directory);

/* As a child_watcher. `child` is 0 before the installer has started. */
bool meter_watch(struct meter *meter, const char *line, pid_t child);

/* `downloaded` is where a finished download lies, or NULL. */
void meter_finish(struct meter *meter, const char *downloaded);
