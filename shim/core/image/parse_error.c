#include "image/parse_error.h"

#include <stdarg.h>
#include <stdio.h>

bool parse_error_set(struct parse_error *error, enum parse_error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(error->text, sizeof error->text, format, args);
    va_end(args);
    error->kind = kind;
    return false;
}

bool parse_error_no_memory(struct parse_error *error)
{
    memory_ran_out();
    return parse_error_set(error, PARSE_NO_MEMORY, "out of memory");
}

const char *parse_error_keep(struct arena *arena, const struct parse_error *error)
{
    if (error->kind == PARSE_NO_MEMORY)
        arena->exhausted = true;
    return error->kind == PARSE_CORRUPT || error->kind == PARSE_UNSUPPORTED ? arena_strdup(arena, error->text) : NULL;
}
