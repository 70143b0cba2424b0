/* Emits a finding: prints its message and saves the report. A process emits one finding for each library, architecture
 * and cause, and a second only if an error follows a warning. The data that a finding points to must live as long as
 * the process. */
#pragma once

#include "model/finding.h"

/* Call without the lock, since it may open the library that demangles names. */
void emit_if_new(const struct finding *finding);

/* Call these two with the lock held. emit does not load the demangler, so it is safe where the loader must not be
 * called. */
void emit(const struct finding *finding);

size_t findings_emitted(void);
