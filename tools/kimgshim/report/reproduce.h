/* The command that reproduces a finding on a simulated GPU. */
#pragma once

#include "base/text.h"
#include "model/report.h"

/* The words, quoted for a shell. A leading "~/" is not quoted, so that the shell expands it. */
const char *quoted_command(struct arena *arena, const struct strings *words);

/* Appends the report's last section, which ends with the command and stays under 8 KiB. */
void reproduce_add_section(struct text *out, const struct report *report, const struct finding *finding, bool several);
