/* What `run` and `simulate` share: the shim's options, and the environment that loads it. */
#pragma once

#include "base/arena.h"

enum {
    OPTION_REPORT = 256,
    OPTION_ON_ERROR = 257,
    FIRST_OTHER_OPTION = 258,
};

/* Lines of --help. */
#define SHIM_OPTIONS_HELP                                                              \
    "  --report DIR       also save each finding in DIR, for 'kimgshim report'\n"      \
    "  --on-error ACTION  after an error: continue (default), exit with status 209,\n" \
    "                     or abort\n"
#define LAUNCH_STATUS_HELP                                                              \
    "Exit status: COMMAND's own; 125 if kimgshim itself fails; 126 if COMMAND cannot\n" \
    "be executed; 127 if it is not found.\n"

/* Sets the variable for --report or --on-error, from optarg. */
void take_shim_option(int option);

/* Puts a library first in LD_PRELOAD, so that no other hides its functions, and drops any with the same file name. */
void preload(struct arena *arena, const char *path);

/* Puts a library's directory first in LD_LIBRARY_PATH, and returns it as it is written there. */
const char *put_on_library_path(struct arena *arena, const char *library);

/* Takes every library of that file name out of LD_PRELOAD. */
void drop_preload(struct arena *arena, const char *file_name);

/* Preloads the shim with its whole search for stubs, and makes the paths in its variables absolute. */
void preload_shim(struct arena *arena);

/* Puts "name=value" in ASAN_OPTIONS, unless the user has chosen a value. */
void default_asan_option(struct arena *arena, const char *name, const char *value);
