/* Stores every distinct finding of this process, emitted or deferred. Any thread may call these functions. */
#pragma once

#include "base/util.h"
#include "model/finding.h"

#include <stdatomic.h>

enum disposition {
    DISPOSITION_IGNORE,   /* the failure is not about missing code */
    DISPOSITION_NESTED,   /* an outer wrapper of ours will see the same failure, with more facts */
    DISPOSITION_EXPECTED, /* healthy runs have this failure, so it is printed only if it reaches the program */
    DISPOSITION_DEFER,    /* a program may survive it, so it is printed also if the program then fails */
    DISPOSITION_EMIT,
};

/* Lives as long as the process, since the program may keep its error text. Only the atomic members change. */
struct stored_finding {
    struct finding finding;
    enum disposition disposition;
    const char *brief;                           /* if it is deferred: its message for an abort; see ending.c */
    _Atomic int64_t time;                        /* of its latest occurrence; see suspects.c */
    atomic_uint emitted_in[2];                   /* for each severity; see emit.c */
    _Atomic(struct extended_text *) error_texts; /* see error_text.c */
    _Atomic(const char *) log_line;              /* see refusal.c */
    UT_hash_handle hh;
};

/* Stores the finding, with the calling thread's stacks if it has just occurred, and returns it, or an equal one stored
 * earlier. NULL if there is no room. `arena` holds the finding, and is left empty if its memory was kept; the caller
 * frees it either way. */
struct stored_finding *findings_store(struct arena *arena, const struct finding *finding, bool with_stacks,
                                      enum disposition disposition);

size_t findings_deferred(void);

/* Call in the child after a fork. If `torn`, the table is forgotten without being read. */
void findings_after_fork(bool torn);
