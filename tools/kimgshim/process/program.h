/* Finds the user's command, checks whether it will accept a preload, and executes it. */
#pragma once

#include "image/elf.h"

#define DEFAULT_PATH "/bin:/usr/bin" /* what execvp searches if PATH is unset */

/* The file that execvp would run for this name, or NULL. */
const char *find_program(struct arena *arena, const char *name);

/* The first of these that find_program finds, or NULL. Any name may be NULL. */
const char *find_any_program(struct arena *arena, const char *const *names, size_t count);

/* False unless the path names an ELF file that can be read. */
bool identify_file(struct arena *arena, const char *path, struct elf_identity *identity);

/* Warns if the command will ignore a preload, and replaces this process with it. If it cannot, prints why and exits. */
_Noreturn void launch(struct arena *arena, char **command);
