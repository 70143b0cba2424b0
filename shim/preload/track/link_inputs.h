/* Inputs that the driver's linker left out. Given a fatbin with no image for the GPU it reports success, and the
 * failure comes later, as a kernel that is not found. Call with the lock held. */
#pragma once

#include "track/module_ref.h"

/* The code of a recent such input that held this kernel; or NULL. Valid while the lock is held. */
const struct code *left_out_with(const char *kernel);
