/* One line on a terminal that shows what is being read, redrawn in place. */
#pragma once

#include "base/clock.h"

/* {0} shows nothing. */
struct progress {
    bool enabled, drawn;
    struct deadline next_drawing;
    unsigned width;
};

/* Enables the line if standard error is a terminal that can redraw it. */
void progress_start(struct progress *progress);

/* Cheap enough to call for every file and every block. */
__attribute__((format(printf, 2, 3))) void progress_show(struct progress *progress, const char *format, ...);

void progress_clear(struct progress *progress);
