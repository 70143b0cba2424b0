/* Emits a finding: prints its message and saves the report. A process emits one finding for each library, architecture
 * and cause, and a second only if an error follows a warning. The data that a finding points to must live as long as
 * the process. */
#pragma once

#include "base/clock.h"
#include "diagnose/findings.h"

/* The time by which a diagnosis that starts now must stop reading the libraries that only add detail to its message. */
struct deadline message_deadline(void);

/* Call these two through run_isolated, with a finding that has been judged. When they return, the message is out, even
 * if another thread printed it. */
void emit(const struct finding *finding, struct deadline deadline);
void emit_stored(struct stored_finding *stored, struct deadline deadline);

/* Whether emit_stored has nothing left to do for this finding. */
bool is_emitted(const struct stored_finding *stored);

size_t findings_emitted(void);

/* Call in the child after a fork, so that it prints its own messages. */
void emit_after_fork(void);
