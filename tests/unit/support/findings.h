/* Findings made from a few facts, and a comparison of their printed text with a file. */
#pragma once

#include "base/text.h"
#include "model/report.h"

/* A failed launch of scale<float> in /app/libops.so, which no package owns. `images` is as for module_of_names. */
struct finding finding_of(struct arena *arena, const char *images, unsigned sm, unsigned cuda);

/* Compares with tests/unit/data/NAME, and frees the text. If they differ, it is saved in NAME.actual for a diff. */
void assert_matches_file(struct text *actual, const char *name);
