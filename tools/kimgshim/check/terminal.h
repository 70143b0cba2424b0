/* Prints text for a terminal or a log, and a progress line. page_print escapes its output, so it is safe for names from
 * files. */
#pragma once

#include "base/text.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
};

struct page page_start(void);

__attribute__((format(printf, 3, 4))) void page_print(struct page *page, enum style style, const char *format, ...);

/* Starts a line such as "  why:     ". An empty label continues the one before. */
void page_label(struct page *page, const char *label);

void page_end_line(struct page *page);

/* False if memory ran out at any time. */
bool page_finish(struct page *page);

/* One line on a terminal that shows what is being read, redrawn in place. {0} shows nothing. */
struct progress {
    bool enabled, drawn;
    uint64_t due_ms;
    unsigned width;
};

/* Enables the line if standard error is a terminal that can redraw it. */
void progress_start(struct progress *progress);

/* Cheap enough to call for every file and every block. */
void progress_show(struct progress *progress, size_t files, const char *path);

void progress_clear(struct progress *progress);
