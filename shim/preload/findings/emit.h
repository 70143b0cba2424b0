/* Emits a finding: prints its message and saves the report. A process, or a notebook's cell, emits one finding for each
 * library, architecture and cause, and a second only if an error follows a warning or it names another stub. The data
 * that a finding points to must live as long as the process. */
#pragma once

#include "base/clock.h"
#include "findings/findings.h"
#include "model/report.h"

/* The time by which a diagnosis that starts now must stop reading the libraries that only add detail to its message. */
struct deadline message_deadline(void);

/* Call these two through run_isolated, with a finding that has been judged. When they return, the message is out, even
 * if another thread printed it. `emit` is false if it could not be printed, for lack of time or memory. */
bool emit(const struct finding *finding, struct deadline deadline);
void emit_stored(struct stored_finding *stored, enum severity severity, struct deadline deadline);

/* Prints a note, which is not counted or saved as a finding. Call it through run_isolated. */
void emit_note(struct finding *note);

/* Whether emit_stored has nothing left to do for this finding. */
bool is_emitted(const struct stored_finding *stored, enum severity severity);

/* Adds the packages, the reason and the fix to a finding that has been judged, as emitting it does. */
void finding_complete(struct arena *arena, const struct report *report, struct finding *finding);

/* The library at this path with its package, if an emitted finding names it; or NULL. */
const struct library *emitted_library(const char *path);

size_t findings_emitted(void);

/* Whether this process, or this cell, has printed a finding. */
bool anything_printed(void);

/* Repeats the fix of the latest error, once, since the program's own output may have pushed it off the screen. It
 * opens, reads and waits for nothing. */
void emit_reminder(void);

/* Call it when nothing has been printed since the error. */
void forget_reminder(void);

/* Ends the process if KIMGSHIM_ON_ERROR says so. Call it after an error, on the program's stack. */
void apply_on_error(void);

/* Call in the child after a fork, so that it prints its own messages. */
void emit_after_fork(void);
