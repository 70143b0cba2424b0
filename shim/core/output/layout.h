/* Lays text out for a terminal. In a file or a pipe nothing is wrapped, so that a field stays on one line for grep. */
#pragma once

#include "base/text.h"

enum {
    HEADLINE_INDENT = 4, /* of the later lines of a headline */
    LABEL_WIDTH = 9,
    FIELD_INDENT = 2 + LABEL_WIDTH,
    COMMAND_INDENT = FIELD_INDENT + 2,
};

/* The columns of the terminal; 0 if the descriptor is none. */
size_t terminal_width(int fd);

/* Appends a line that has no newline, broken at spaces to fit `width`, unless that is 0. The lines after the first
 * start at column `indent`. A word that is too long, such as a path, stays whole. */
void layout_add_line(struct text *out, const char *line, size_t indent, size_t width);

/* Does so for each line of a message. A line that starts at COMMAND_INDENT is a command, and is never broken. */
void layout_add_message(struct text *out, const char *message, size_t width);

/* The columns that these bytes take. Codes for colours take none. */
size_t columns_of(const char *bytes, size_t length);
