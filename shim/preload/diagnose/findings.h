/* Stores every distinct finding of this process, emitted or deferred. Any thread may call these functions. */
#pragma once

#include "base/util.h"
#include "model/finding.h"

#include <stdatomic.h>

/* Lives as long as the process, since the program may keep its error text. Only the atomic members change. */
struct stored_finding {
    struct finding finding;
    bool deferred;
    atomic_uint emitted_in;                      /* see emit.c */
    _Atomic(struct extended_text *) error_texts; /* see error_text.c */
    struct arena arena;
    UT_hash_handle hh;
};

/* Stores the finding with the calling thread's stacks, and returns it, or an equal one stored earlier. NULL if there is
 * no room. `arena` holds the finding, and is left empty if its memory was kept; the caller frees it either way. */
struct stored_finding *findings_store(struct arena *arena, const struct finding *finding, bool deferred);

size_t findings_deferred(void);

/* Call in the child after a fork. If `torn`, the table is forgotten without being read. */
void findings_after_fork(bool torn);
