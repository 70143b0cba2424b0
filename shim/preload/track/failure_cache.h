/* Describes a failed call, and caches each one with its finding, so that a program which fails in a loop is diagnosed
 * once. An entry lives as long as the handle or kernel that it is about. */
#pragma once

#include "runtime/errors.h"
#include "track/events.h"

#include <stdint.h>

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
    int device; /* asked of the driver after the failure; -1 if it cannot be determined */
};

struct failure_key {
    const void *subject, *call;
    uint64_t name_hash, cell;
    int error, device;
};

/* Makes no system call if the failure is of a name that was not found. */
struct failure_key failure_key_of(const struct failure *failure);

struct stored_finding;
struct cached_failure;

/* Whether the failure has been seen before. *stored is then NULL if there is nothing to report. */
bool failure_cache_find(const struct failure_key *key, struct stored_finding **stored);
void failure_cache_add(const struct failure_key *key, struct stored_finding *stored);

/* Call these three with the lock held. */

/* Drops the failures of one of the driver's handles. */
void failure_cache_drop(struct cached_failure **list);

/* Drops the failures of kernels and variables in loaded objects. Call it when a runtime gives up a module. */
void failure_cache_drop_symbols(void);

/* Drops the failures of all other subjects. Call it when any handle may be reused for something else. */
void failure_cache_drop_unknown(void);

/* Forgets every failure without reading the table, which a fork has left half changed. */
void failure_cache_abandon(void);
