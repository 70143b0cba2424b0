/* How a simulated run will differ from the one in a report. */
#pragma once

#include "kimgshim/simulate/plan.h"

/* One line on stderr for each difference. */
void name_differences(struct arena *arena, const struct plan *plan, const struct report *report);
