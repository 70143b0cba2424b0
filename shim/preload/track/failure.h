/* A failed call, as its wrapper saw it. */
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
