/* The reason for a finding, as one sentence. */
#pragma once

#include "advice/context.h"

void why_write(struct text *out, const struct situation *situation);
