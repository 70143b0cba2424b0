/* The command's temporary directory under TMPDIR, which is removed however the command ends. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* Makes the directory and returns its absolute path, or fails. A process has only one. Unless scratch_remove is called,
 * a helper process removes it just after this one has ended. */
const char *scratch_make(struct arena *arena);
void scratch_remove(void);

/* For downloads: makes the directory, and forks. Only the child returns. The parent waits for it or for a signal,
 * removes the directory, and ends as the child did. */
const char *scratch_begin(struct arena *arena);

/* Sets what the parent says of the environment if a signal ends the child. The text must be a literal. */
void scratch_set_outcome(const char *text);

/* Opens a new file in the directory, which has no name and is inherited across exec. -1, with errno set, if it cannot.
 */
int scratch_file(struct arena *arena);

/* Follows no link and enters no other file system. Whatever cannot be removed stays. */
void remove_tree(const char *path);

/* The size of a file, or of the files under a directory. */
uint64_t bytes_under(const char *directory);
