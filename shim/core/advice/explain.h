/* From what was observed to a cause, a reason and a fix. */
#pragma once

#include "model/report.h"

/* Reads the file at library->path and the package records around it, for its build id, owner and links. */
void library_identify(struct arena *arena, struct library *library);

/* Fills the finding's second half. `report` gives the circumstances: the other GPUs, the machine, what is loaded. */
void finding_explain(struct arena *arena, const struct report *report, struct finding *finding);
