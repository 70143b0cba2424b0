#include "kimgshim/common/progress.h"

#include "base/util.h"
#include "host/urls.h"
#include "output/layout.h"

#include <stdio.h>

#define ERASE_LINE "\r\033[K"

enum {
    REDRAW_MS = 100
};

void progress_start(struct progress *progress)
{
    progress->width = terminal_width(STDERR_FILENO);
    progress->enabled = progress->width && !same_string(getenv("TERM"), "dumb");
}

void progress_show(struct progress *progress, const char *format, ...)
{
    if (!progress->enabled || !deadline_has_passed(progress->next_drawing))
        return;
    progress->next_drawing = deadline_in(REDRAW_MS);
    struct text words = {0}, line = {0};
    va_list args;
    va_start(args, format);
    text_vaddf(&words, format, args);
    va_end(args);
    text_add_shown(&line, text_str(&words));
    text_free(&words);
    text_truncate(&line, progress->width - 1); /* a line that wraps cannot be erased */
    fprintf(stderr, ERASE_LINE "%s", text_str(&line));
    progress->drawn = true;
    text_free(&line);
}

void progress_clear(struct progress *progress)
{
    if (progress->drawn)
        fputs(ERASE_LINE, stderr);
    progress->drawn = false;
}
