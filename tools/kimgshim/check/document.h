/* Members of an archive that must be read whole. */
#pragma once

#include "base/source.h"
#include "base/text.h"

/* Appends the source's bytes. False if there are more than `limit`, or memory ran out. */
bool document_read(const struct source *source, size_t limit, struct text *text);
