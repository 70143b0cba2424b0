#include "kimgshim/common/pieces.h"

#include "base/util.h"

#include <fnmatch.h>

struct piece piece_of(const char *string)
{
    return (struct piece){string, strlen(string)};
}

struct piece piece_trim(struct piece piece)
{
    static const char padding[] = " \t\r\n\"'[]", order_mark[] = "\xef\xbb\xbf";
    while (piece.length) {
        bool marked = piece.length >= strlen(order_mark) && starts_with(piece.start, order_mark);
        size_t skipped = marked ? strlen(order_mark) : is_in(*piece.start, padding);
        if (!skipped)
            break;
        piece = (struct piece){piece.start + skipped, piece.length - skipped};
    }
    while (piece.length && is_in(piece.start[piece.length - 1], padding))
        piece.length--;
    return piece;
}

bool piece_next(struct piece *rest, const char *separators, struct piece *piece)
{
    while (rest->length) {
        size_t length = 0;
        while (length < rest->length && !is_in(rest->start[length], separators))
            length++;
        *piece = piece_trim((struct piece){rest->start, length});
        length += length < rest->length;
        *rest = (struct piece){rest->start + length, rest->length - length};
        if (piece->length)
            return true;
    }
    return false;
}

bool piece_copy(struct piece piece, char *buffer, size_t size)
{
    size_t length = piece.length < size ? piece.length : size - 1;
    memcpy(buffer, piece.start, length);
    buffer[length] = '\0';
    return length == piece.length;
}

bool piece_matches(struct piece piece, const char *const *patterns)
{
    char text[256];
    if (!piece_copy(piece, text, sizeof text))
        return false;
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}
