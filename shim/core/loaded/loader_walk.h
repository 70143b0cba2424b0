/* Calls dl_iterate_phdr, but not during another thread's fork, which would leave the loader's lock held in the child
 * for ever. A fork and a walk wait for each other only briefly, because either may be blocked by the program. */
#pragma once

#include <link.h>

void loader_walk(int (*visit)(struct dl_phdr_info *info, size_t size, void *context), void *context);

/* Call these as the handlers of pthread_atfork. They do nothing in a process that has made no walk. */
void loader_walks_before_fork(void);
void loader_walks_in_parent(void);
void loader_walks_in_child(void);
