/* Paths, directories and whole files. A NULL path, as a failed allocation leaves, counts as one that does not exist. */
#pragma once

#include "base/arena.h"
#include "base/source.h"
#include "base/text.h"

#include <sys/types.h>

/* The directory above, or NULL at the top. The root is "", so that "%s/name" works for it too. */
const char *parent_of(struct arena *arena, const char *path);

/* "DIRECTORY/NAME". */
const char *path_in(struct arena *arena, const char *directory, const char *name);

/* The absolute path with every link followed; NULL, with errno set, if there is no such file. */
const char *real_path(struct arena *arena, const char *path);

/* The absolute path with its directories resolved and its file name unchanged; or NULL. */
const char *clean_path(struct arena *arena, const char *path);

/* Whether the path only names a file descriptor, as /proc/self/fd/3 does. */
bool path_is_descriptor(const char *path);

bool path_exists(const char *path);

#define DEFAULT_PATH "/bin:/usr/bin" /* what execvp searches if PATH is unset */

/* The file that execvp would run for this name, or NULL. */
const char *find_program(struct arena *arena, const char *name);

/* The first of these that find_program finds, or NULL. */
const char *find_any_program(struct arena *arena, const char *const *names, size_t count);

/* The names in a directory that have this prefix and suffix, sorted. */
struct strings directory_list(struct arena *arena, const char *directory, const char *prefix, const char *suffix);

/* Makes the directory and those above it. False with errno set. */
bool make_directories(const char *path, mode_t mode);

/* Opens a regular file, and never any other kind. After success, call source_close. */
bool source_open(const char *path, struct source *source);

/* Closes the source's descriptor, if it has one. */
void source_close(const struct source *source);

/* Appends the source's bytes. False if there are more than `limit`, or memory ran out. */
bool source_read_all(const struct source *source, size_t limit, struct text *text);

/* The same for a descriptor of any kind, such as a pipe or a file under /proc. Returns 0 or an errno; that is EFBIG if
 * there are more than `limit` bytes, of which the first `limit` have then been appended. */
int descriptor_read_all(int fd, size_t limit, struct text *text);

/* Waits for room if the descriptor is non-blocking. Returns 0 or an errno. */
int descriptor_write_all(int fd, const char *bytes, size_t length);

/* Up to `limit` bytes of a regular file with a NUL after them, or NULL. `length` may be NULL. */
char *read_small_file(struct arena *arena, const char *path, size_t limit, size_t *length);
