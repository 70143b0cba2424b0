#include "host/process.h"

#include "base/files.h"
#include "base/util.h"
#include "catalog/variables.h"
#include "host/arguments.h"
#include "host/components.h"
#include "loaded/objects.h"

#include <limits.h>
#include <sys/utsname.h>

static const char *find_variable(const struct strings *variables, const char *name)
{
    for (size_t i = 0, length = strlen(name); i < variables->count; i++)
        if (starts_with(variables->items[i], name) && variables->items[i][length] == '=')
            return variables->items[i] + length + 1;
    return NULL;
}

const char *report_variable(const struct report *report, const char *name)
{
    return find_variable(&report->environment, name);
}

static bool is_saved(const char *variable)
{
    return variable[strspn(variable, UPPER DIGITS "_")] == '=' &&
           (variable_is_known(variable) || starts_with(variable, "CUDA_"));
}

static struct rank parse_rank(const char *digits)
{
    unsigned long long number = 0;
    const char *end = digits;
    for (; *end >= '0' && *end <= '9' && number <= INT_MAX; end++)
        number = number * 10 + (unsigned)(*end - '0');
    return end > digits && !*end && number <= INT_MAX ? (struct rank){true, (unsigned)number} : (struct rank){0};
}

static void find_rank(const struct strings *variables, struct process *process)
{
    process->rank = (struct rank){0};
    for (const struct rank_variable *row = rank_variables; row->name && !process->rank.known; row++) {
        const char *value = find_variable(variables, row->name);
        if (value && (!row->companion || find_variable(variables, row->companion)))
            process->rank = parse_rank(value);
        process->launcher = process->rank.known ? row->launcher : NULL;
    }
}

void environment_describe(struct arena *arena, char *const *variables, struct report *report)
{
    struct strings all = {(const char **)variables, 0}, saved = {0};
    /* `variables` is NULL after clearenv(). */
    for (; variables && variables[all.count]; all.count++)
        if (is_saved(variables[all.count]))
            strings_add(arena, &saved, variables[all.count]);
    find_rank(&all, &report->process);
    report->process.home = arena_strdup(arena, find_variable(&all, "HOME"));
    report->environment = variables_hide(arena, &saved);
    strings_sort(&report->environment);
}

enum {
    COMMAND_LIMIT = 32 * 1024
};

static struct strings loaded_components(struct arena *arena)
{
    struct strings paths = {0};
    struct object_list loaded = objects_list(arena);
    for (size_t i = 0; i < loaded.count; i++)
        if (is_component(loaded.items[i].name))
            strings_add(arena, &paths, object_path(arena, &loaded.items[i]));
    return paths;
}

struct strings command_words(struct arena *arena, size_t limit)
{
    struct strings command = {0};
    size_t length = 0;
    const char *words = read_small_file(arena, "/proc/self/cmdline", limit, &length);
    for (const char *word = words; words && word < words + length; word += strlen(word) + 1) {
        /* An argument that was cut off is hidden whole, because part of a secret may not be recognised as one. */
        bool cut = length == limit && word + strlen(word) + 1 >= words + length;
        if (!strings_add(arena, &command, cut ? "..." : word))
            return (struct strings){0};
    }
    /* A program that sets its own title leaves the rest of the space empty. */
    while (command.count && !*command.items[command.count - 1])
        command.count--;
    return command;
}

void report_describe_process(struct arena *arena, struct report *report)
{
    struct utsname system;
    bool named = uname(&system) == 0;
    report->shim_version = KIMGSHIM_VERSION;
    report->process_count = 1;
    report->process.host = named ? arena_strdup(arena, system.nodename) : NULL;
    report->process.pid = getpid();
    report->machine.cpu = named ? arena_strdup(arena, system.machine) : NULL;
    report->machine.program = program_path(arena);
    struct strings command = command_words(arena, COMMAND_LIMIT);
    report->process.command = arguments_hide(arena, &command, report->machine.program);
    machine_describe(arena, "", &report->machine);
    environment_describe(arena, environ, report);

    struct strings paths = loaded_components(arena);
    components_describe(arena, &paths, report);
}
