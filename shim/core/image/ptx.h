/* PTX: assembly text that the driver compiles. It ends at a NUL, or with the source. */
#pragma once

#include "image/module.h"

/* Describes the PTX that starts the source. If the source is not PTX, returns false and leaves `error` alone. */
bool ptx_describe(const struct source *source, struct image *image, struct parse_error *error);

bool ptx_definitions(const struct source *source, const struct definition_visitor *visitor, struct parse_error *error);
