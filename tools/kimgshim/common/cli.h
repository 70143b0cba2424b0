/* The entry points of the subcommands, and how they read options, print errors and end. */
#pragma once

#include <getopt.h>
#include <stdbool.h>

/* Each gets the arguments from its own name onwards, and returns the exit status. */
int check_main(int argc, char **argv);
int find_main(int argc, char **argv);
int fix_main(int argc, char **argv);
int path_main(int argc, char **argv);
int report_main(int argc, char **argv);
int run_main(int argc, char **argv);
int simulate_main(int argc, char **argv);

enum {
    EXIT_ERROR = 2,
    EXIT_CANNOT_START = 125, /* these three as in env(1) */
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
};

/* Names the running subcommand, and the exit status that it documents for a failure of its own. */
void set_subcommand(const char *name, int status_of_failure);

/* Exits with `status`, or fails if any output was lost, so that incomplete output is not taken for complete output. */
_Noreturn void finish(int status);

/* Prints "kimgshim: MESSAGE" as one line, which a terminal gets wrapped. It is escaped, so that the arguments may be
 * names from files. */
__attribute__((format(printf, 1, 2))) void print_error_line(const char *format, ...);

/* Prints a command that such a line has announced, on a line of its own. */
void print_error_command(const char *command);

/* These two print in the same way, and exit with the running subcommand's status for a failure. The second ends with a
 * pointer to its --help. */
__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *format, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void fail_usage(const char *format, ...);

/* Whether there is a user at a terminal, and whether that user answers yes. */
bool can_ask(void);
bool ask_user(const char *question);

/* Sets *value to optarg. It fails if the option was already given with another value, which would be lost. */
void take_once(const char *option, const char **value);

/* As getopt_long, but it prints `help` and exits for 'h', and fails for a bad option. `letters` starts with ":" or
 * "+:". */
int next_option(int argc, char **argv, const char *letters, const struct option *known, const char *help);
