/* Numbers in files: little-endian integers at any alignment, and decimal text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ELF records are copied straight into <elf.h>'s structs");

static inline uint16_t le16(const unsigned char *bytes)
{
    return (uint16_t)(bytes[0] | bytes[1] << 8);
}

static inline uint32_t le32(const unsigned char *bytes)
{
    return le16(bytes) | (uint32_t)le16(bytes + 2) << 16;
}

static inline uint64_t le64(const unsigned char *bytes)
{
    return le32(bytes) | (uint64_t)le32(bytes + 4) << 32;
}

/* Reads up to four decimal digits, and returns what follows them; NULL if there is no such number. */
static inline const char *parse_digits(const char *text, unsigned *number)
{
    const char *end = text;
    for (*number = 0; *end >= '0' && *end <= '9' && end - text < 5; end++)
        *number = *number * 10 + (unsigned)(*end - '0');
    return end > text && end - text < 5 ? end : NULL;
}

/* Reads the "12.9" that starts the text. */
static inline bool parse_version(const char *text, unsigned *major, unsigned *minor)
{
    const char *dot = parse_digits(text, major);
    return dot && *dot == '.' && parse_digits(dot + 1, minor);
}
