/* The stderr that the program was started with. Descriptor 2 may later hold another file, such as the program's
 * results, which a message would corrupt. Any thread may call these functions. */
#pragma once

#include <stdbool.h>

/* Call once, at start-up. */
void stderr_remember(void);

/* Whether the descriptor leads to that stderr. */
bool is_original_stderr(int fd);

/* Descriptor 2, or else the copy that a program such as pytest keeps while it redirects that. -1 if there is none. */
int original_stderr(void);
