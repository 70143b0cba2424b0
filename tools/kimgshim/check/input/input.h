/* The readers of the inputs of `kimgshim check`: directories, archives and streamed ELF files. */
#pragma once

#include "image/inventory.h"
#include "kimgshim/check/results.h"

/* walk.c: checks every path that was given. A file with several names is checked once. */
void walk_paths(struct results *results);

/* archive.c: checks every member. False, with nothing done, if the file is not an archive. */
bool check_archive(struct results *results, const struct input *input);

/* elf_stream.c: reads a host ELF file from a stream. Fills `standard` as inventory_read would, and `embedded` with the
 * fatbins in data sections. Small modules are opened, and with `names_wanted` all modules are. Returns whether the file
 * names one of PyTorch's libraries. */
bool elf_stream_read(struct arena *arena, const struct source *source, bool names_wanted, struct inventory *standard,
                     struct inventory *embedded);
