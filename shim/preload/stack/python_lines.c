/* The formats are described in CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md. */
#include "stack/python.h"

#include <limits.h>

/* The table up to 3.9: pairs of steps, in bytes and in lines, each leading to the start of a line. */
static long line_in_steps(const unsigned char *table, size_t size, long line, long offset)
{
    for (size_t i = 0; i + 1 < size && (offset -= table[i]) >= 0; i += 2)
        line += (signed char)table[i + 1];
    return line;
}

/* The table in 3.10: pairs of a length in bytes and a step in lines. */
static long line_in_ranges(const unsigned char *table, size_t size, long line, long offset)
{
    enum {
        NO_LINE = 0x80
    };
    for (size_t i = 0; i + 1 < size; i += 2) {
        if (table[i + 1] != NO_LINE)
            line += (signed char)table[i + 1];
        if ((offset -= table[i]) < 0)
            return table[i + 1] == NO_LINE ? 0 : line;
    }
    return 0;
}

/* Each byte holds six bits, lowest first. The lowest bit of the whole number is the sign. */
static long signed_varint(const unsigned char *bytes, size_t size)
{
    long value = 0;
    for (size_t i = 0; i < size && i < 6; i++) {
        value |= (long)(bytes[i] & 0x3f) << (6 * i);
        if (!(bytes[i] & 0x40))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* The table from 3.11. Only an entry's first byte has its top bit set, and that byte holds a form and a count of
 * instructions. */
static long line_in_locations(const unsigned char *table, size_t size, long line, long offset)
{
    enum {
        FIRST_ONE_LINE_FORM = 10,
        NO_COLUMNS_FORM = 13,
        LONG_FORM = 14,
        NO_LOCATION = 15
    };
    for (size_t i = 0; i < size; i++) {
        if (!(table[i] & 0x80))
            continue;
        int form = table[i] >> 3 & 15;
        if (form == NO_COLUMNS_FORM || form == LONG_FORM)
            line += signed_varint(table + i + 1, size - i - 1);
        else if (form >= FIRST_ONE_LINE_FORM && form != NO_LOCATION)
            line += form - FIRST_ONE_LINE_FORM;
        if ((offset -= ((table[i] & 7) + 1) * 2) < 0)
            return form == NO_LOCATION ? 0 : line;
    }
    return 0;
}

int python_line_at(unsigned minor, const unsigned char *table, size_t size, int first_line, long offset)
{
    if (offset < 0)
        return 0;
    long line = minor >= 11   ? line_in_locations(table, size, first_line, offset)
                : minor == 10 ? line_in_ranges(table, size, first_line, offset)
                              : line_in_steps(table, size, first_line, offset);
    return line > 0 && line <= INT_MAX ? (int)line : 0;
}
