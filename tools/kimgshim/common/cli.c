#include "kimgshim/common/cli.h"

#include "base/text.h"
#include "base/util.h"
#include "host/urls.h"
#include "output/layout.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *subcommand = "";
static int failure_status = EXIT_ERROR;

void set_subcommand(const char *name, int status_of_failure)
{
    subcommand = name;
    failure_status = status_of_failure;
}

void finish(int status)
{
    /* stdio does not keep the errno of a failed write, so one more byte is written to learn it. */
    if (ferror(stdout))
        putchar('\n');
    if (fflush(stdout) != 0)
        fail("cannot write to standard output: %s", strerror(errno));
    if (ferror(stdout))
        fail("cannot write to standard output: a part of it was lost");
    exit(status);
}

__attribute__((format(printf, 2, 0))) static void print_line(const char *command, const char *format, va_list args)
{
    struct text raw = {0}, line = {0}, lines = {0};
    text_vaddf(&raw, format, args);
    text_add(&line, "kimgshim: ");
    text_add_shown(&line, text_str(&raw));
    if (command)
        text_addf(&line, "; see 'kimgshim %s%s--help'", command, *command ? " " : "");
    layout_add_line(&lines, text_str(&line), HEADLINE_INDENT, terminal_width(STDERR_FILENO));
    fputs(raw.failed || line.failed || lines.failed ? "kimgshim: out of memory\n" : text_str(&lines), stderr);
    text_free(&raw);
    text_free(&line);
    text_free(&lines);
}

void print_error_command(const char *command)
{
    struct text shown = {0};
    text_add_shown(&shown, command);
    fprintf(stderr, "%*s%s\n", HEADLINE_INDENT + 2, "", text_str(&shown));
    text_free(&shown);
}

void print_error_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line(NULL, format, args);
    va_end(args);
}

void fail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line(NULL, format, args);
    va_end(args);
    exit(failure_status);
}

void fail_usage(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line(subcommand, format, args);
    va_end(args);
    exit(failure_status);
}

int next_option(int argc, char **argv, const char *letters, const struct option *known, const char *help)
{
    int option = getopt_long(argc, argv, letters, known, NULL);
    if (option == 'h') {
        fputs(help, stdout);
        finish(0);
    }
    const char *word = argv[optind - 1];
    if (option == ':')
        fail_usage("%s needs a value", word);
    if (option == '?' && optopt && strncmp(word, "--", 2) != 0)
        fail_usage("unknown option -%c", optopt);
    if (option == '?')
        fail_usage("unknown option %s", word);
    return option;
}

void take_once(const char *option, const char **value)
{
    if (*value && strcmp(*value, optarg) != 0)
        fail_usage("%s can be given only once", option);
    *value = optarg;
}

bool can_ask(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

bool ask_user(const char *question)
{
    char answer[BUFSIZ] = "";
    fprintf(stderr, "kimgshim: %s [y/N] ", question);
    if (!fgets(answer, sizeof answer, stdin))
        fputs("\n", stderr);
    return is_in(answer[strspn(answer, " ")], "yY");
}
