/* Telling the user: the message and the saved report. Call with the lock held. */
#pragma once

#include "report/finding.h"

/* Whether this process has yet to speak of this library, architecture and cause, at this severity or a worse one. */
bool is_unspoken(const struct finding *finding);

/* Does nothing unless is_unspoken. What the finding points to must live as long as the process. */
void speak(const struct finding *finding);

size_t findings_spoken(void);
