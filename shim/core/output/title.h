/* The short name by which a headline and CUDA's error text identify code. Nothing is escaped. */
#pragma once

#include "base/text.h"
#include "model/finding.h"

/* Appends the name of what holds the finding's code, or of what loaded run-time code. False if nothing is known. */
bool title_of_finding(struct text *out, const struct finding *finding);
