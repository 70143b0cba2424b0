/* How CUDA runtimes start, and the libraries whose own, static runtime has started. A runtime looks up each of the
 * driver's functions, and then initialises the driver, or closes it if it is too old. Any thread may call these
 * functions, and they make no system call. */
#pragma once

#include "loaded/link_map.h"

/* The code at `caller` has asked dlsym for one of CUDA's names. */
void starters_note_dlsym(const void *handle, const char *name, const void *caller);

/* The thread has asked cuGetProcAddress for this name, which may be NULL. */
void starters_note_entry_point(const char *name);

/* The code at `caller` has called cuInit. */
void starters_note_init(const void *caller, bool succeeded);

/* What its lookups show of a runtime. */
struct runtime_signs {
    unsigned release;      /* the newest major release, times ten, whose functions it looked up with dlsym */
    bool asked_empty_name; /* from 12.0, a runtime tests cuGetProcAddress_v2 in this way, and other code does not */
};

/* The code at `caller` is closing this handle. True if that code is a runtime that looked up the driver's functions in
 * the handle and did not call cuInit, which means that it refused the driver. */
bool starters_note_close(const void *handle, const void *caller, struct runtime_signs *signs);

/* The code at `caller` has found a kernel, so its library is no longer a suspect. NVIDIA's libraries that started
 * earlier are cleared too, because the program continued after using them. */
void starters_note_kernel_found(const void *caller);

/* Forgets the libraries that have been unloaded, since another may get the same addresses. */
void starters_drop_unloaded(void);

/* Gives an address in each library that has started its own runtime and found no kernel, and then NULL. *position
 * starts as 0. */
const void *starters_next_unproven(size_t *position);

/* Call in the child after a fork, which has started nothing. */
void starters_after_fork(void);
