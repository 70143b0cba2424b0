/* Checks whether the user's command will accept a preload, and executes it. */
#pragma once

#include "base/files.h"
#include "image/elf.h"

/* False unless the path names an ELF file that can be read. */
bool identify_file(struct arena *arena, const char *path, struct elf_identity *identity);

/* Warns if the command will ignore a preload, and replaces this process with it. If it cannot, prints why and exits. */
_Noreturn void launch(struct arena *arena, char **command);
