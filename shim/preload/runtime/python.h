/* Where the calling thread is in its Python program, if there is one. */
#pragma once

#include "model/finding.h"

/* Fills the finding's python_* fields where that is safe. Takes no lock of Python's and changes nothing in it. */
void python_locate(struct arena *arena, struct finding *finding);
