/* The kernels and variables that programs have registered with a shared runtime. Call with the lock held.
 * Registering only appends pointers; nothing is parsed or copied until a call fails. */
#pragma once

#include "base/util.h"
#include "track/events.h"

#include <stddef.h>

struct registered_symbol {
    const void *host;
    const char *name; /* the registrant's own string, which lives until it unregisters */
};

struct registered_module {
    void **handle;
    const void *home; /* an address in the object that registered it */
    struct symbol_list {
        struct registered_symbol *items;
        size_t count;
    } symbols[2]; /* by enum symbol_kind */
    UT_hash_handle hh;
};

struct registration {
    const struct registered_module *module;
    const char *name;
    enum symbol_kind kind;
};

/* Finds the next registration of this host address, starting from a zeroed `registration`.
 * There are several when translation units or libraries instantiate one template. */
bool registry_next(const void *host, struct registration *registration);

/* The first module, in order of registration; hh.next leads to the others. */
const struct registered_module *registry_modules(void);

/* The module's fatbin wrapper, or NULL if this runtime's handles do not lead to one. */
const void *registered_wrapper(const struct registered_module *module);

/* The number of kernels registered since the process started, including those that were unregistered. */
size_t registry_kernels_seen(void);

/* False once a registration has been lost because memory ran out. */
bool registry_complete(void);
