/* The libraries that have started CUDA, as one with a static runtime does when it is first used. It looks the driver
 * up, and initialises it unless the driver is too old. Any thread may call these functions, and they make no system
 * call. */
#pragma once

#include "base/link_map.h"

/* `address` is in the library. A lookup alone is little evidence, since cuBLASLt makes one when it is loaded. */
void starters_note_lookup(const void *address);
void starters_note_init(const void *address);

/* A shim that Python has opened sees neither, so any library may have started. */
void starters_are_unseen(void);

/* False if the library is known not to have initialised the driver. */
bool may_have_started(const struct object *object);

/* An address in the library that made the latest lookup; NULL if the program has got on with GPU code since. */
const void *latest_starter(void);
