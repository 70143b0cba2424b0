/* Prints text for a terminal or a log. page_print escapes its output, so it is safe for names from files. */
#pragma once

#include "base/text.h"

#include <stdbool.h>

enum style {
    STYLE_PLAIN,
    STYLE_LABEL,
    STYLE_GOOD,
    STYLE_NOTABLE,
    STYLE_BAD,
};

struct page {
    struct text line;
    bool colour;
    size_t width;  /* of the terminal, or 0 */
    size_t indent; /* of the line's value, once it has a label or cells */
};

struct page page_start(void);

__attribute__((format(printf, 3, 4))) void page_print(struct page *page, enum style style, const char *format, ...);

/* Starts a line such as "  why:     ". An empty label continues the one before. */
void page_label(struct page *page, const char *label);

/* Marks the end of a row's cells, so that the rest is wrapped within the last column. */
void page_end_cells(struct page *page);

/* On a terminal the first wraps the line, and the second does not. */
void page_end_line(struct page *page);
void page_end_whole_line(struct page *page);

/* Prints a step of advice, with its command on a line of its own. */
void page_step(struct page *page, const char *label, const char *step);

/* Prints a command under its label, or in a pipe beside it. */
void page_command(struct page *page, const char *label, const char *command);
