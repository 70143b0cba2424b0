/* A directory for downloads, which is removed however the command ends. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* Makes the directory under TMPDIR, and forks. Only the child returns, with the directory's absolute path. The parent
 * waits for it or for a signal, removes the directory, and ends as the child did. On failure, prints an error and
 * returns NULL. */
const char *scratch_begin(struct arena *arena);

/* The size of the files under a directory. */
uint64_t bytes_under(const char *directory);
