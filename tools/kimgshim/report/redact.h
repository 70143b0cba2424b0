/* Taking home folders, user names and host names out of what is to be published. */
#pragma once

#include "base/util.h"
#include "model/report.h"

/* A set of host names. Starts as NULL. */
struct host {
    UT_hash_handle hh;
    char name[];
};

/* Returns the set's own copy, so that equal names are equal pointers. NULL for NULL, or when memory ran out. */
const char *hosts_add(struct arena *arena, struct host **hosts, const char *name);

struct private_names {
    const char *home; /* may be NULL */
    struct host *hosts;
};

/* In a path or a sentence: the home folder becomes "~", its user's and other users' names in paths "USER", and host
 * names in paths "HOST". NULL for NULL, or when memory ran out. */
const char *hide_names(struct arena *arena, const struct private_names *private_names, const char *text);

/* Does that to every string in the report, and in its command and variables hides host names anywhere.
 * Drops the host, the pid and the home folder themselves. Check arena->exhausted afterwards. */
void report_hide_names(struct arena *arena, struct host *hosts, struct report *report);
