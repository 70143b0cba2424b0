/* Looks for the things that a step of advice relies on: tools, compilers, and the right to change the files. It reads
 * files and variables, and runs nothing. */
#pragma once

#include "model/finding.h"

/* Fills in library->premises, for a library that has been identified and is on this machine's disk. */
void premises_find(struct arena *arena, struct library *library);

/* Sets only what concerns the right to change the files in this directory. */
void premises_find_access(struct arena *arena, const char *directory, struct premises *premises);

/* command.c: sets only what concerns the kimgshim command. */
void premises_find_command(struct arena *arena, struct premises *premises);

/* installers.c: sets only what concerns the tool that changes the library's environment. */
void premises_find_installer(struct arena *arena, struct library *library);

/* installers.c: sets `program` to uv, for the environment at this prefix. Returns whether uv was found. */
bool premises_find_uv(struct arena *arena, const char *prefix, struct premises *premises);

/* build_tools.c: sets only `lacking_build_tools`. `sites` has the directories that the library's Python imports from.
 */
void premises_find_build_tools(struct arena *arena, const struct strings *sites, struct library *library);

/* toolkits.c: sets only what concerns a rebuild. */
void premises_find_compilers(struct arena *arena, struct library *library);
