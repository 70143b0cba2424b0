/* gcc's ASan ends a program in which it is not the first library, in case an earlier one replaces malloc. The shim does
 * not, so it turns that check off if only the shim comes earlier. ASAN_OPTIONS, and a program's own function of this
 * name, take precedence. ASan calls in before libc's functions work, so this file uses none. */
#include "hooks/next.h"
#include "hooks/wrappers.h"
#include "loaded/dynamic.h"

#include <stddef.h>

#define OWN_OPTION "verify_asan_link_order=0:"

#pragma weak _r_debug

/* The kernel's own object has a name but no path. */
static bool has_path(const char *name)
{
    while (*name && *name != '/')
        name++;
    return *name;
}

static bool asan_would_be_first(void)
{
    for (const struct link_map *map = &_r_debug ? _r_debug.r_map : NULL; map && (map = map->l_next);) {
        struct dynamic library = {map->l_addr, map->l_ld, NULL};
        if (has_path(map->l_name) && !dynamic_symbol(library, "kimgshim_attach"))
            return dynamic_symbol(library, "__asan_init");
    }
    return false;
}

EXPORT const char *__asan_default_options(void);

/* The options of a later library are appended, so that they still apply. */
const char *__asan_default_options(void)
{
    static char options[4096] = OWN_OPTION;
    const char *(*next)(void) = later_definition("__asan_default_options");
    const char *others = next ? next() : "";
    if (!asan_would_be_first())
        return others;
    char *end = options + sizeof OWN_OPTION - 1;
    for (const char *at = others; at && *at; *end++ = *at++)
        if (end == options + sizeof options - 1)
            return others;
    return options;
}
