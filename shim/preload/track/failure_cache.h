/* Describes a failed call, and caches recent ones with their findings, so that a program which fails in a loop is not
 * diagnosed each time. Call with the lock held. */
#pragma once

#include "runtime/errors.h"
#include "track/events.h"

/* A failed call, as its wrapper saw it. */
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

    /* These two are asked of the driver after the failure. */
    int device; /* -1 if it cannot be determined */
    bool lazy;
};

struct stored_finding;

/* Whether the failure has been seen before. *stored is then NULL if it was not about missing code. */
bool failure_cache_find(const struct failure *failure, struct stored_finding **stored);
void failure_cache_add(const struct failure *failure, struct stored_finding *stored);

/* Call this when an address or handle may be reused for something else. */
void failure_cache_clear(void);
