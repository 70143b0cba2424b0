#include "diagnose/kernel_name.h"

#include "base/util.h"
#include "image/elf.h"
#include "loaded/peek.h"
#include "track/object_file.h"

enum {
    FRAMES_WITH_RECORD = 4,
    NAME_WORD = 3,
};

/* In runtimes 12.x, a callee-saved register points to the kernel's record. That layout is private, so it is read with
 * peek. */
static void gather_from_registers(struct arena *arena, struct stack *stack, struct strings *names)
{
    for (size_t i = 0; i < stack_capture(stack) && i < FRAMES_WITH_RECORD; i++) {
        for (size_t r = 0; r < SAVED_REGISTERS; r++) {
            const void *record[NAME_WORD + 1];
            if (peek((const void *)stack->frames[i].registers[r], record, sizeof record) != sizeof record)
                continue;
            const char *name = peek_string(arena, record[NAME_WORD]);
            if (name && !strings_contain(names, name))
                strings_add(arena, names, name);
        }
    }
}

static void add_function(struct arena *arena, const struct object *object, const struct source *file, uintptr_t start,
                         struct strings *names)
{
    const char *name =
        object_holds(object, (const void *)start) ? elf_function_at(arena, file, start - object->dynamic.bias) : NULL;
    if (name)
        strings_add(arena, names, name);
}

/* A kernel's host stub has the kernel's name in the symbol table, unless the stub was inlined or stripped. */
static void gather_from_symbols(struct arena *arena, struct stack *stack, const void *stub, struct strings *names)
{
    struct object caller;
    struct object_file file;
    const char *path = stack_direct_caller(stack, &caller) ? object_path(arena, &caller) : NULL;
    if (!path || name_suggests_multi_arch(path) || !object_file_open(&caller, path, NO_DEADLINE, &file))
        return;
    add_function(arena, &caller, &file.source, (uintptr_t)stub, names);
    for (size_t i = 0; i < stack->depth; i++)
        add_function(arena, &caller, &file.source, stack->frames[i].function, names);
    object_file_close(&file);
}

struct launch_hints launch_hints_gather(struct arena *arena, struct stack *stack, const void *stub)
{
    struct launch_hints hints = {0};
    gather_from_registers(arena, stack, &hints.from_registers);
    gather_from_symbols(arena, stack, stub, &hints.from_symbols);
    return hints;
}

/* The stub of kernel _Z1kPi is "_Z20__device_stub__Z1kPiPi": its own name's length, the name, then its parameters. */
static bool is_stub_of(const char *function, const char *kernel)
{
    static const char prefix[] = "__device_stub_";
    const char *stub = strstr(function, prefix), *digits = stub;
    if (!stub)
        return false;
    size_t length = 0;
    for (size_t scale = 1; digits > function && digits[-1] >= '0' && digits[-1] <= '9'; scale *= 10)
        length += scale * (size_t)(*--digits - '0');
    return length == strlen(prefix) + strlen(kernel) && starts_with(stub + strlen(prefix), kernel);
}

static const char *only_match(const struct strings *hints, const struct strings *kernels)
{
    const char *match = NULL;
    for (size_t k = 0; k < kernels->count; k++) {
        const char *kernel = kernels->items[k];
        for (size_t h = 0; h < hints->count; h++) {
            if (strcmp(hints->items[h], kernel) != 0 && !is_stub_of(hints->items[h], kernel))
                continue;
            if (match && strcmp(match, kernel) != 0)
                return NULL;
            match = kernel;
        }
    }
    return match;
}

const char *launch_hints_pick(const struct launch_hints *hints, const struct strings *kernels)
{
    const char *kernel = only_match(&hints->from_symbols, kernels);
    return kernel ? kernel : only_match(&hints->from_registers, kernels);
}

bool stack_shows_launch(struct arena *arena, struct stack *stack, const char *kernel)
{
    struct strings functions = {0};
    if (kernel)
        gather_from_symbols(arena, stack, NULL, &functions);
    return kernel && only_match(&functions, &(struct strings){&kernel, 1});
}
