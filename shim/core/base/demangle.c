#include "base/demangle.h"

#include "base/util.h"

/* The demangler cannot be told to stop, so its callback jumps out of it. The compiler's own jump is used where there
 * is one, because sanitizers intercept libc's, and _FORTIFY_SOURCE renames it to a function that musl lacks. */
#if defined(__clang__) && !defined(__x86_64__)
#include <setjmp.h>
typedef jmp_buf jump_target;
#define SET_JUMP(target) _setjmp(target)
#define JUMP(target) _longjmp(target, 1)
#else
typedef void *jump_target[5];
#define SET_JUMP(target) __builtin_setjmp(target)
#define JUMP(target) __builtin_longjmp(target, 1)
#endif

/* libsupc++ defines this function, but no installed header declares it. It returns 0 on success. */
int gcc_demangle(const char *mangled, void (*add)(const char *piece, size_t length, void *context),
                 void *context) __asm__("__gcclibcxx_demangle_callback");

struct demangling {
    const char *mangled;
    char *readable; /* READABLE_LIMIT bytes, without a closing NUL */
    size_t length;
    jump_target too_long;
};

static demangler_guard *current_guard;

void demangler_set_guard(demangler_guard *guard)
{
    current_guard = guard;
}

/* ThreadSanitizer does not see the compiler's jump, and would count this function as never left. */
__attribute__((no_sanitize_thread)) static void add_piece(const char *piece, size_t length, void *context)
{
    struct demangling *attempt = context;
    if (length > READABLE_LIMIT - attempt->length)
        JUMP(attempt->too_long);
    memcpy(attempt->readable + attempt->length, piece, length);
    attempt->length += length;
}

static bool run_demangler(void *context)
{
    struct demangling *attempt = context;
    if (SET_JUMP(attempt->too_long))
        return false;
    return gcc_demangle(attempt->mangled, add_piece, attempt) == 0;
}

const char *name_demangle(struct arena *arena, const char *mangled)
{
    /* A name without the _Z prefix would be demangled as a type: a kernel named "f" would become "float". */
    if (!mangled || !starts_with(mangled, "_Z") || strlen(mangled) > MANGLED_LIMIT)
        return arena_strdup(arena, mangled);
    struct demangling attempt = {.mangled = mangled, .readable = malloc(READABLE_LIMIT)};
    if (!attempt.readable)
        return arena_exhaust(arena);
    bool whole = current_guard ? current_guard(run_demangler, &attempt) : run_demangler(&attempt);
    const char *name = whole ? arena_strndup(arena, attempt.readable, attempt.length) : arena_strdup(arena, mangled);
    free(attempt.readable);
    return name;
}
