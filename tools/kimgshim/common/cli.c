#include "kimgshim/common/cli.h"

#include "host/urls.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static void print_line(const char *command, const char *format, va_list args)
{
    struct text raw = {0}, line = {0};
    text_vaddf(&raw, format, args);
    text_add_shown(&line, text_str(&raw));
    if (command)
        text_addf(&line, "; see 'kimgshim %s%s--help'", command, *command ? " " : "");
    fprintf(stderr, "kimgshim: %s\n", raw.failed || line.failed ? "out of memory" : text_str(&line));
    text_free(&raw);
    text_free(&line);
}

void print_error_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line(NULL, format, args);
    va_end(args);
}

void print_usage_error(const char *command, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line(command, format, args);
    va_end(args);
}

void print_option_error(const char *command, int returned, char **argv)
{
    const char *word = argv[optind - 1];
    if (returned == ':')
        print_usage_error(command, "%s needs a value", word);
    else if (optopt && strncmp(word, "--", 2) != 0)
        print_usage_error(command, "unknown option -%c", optopt);
    else
        print_usage_error(command, "unknown option %s", word);
}
