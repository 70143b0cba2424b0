/* Splits PTX into words and punctuation marks, leaving out comments and strings. */
#pragma once

#include "base/source.h"
#include "base/text.h"
#include "image/parse_error.h"

enum {
    LEXER_CHUNK_SIZE = 16 * 1024,
    END = 0,
    WORD = -1,
};

struct lexer {
    struct source source;
    uint64_t chunk_offset;
    size_t index, length;
    struct text word;
    bool after_punctuation;
    unsigned char chunk[LEXER_CHUNK_SIZE];
};

/* NULL if memory ran out. */
struct lexer *lexer_new(struct source source);

/* Frees the lexer. False, after setting `error`, if it ran out of memory at any time. */
bool lexer_free(struct lexer *lexer, struct parse_error *error);

/* Takes and returns the next punctuation mark; a string counts as its opening quote. Returns WORD before a word. */
int lexer_mark(struct lexer *lexer);

/* "" at the end. Valid until the next call. */
const char *lexer_word(struct lexer *lexer);

/* Stops after `closer`, or at the end of the line. */
void lexer_skip_past(struct lexer *lexer, int closer);

uint64_t lexer_position(const struct lexer *lexer);
