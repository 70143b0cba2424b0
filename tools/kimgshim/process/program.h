/* Finds the user's command, checks whether it will accept a preload, and executes it. */
#pragma once

#include "image/elf.h"

#define DEFAULT_PATH "/bin:/usr/bin" /* what execvp searches if PATH is unset */

/* The file that execvp would run for this name, or NULL. */
const char *find_program(struct arena *arena, const char *name);

/* False unless the path names an ELF file that can be read. */
bool identify_file(struct arena *arena, const char *path, struct elf_identity *identity);

/* Why the loader will not preload into the command, as "PATH is ..."; or NULL. Follows #! lines. */
const char *why_preload_is_ignored(struct arena *arena, const char *name);

/* Replaces this process with the command. If it cannot, prints an error and returns the exit status. */
int become_command(struct arena *arena, char **command);
