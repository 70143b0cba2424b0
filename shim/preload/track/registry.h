/* The kernels and variables that programs have registered with a shared runtime. Registering only appends pointers;
 * nothing is parsed until a call fails. Any thread may call these functions. */
#pragma once

#include "base/arena.h"
#include "loaded/link_map.h"
#include "track/events.h"

struct registered_symbol {
    const void *host;
    const char *name; /* the registrant's own string; read it with peek_string, as the registrant may be unloaded */
};

struct symbol_list {
    struct registered_symbol *items;
    size_t count;
};

/* A copy of some of one module's symbols. */
struct registration {
    void **handle;
    enum symbol_kind kind;
    struct symbol_list symbols;
};

/* In order of registration. */
struct registrations {
    struct registration *items;
    size_t count;
};

/* The modules that registered this host address, or this address of a name, each with that one symbol. There are
 * several when translation units or libraries instantiate one template. */
struct registrations registrations_of(struct arena *arena, const void *host);

/* The modules in which this object registered kernels, each with all its kernels. */
struct registrations registrations_by(struct arena *arena, const struct object *object);

/* The module's fatbin wrapper, or NULL if this runtime's handles do not lead to one. */
const void *registered_wrapper(void **handle);

/* The number of kernels registered since the process started, including those that were unregistered. */
size_t registry_kernels_seen(void);

/* False once a registration has been lost. */
bool registry_complete(void);

/* Forgets every registration without reading the table, which a fork has left half changed. */
void registry_abandon(void);
