#include "kimgshim/report/escape.h"

#include "host/urls.h"

#include <string.h>

enum {
    LONGEST_LINE = 2000,
    SHORTEST_FENCE = 3,
    LONGEST_SPAN_MARK = 80, /* GitHub does not take a longer run of backticks for a code span */
    LONGEST_FENCE = 255,    /* GitHub cannot tell longer fences apart */
    LABEL_WIDTH = 16,
};

static size_t longest_backtick_run(const char *string)
{
    size_t longest = 0;
    while ((string = strchr(string, '`'))) {
        size_t run = strspn(string, "`");
        longest = run > longest ? run : longest;
        string += run;
    }
    return longest;
}

static void add_backticks(struct text *out, size_t count)
{
    while (count--)
        text_add(out, "`");
}

static struct text escaped_within(const char *string, size_t limit)
{
    struct text escaped = {0};
    text_add_shown(&escaped, string);
    if (escaped.length > limit) {
        text_truncate(&escaped, limit);
        text_add(&escaped, "...");
    }
    return escaped;
}

/* Returns a copy that a mark of at most `longest_mark` backticks can enclose. In a run of that length, the last
 * backtick is escaped. */
static struct text enclosable(const struct text *text, size_t longest_mark)
{
    struct text copy = {.failed = text->failed};
    size_t run = 0;
    for (const char *at = text_str(text); *at; at++) {
        run = *at == '`' ? run + 1 : 0;
        if (run == longest_mark) {
            text_add(&copy, "\\x60");
            run = 0;
        } else {
            text_add_bytes(&copy, at, 1);
        }
    }
    return copy;
}

void markdown_add_code(struct text *out, const char *string, size_t limit)
{
    struct text escaped = escaped_within(string, limit), code = enclosable(&escaped, LONGEST_SPAN_MARK);
    text_free(&escaped);
    size_t run = longest_backtick_run(text_str(&code));
    /* Padding is safe, because Markdown removes one space from each end of a code span. */
    const char *padding = run || !code.length || code.data[0] == ' ' ? " " : "";
    add_backticks(out, run + 1);
    text_addf(out, "%s%s%s", padding, text_str(&code), padding);
    add_backticks(out, run + 1);
    text_free_part(out, &code);
}

void markdown_add_fenced(struct text *out, const char *language, const struct text *lines)
{
    struct text shown = {.failed = lines->failed};
    text_add_hiding_urls(&shown, text_str(lines));
    struct text code = enclosable(&shown, LONGEST_FENCE);
    text_free(&shown);
    size_t run = longest_backtick_run(text_str(&code));
    size_t fence = run < SHORTEST_FENCE ? SHORTEST_FENCE : run + 1;
    add_backticks(out, fence);
    text_addf(out, "%s\n%s", language, text_str(&code));
    add_backticks(out, fence);
    text_add(out, "\n");
    text_free_part(out, &code);
}

void block_add(struct block *block, const char *format, ...)
{
    if (block->skipped) {
        block->skipped++;
        return;
    }
    struct text raw = {0};
    va_list args;
    va_start(args, format);
    text_vaddf(&raw, format, args);
    va_end(args);
    struct text line = escaped_within(text_str(&raw), LONGEST_LINE);
    if (block->lines.length + line.length < BLOCK_SIZE)
        text_addf(&block->lines, "%s\n", text_str(&line));
    else
        block->skipped++;
    text_free_part(&block->lines, &raw);
    text_free_part(&block->lines, &line);
}

void block_add_labelled(struct block *block, const char *label, const char *value)
{
    int used = (int)strnlen(label, LABEL_WIDTH - 2) + 1;
    if (value)
        block_add(block, "%s:%*s%s", label, LABEL_WIDTH - used, "", value);
}

void markdown_add_block(struct text *out, const char *title, struct block *block)
{
    if (block->skipped)
        text_addf(&block->lines, "... and %zu more\n", block->skipped);
    if (block->lines.length || block->lines.failed) {
        text_addf(out, "\n%s\n\n", title);
        markdown_add_fenced(out, "text", &block->lines);
    }
    text_free(&block->lines);
    *block = (struct block){0};
}
