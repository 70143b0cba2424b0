/* Remembers the inputs that the driver's linker may have dropped. Given a fatbin with no image for the GPU, the linker
 * reports success, and the failure comes later as a kernel that is not found. Any thread may call these functions. */
#pragma once

#include "track/module_ref.h"

/* The driver's log has just shown, on this thread, that some code has no image for the GPU. */
void link_inputs_note_logged_fault(void);

/* Whether any input is remembered. */
bool link_inputs_exist(void);

/* Finds a recent input that was dropped and that held this kernel. */
bool link_input_dropped(struct arena *arena, const char *kernel, const struct target *target, struct module_ref *ref);

/* Forgets every input without reading the table, which a fork has left half changed. */
void link_inputs_abandon(void);
