/* Tile IR and link-time code outside a fatbin. Only their headers are read. */
#pragma once

#include "image/module.h"

/* Describes the image that begins with these bytes, all but its sizes. False if it is of neither kind. */
bool bytecode_describe(const void *bytes, size_t size, struct image *image);
