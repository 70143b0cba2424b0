/* Telling the user: the message and the saved report. A process speaks once of each library, architecture and cause,
 * and again only at a worse severity. What a finding points to must live as long as the process. */
#pragma once

#include "model/finding.h"

/* Call without the lock, since it may open the library that demangles names. */
void emit_if_new(const struct finding *finding);

/* Call these with the lock held. This one is for where the loader may not be called. */
void emit(const struct finding *finding);

size_t findings_emitted(void);
