#include "host/process.h"

#include "base/objects.h"
#include "base/small_file.h"
#include "host/secrets.h"

#include <limits.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    COMMAND_LIMIT = 32 * 1024
};

struct loaded_list {
    struct arena *arena;
    struct strings paths;
};

static bool note_component(const struct object *object, void *context)
{
    struct loaded_list *list = context;
    if (is_component(object->name))
        strings_add(list->arena, &list->paths, object_path(list->arena, object));
    return false;
}

static struct strings read_command(struct arena *arena)
{
    struct strings command = {0};
    size_t length = 0;
    const char *words = read_small_file(arena, "/proc/self/cmdline", COMMAND_LIMIT, &length), *previous = NULL;
    for (const char *word = words; words && word < words + length; previous = word, word += strlen(word) + 1) {
        /* Half of a secret may no longer look like one. */
        bool cut = length == COMMAND_LIMIT && word + strlen(word) + 1 >= words + length;
        if (!strings_add(arena, &command, cut ? "..." : mask_argument(arena, previous, word)))
            return (struct strings){0};
    }
    /* A program that sets its own title leaves the rest of the space empty. */
    while (command.count && !*command.items[command.count - 1])
        command.count--;
    return command;
}

static const char *read_program(struct arena *arena)
{
    char *path = arena_alloc(arena, PATH_MAX + 1, 1);
    return path && readlink("/proc/self/exe", path, PATH_MAX) > 0 ? path : NULL;
}

void report_describe_process(struct arena *arena, struct report *report)
{
    struct utsname system;
    bool named = uname(&system) == 0;
    report->shim_version = KIMGSHIM_VERSION;
    report->process_count = 1;
    report->process.host = named ? arena_strdup(arena, system.nodename) : NULL;
    report->process.pid = getpid();
    report->process.command = read_command(arena);
    report->machine.cpu = named ? arena_strdup(arena, system.machine) : NULL;
    report->machine.program = read_program(arena);
    machine_describe(arena, "", &report->machine);
    environment_describe(arena, environ, report);

    struct loaded_list loaded = {.arena = arena};
    objects_visit(note_component, &loaded);
    components_describe(arena, &loaded.paths, report);
}
