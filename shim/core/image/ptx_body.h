/* Reads the body of a kernel in PTX. */
#pragma once

#include "image/body.h"

/* The function of a body_reader, whose context is a lexer that has just read the kernel's name. */
enum body ptx_read_body(void *context, bool whole);
