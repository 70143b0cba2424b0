/* What a kernel's code amounts to. A stub is a kernel whose body an #if has removed: it returns at once, or only
 * prints, asserts or traps. */
#pragma once

#include <stdbool.h>
#include <string.h>

enum body {
    BODY_UNREAD = 0, /* also if the image lacks the kernel */
    BODY_UNCLEAR,    /* it is not known to be a stub, and was not seen to store a result */
    BODY_REAL,       /* it stores a result */
    BODY_EMPTY,
    BODY_PRINTS,
    BODY_TRAPS,
    BODY_ASSERTS, /* it never reaches a trap that follows */
};

static inline bool body_is_stub(enum body body)
{
    return body >= BODY_EMPTY;
}

/* Whether running it gives an error that lasts as long as the context. */
static inline bool body_is_fatal(enum body body)
{
    return body >= BODY_TRAPS;
}

/* Completes "the kernel ...", for a stub. */
static inline const char *body_in_words(enum body body)
{
    return body == BODY_EMPTY    ? "does nothing"
           : body == BODY_PRINTS ? "only prints"
           : body == BODY_TRAPS  ? "only traps"
                                 : "only fails an assert";
}

/* The body that does both things. Each is a stub's body, or BODY_UNCLEAR. */
static inline enum body body_with(enum body body, enum body more)
{
    return !body_is_stub(body) || !body_is_stub(more) ? BODY_UNCLEAR : body > more ? body : more;
}

enum {
    BODY_CALLEE_SIZE = 16 /* more than either name below takes */
};

/* The body of a kernel that only calls this function. */
static inline enum body body_of_callee(const char *name)
{
    return strcmp(name, "vprintf") == 0 ? BODY_PRINTS : strcmp(name, "__assertfail") == 0 ? BODY_ASSERTS : BODY_UNCLEAR;
}
