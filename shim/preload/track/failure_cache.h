/* Recent failures and what came of them, so that a program which fails in a loop is not diagnosed each time.
 * Call with the lock held. */
#pragma once

#include "runtime/errors.h"
#include "track/events.h"

struct failure {
    const char *call;
    const struct load_error_code *error;
    enum api api;
    enum use use;
    const void *subject; /* a registered host address, or a handle */
    const char *name;    /* what a lookup asked for */
    enum symbol_kind kind;
    const void *image; /* what a load was given: this or `path` */
    const char *path;
    void *stream;

    /* What the driver said afterwards. */
    int device; /* -1 if there is no telling */
    bool lazy;
};

struct stored_finding;

/* Whether the failure has been seen before. *incident may be NULL, if it was none of our business. */
bool failure_cache_find(const struct failure *failure, struct stored_finding **stored);
void failure_cache_add(const struct failure *failure, struct stored_finding *stored);

/* For when an address or handle may come to mean something else. */
void failure_cache_clear(void);
