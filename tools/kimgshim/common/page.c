#include "kimgshim/common/page.h"

#include "advice/steps.h"
#include "base/util.h"
#include "host/urls.h"
#include "output/layout.h"

#include <stdio.h>

struct page page_start(void)
{
    return (struct page){.colour = wants_colour(STDOUT_FILENO), .width = terminal_width(STDOUT_FILENO)};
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
    text_add_shown(&page->line, text_str(&words));
    text_add(&page->line, styled ? "\033[0m" : "");
    text_free(&words);
}

void page_label(struct page *page, const char *label)
{
    page_print(page, STYLE_PLAIN, "  ");
    page_print(page, STYLE_LABEL, "%-*s", LABEL_WIDTH, label);
    page->indent = FIELD_INDENT;
}

void page_end_cells(struct page *page)
{
    page->indent = columns_of(text_str(&page->line), page->line.length);
}

static void end_line(struct page *page, size_t width)
{
    struct text lines = {0};
    layout_add_line(&lines, text_str(&page->line), page->indent ? page->indent : HEADLINE_INDENT, width);
    fputs(text_str(&lines), stdout);
    text_free(&lines);
    text_free(&page->line);
    page->indent = 0;
}

void page_end_line(struct page *page)
{
    end_line(page, page->width);
}

void page_end_whole_line(struct page *page)
{
    end_line(page, 0);
}

static void print_command(struct page *page, const char *command)
{
    page_print(page, STYLE_PLAIN, "%*s%s", COMMAND_INDENT, "", command);
    page_end_whole_line(page);
}

void page_step(struct page *page, const char *label, const char *step)
{
    const char *command = step_command(step);
    page_label(page, label);
    page_print(page, STYLE_PLAIN, "%.*s", (int)(command ? (size_t)(command - 1 - step) : strlen(step)), step);
    page_end_line(page);
    if (command)
        print_command(page, command);
}

void page_command(struct page *page, const char *label, const char *command)
{
    page_label(page, label);
    page_print(page, STYLE_PLAIN, "%s", page->width ? "" : command);
    page_end_whole_line(page);
    if (page->width)
        print_command(page, command);
}
