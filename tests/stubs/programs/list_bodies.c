/* Prints what the walk makes of each kernel in a cubin or a PTX file, as lines of "BODY NAME".
 * usage: list_bodies FILE */
#include "base/files.h"
#include "output/schema.h"

#include <stdio.h>

static bool print_body(void *context, const struct definition *definition, struct parse_error *error)
{
    (void)context, (void)error;
    if (definition->kind == DEFINES_KERNEL)
        printf("%s %s\n", body_name(definition->body.read(definition->body.context, true)), definition->name);
    return true;
}

int main(int argc, char **argv)
{
    struct arena arena = {0};
    struct source source;
    struct module module;
    struct image described;
    struct parse_error error = {0};
    bool read = argc == 2 && source_open(argv[1], &source) && module_read(&arena, &source, 0, &module) &&
                module.image_count == 1 &&
                image_read(&source, module.images, &described, &(struct definition_visitor){print_body, NULL}, &error);
    arena_free(&arena);
    return !read;
}
