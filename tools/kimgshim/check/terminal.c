#include "kimgshim/check/terminal.h"

#include "base/text.h"
#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum {
    LABEL_WIDTH = 9 /* as in the shim's messages */
};

struct page page_start(void)
{
    return (struct page){.colour = wants_colour(STDOUT_FILENO)};
}

void page_print(struct page *page, enum style style, const char *format, ...)
{
    static const char *const codes[] = {
        [STYLE_LABEL] = "1", [STYLE_GOOD] = "32", [STYLE_NOTABLE] = "33", [STYLE_BAD] = "1;31"};
    struct text words = {0};
    va_list args;
    va_start(args, format);
    text_vaddf(&words, format, args);
    va_end(args);
    bool styled = page->colour && style != STYLE_PLAIN;
    if (styled)
        text_addf(&page->line, "\033[%sm", codes[style]);
    text_add_escaped(&page->line, text_str(&words));
    text_add(&page->line, styled ? "\033[0m" : "");
    text_free_part(&page->line, &words);
}

void page_label(struct page *page, const char *label)
{
    page_print(page, STYLE_PLAIN, "  ");
    page_print(page, STYLE_LABEL, "%-*s", LABEL_WIDTH, label);
}

void page_end_line(struct page *page)
{
    puts(text_str(&page->line));
    text_truncate(&page->line, 0);
}

bool page_finish(struct page *page)
{
    bool failed = page->line.failed;
    text_free(&page->line);
    return !failed;
}

#define ERASE_LINE "\r\033[K"

enum {
    REDRAW_MS = 100,
    USUAL_WIDTH = 80,
};

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void progress_start(struct progress *progress)
{
    struct winsize size = {0};
    progress->enabled = isatty(STDERR_FILENO) && !same_string(getenv("TERM"), "dumb");
    if (progress->enabled)
        ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    progress->width = size.ws_col ? size.ws_col : USUAL_WIDTH;
}

void progress_show(struct progress *progress, size_t files, const char *path)
{
    if (!progress->enabled || now_ms() < progress->due_ms)
        return;
    progress->due_ms = now_ms() + REDRAW_MS;
    struct text line = {0};
    text_addf(&line, "checking file %zu: ", files);
    text_add_escaped(&line, file_name_of(path));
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
