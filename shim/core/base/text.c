#include "base/text.h"

#include "base/util.h"

#include <stdio.h>

bool text_reserve(struct text *text, size_t more)
{
    if (text->failed)
        return false;
    if (more < text->capacity - text->length)
        return true;
    size_t capacity = (text->length + more) * 2 + 64;
    char *data = more < SIZE_MAX / 8 ? realloc(text->data, capacity) : NULL;
    if (!data) {
        memory_ran_out();
        text->failed = true;
        return false;
    }
    data[text->length] = '\0';
    text->data = data;
    text->capacity = capacity;
    return true;
}

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
    if (!text_reserve(text, length))
        return;
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_vaddf(struct text *text, const char *format, va_list args)
{
    va_list measuring;
    va_copy(measuring, args);
    int length = vsnprintf(NULL, 0, format, measuring);
    va_end(measuring);
    if (length < 0)
        text->failed = true;
    else if (text_reserve(text, (size_t)length))
        text->length += (size_t)vsnprintf(text->data + text->length, (size_t)length + 1, format, args);
}

void text_addf(struct text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vaddf(text, format, args);
    va_end(args);
}

static size_t decode_utf8(const char *string, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return bytes[0] != 0;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

size_t utf8_length(const char *string)
{
    uint32_t code;
    return decode_utf8(string, &code);
}

/* The length of the first character, or 0 if a terminal would act on it rather than show it. */
static size_t printable_length(const char *string)
{
    uint32_t code;
    size_t length = decode_utf8(string, &code);
    bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
    bool reorders = code == 0x61c || code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
                    (code >= 0x2066 && code <= 0x2069);
    return control || reorders ? 0 : length;
}

static void add_with_escapes(struct text *text, const char *string, const char *also_escaped)
{
    while (*string) {
        size_t length = strchr(also_escaped, *string) ? 0 : printable_length(string);
        if (length)
            text_add_bytes(text, string, length);
        else
            text_addf(text, "\\x%02x", (unsigned char)*string);
        string += length ? length : 1;
    }
}

void text_add_escaped(struct text *text, const char *string)
{
    add_with_escapes(text, string, "");
}

static bool is_printable(const char *string)
{
    size_t length;
    while ((length = printable_length(string)))
        string += length;
    return *string == '\0';
}

void text_add_shell_word(struct text *text, const char *word)
{
    static const char plain[] = LOWER UPPER DIGITS "_-+.,/:=@";
    if (*word && word[strspn(word, plain)] == '\0') {
        text_add(text, word);
    } else if (is_printable(word)) {
        text_add(text, "'");
        for (; *word; word++)
            text_add_bytes(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
        text_add(text, "'");
    } else {
        text_add(text, "$'");
        add_with_escapes(text, word, "'\\");
        text_add(text, "'");
    }
}

void text_truncate(struct text *text, size_t length)
{
    if (length >= text->length)
        return;
    while (length && (text->data[length] & 0xc0) == 0x80)
        length--;
    text->length = length;
    text->data[length] = '\0';
}

const char *text_str(const struct text *text)
{
    return text->data ? text->data : "";
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}

void text_append(struct text *text, struct text *part)
{
    text_add(text, text_str(part));
    text_free_part(text, part);
}

void text_free_part(struct text *text, struct text *part)
{
    text->failed |= part->failed;
    text_free(part);
}

const char *text_to_arena(struct arena *arena, struct text *text)
{
    arena->exhausted |= text->failed;
    const char *copy = text->failed ? NULL : arena_strdup(arena, text_str(text));
    text_free(text);
    return copy;
}
