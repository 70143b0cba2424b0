#include "image/ptx.h"

#include "base/util.h"
#include "base/version.h"
#include "image/ptx_body.h"
#include "image/ptx_lexer.h"

enum {
    PREAMBLE_LIMIT = 1 << 20 /* of the comments before .version */
};

static bool read_target(struct lexer *lexer, struct image *image)
{
    if (lexer_mark(lexer) != WORD || strcmp(lexer_word(lexer), ".target") != 0)
        return false;
    /* Options may come before or after the architecture, each after a comma. */
    const char *word = lexer_word(lexer);
    while (!starts_with(word, "sm_") && !starts_with(word, "compute_")) {
        word = lexer_word(lexer);
        if (!*word || !lexer->after_punctuation)
            return false;
    }
    return image_parse_architecture(strchr(word, '_') + 1, image);
}

static bool describe(struct lexer *lexer, struct image *image, struct parse_error *error)
{
    if (strcmp(lexer_word(lexer), ".version") != 0 || lexer->after_punctuation)
        return false;
    struct version version = parse_version(lexer_mark(lexer) == WORD ? lexer_word(lexer) : "", USUAL_DIGITS);
    if (version.count < 2)
        return parse_error_set(error, PARSE_CORRUPT, "PTX has no number after .version");
    image->version = version.parts[0] * 100 + version.parts[1];
    return read_target(lexer, image) ||
           parse_error_set(error, PARSE_CORRUPT, "PTX has no .target sm_NN after its .version");
}

bool ptx_describe(const struct source *source, struct image *image, struct parse_error *error)
{
    struct lexer *lexer = lexer_new(source_slice(source, 0, PREAMBLE_LIMIT));
    if (!lexer)
        return parse_error_no_memory(error);
    *image = (struct image){.kind = IMAGE_PTX, .stored_size = source->size, .payload_size = source->size};
    bool described = describe(lexer, image, error);
    return lexer_free(lexer, error) && described;
}

/* Skips a declaration's attributes and returns its name, as in ".global .attribute(.managed) .align 4 .u32 name". */
static const char *variable_name(struct lexer *lexer, enum definition_kind *kind)
{
    const char *word;
    *kind = DEFINES_VARIABLE;
    while (*(word = lexer_word(lexer)) == '.' || (*word >= '0' && *word <= '9'))
        if (strcmp(word, ".managed") == 0)
            *kind = DEFINES_MANAGED_VARIABLE;
    return word;
}

bool ptx_definitions(const struct source *source, const struct definition_visitor *visitor, struct parse_error *error)
{
    struct lexer *lexer = lexer_new(source_slice(source, 0, IMAGE_SIZE_LIMIT));
    if (!lexer)
        return parse_error_no_memory(error);
    for (const char *word; *(word = lexer_word(lexer));) {
        struct definition definition = {DEFINES_KERNEL, "", {ptx_read_body, lexer}};
        if (*word != '.')
            continue;
        if (strcmp(word, ".extern") == 0 || strcmp(word, ".ptr") == 0)
            lexer_word(lexer); /* skips an external declaration, or a pointer's target space */
        else if (strcmp(word, ".entry") == 0)
            definition.name = lexer_word(lexer);
        else if (strcmp(word, ".global") == 0 || strcmp(word, ".const") == 0)
            definition.name = variable_name(lexer, &definition.kind);
        if (!*definition.name)
            continue;
        /* The name is taken from the lexer, because reading the body would overwrite it. */
        struct text name = lexer->word;
        lexer->word = (struct text){0};
        bool go_on = visitor->visit(visitor->context, &definition, error);
        text_free(&name);
        if (!go_on)
            break;
    }
    return lexer_free(lexer, error) && error->kind == PARSE_OK;
}

/* Follows the braces of embedded PTX, to find where it ends. */
struct outline {
    size_t depth, statements; /* `statements` counts those in the open block */
    bool after_block, is_template, does_work;
    uint64_t end;       /* of the last block that was closed */
    struct text kernel; /* the name of the kernel whose body comes next, or is open */
};

/* False if the word cannot belong to this module. */
static bool outline_word(struct outline *outline, struct lexer *lexer)
{
    const char *word = lexer_word(lexer);
    if (!*word || ends_with(word, ".version") || (outline->after_block && *word != '.'))
        return false;
    outline->after_block = false;
    if (outline->depth > 0)
        return true;
    if (strcmp(word, ".func") == 0 || strcmp(word, ".section") == 0 || strcmp(word, ".entry") == 0)
        text_truncate(&outline->kernel, 0);
    if (strcmp(word, ".entry") != 0)
        return true;
    const char *name = lexer_mark(lexer) == WORD ? lexer_word(lexer) : "";
    outline->is_template = !*name || strchr(name, '%') || ends_with(name, "$");
    text_add(&outline->kernel, name);
    return !outline->is_template;
}

/* False if the mark cannot belong to this module. */
static bool outline_mark(struct outline *outline, int mark)
{
    bool inside = outline->depth > 0;
    if (mark > '~' || mark < ' ' || mark == '\\' || (outline->after_block && mark != ';') ||
        (!inside && !is_in((char)mark, "{,;:()[]<>=+-\"")))
        return false;
    if (!inside)
        outline->statements = 0;
    if (!inside && mark == '=') /* the block that follows is a variable's value */
        text_truncate(&outline->kernel, 0);
    outline->does_work |= mark == ';' && ++outline->statements > 1;
    outline->depth += mark == '{';
    outline->depth -= mark == '}';
    outline->after_block |= mark == '}' && outline->depth == 0;
    return true;
}

/* False if memory ran out. */
static bool read_outline(struct arena *arena, struct outline *outline, struct lexer *lexer, struct strings *kernels)
{
    for (int mark; (mark = lexer_mark(lexer)) != END;) {
        if (mark == WORD ? !outline_word(outline, lexer) : !outline_mark(outline, mark))
            break;
        if (mark != '}' || outline->depth > 0)
            continue;
        outline->end = lexer_position(lexer);
        if (outline->kernel.length && !strings_add(arena, kernels, text_str(&outline->kernel)))
            return false;
        text_truncate(&outline->kernel, 0);
    }
    return true;
}

bool ptx_read_embedded(struct arena *arena, const struct source *source, struct image *image, struct strings *kernels,
                       struct ptx_extent *extent, struct parse_error *error)
{
    *extent = (struct ptx_extent){0};
    struct lexer *lexer = lexer_new(source_slice(source, 0, IMAGE_SIZE_LIMIT));
    if (!lexer)
        return parse_error_no_memory(error);
    struct outline outline = {0};
    *image = (struct image){.kind = IMAGE_PTX};
    if (describe(lexer, image, error) && !read_outline(arena, &outline, lexer, kernels))
        parse_error_no_memory(error);
    image->stored_size = image->payload_size = outline.end;
    *extent = (struct ptx_extent){.bytes_read = lexer_position(lexer), .does_nothing = !outline.does_work};
    lexer->word.failed |= outline.kernel.failed;
    text_free(&outline.kernel);
    return lexer_free(lexer, error) && error->kind == PARSE_OK && outline.end && !outline.is_template;
}
