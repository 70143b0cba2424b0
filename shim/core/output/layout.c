#include "output/layout.h"

#include "base/util.h"

#include <sys/ioctl.h>

enum {
    USUAL_WIDTH = 80,
    NARROWEST_TEXT = 24, /* an indent that leaves less room than this is given up */
};

size_t terminal_width(int fd)
{
    struct winsize size = {0};
    if (ioctl(fd, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : USUAL_WIDTH;
}

size_t columns_of(const char *bytes, size_t length)
{
    size_t columns = 0;
    bool in_code = false;
    for (const char *at = bytes; at < bytes + length; at++) {
        columns += !in_code && *at != '\033' && (*at & 0xc0) != 0x80;
        in_code = in_code ? *at != 'm' : *at == '\033';
    }
    return columns;
}

/* An option, a setting or a path. */
static bool is_typed(const char *word)
{
    return (word[0] == '-' && word[1] != '>') || strcspn(word, "=/") < strcspn(word, " ");
}

/* Words that the reader would copy together stay together, as in -gencode arch=..., or A="8.6 12.0" B=1. */
static const char *end_of_phrase(const char *word)
{
    for (bool quoted = false;; word++) {
        bool typed = is_typed(word);
        for (; *word && *word != ' '; word++)
            quoted ^= *word == '"';
        quoted &= strchr(word, '"') != NULL;
        if (!*word || !(quoted || (typed && !is_in(word[-1], ",;:)") && word[1] != '(' && is_typed(word + 1))))
            return word;
    }
}

void layout_add_line(struct text *out, const char *line, size_t indent, size_t width)
{
    size_t margin = indent + NARROWEST_TEXT > width ? HEADLINE_INDENT : indent, column = 0;
    while (width && *line) {
        const char *word = line + strspn(line, " "), *end = end_of_phrase(word);
        /* A label keeps the first word of its value, and a table's row keeps its cells. */
        if (column > indent && *word && column + columns_of(line, (size_t)(end - line)) > width) {
            text_addf(out, "\n%*s", (int)margin, "");
            column = margin;
            indent = margin;
            line = word;
        }
        text_add_bytes(out, line, (size_t)(end - line));
        column += columns_of(line, (size_t)(end - line));
        line = end;
    }
    text_addf(out, "%s\n", line);
}

void layout_add_message(struct text *out, const char *message, size_t width)
{
    struct text line = {0};
    for (size_t length; *message; message += length + (message[length] == '\n')) {
        size_t spaces = strspn(message, " ");
        length = strcspn(message, "\n");
        text_truncate(&line, 0);
        text_add_bytes(&line, message, length);
        layout_add_line(out, text_str(&line), spaces ? FIELD_INDENT : HEADLINE_INDENT,
                        spaces < COMMAND_INDENT ? width : 0);
    }
    text_free_part(out, &line);
}
