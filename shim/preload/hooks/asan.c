/* gcc's ASan ends a program in which it is not the first library, in case an earlier one replaces malloc. The shim does
 * not, so it turns that check off. ASAN_OPTIONS, and a program's own function of this name, take precedence. */
#include "hooks/next.h"
#include "hooks/wrappers.h"

#include <stddef.h>

#define OWN_OPTION "verify_asan_link_order=0:"

EXPORT const char *__asan_default_options(void);

/* ASan calls this before libc's functions work. The options of a later library are appended, so that they still apply.
 */
const char *__asan_default_options(void)
{
    static char options[4096] = OWN_OPTION;
    const char *(*next)(void) = later_definition("__asan_default_options");
    const char *others = next ? next() : NULL;
    for (size_t i = sizeof OWN_OPTION - 1; others && *others; i++) {
        if (i == sizeof options - 1)
            return next();
        options[i] = *others++;
    }
    return options;
}
