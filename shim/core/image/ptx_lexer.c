#include "image/ptx_lexer.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CHUNK_SIZE = 256, /* most text that is not PTX shows that at once */
    WORD_LIMIT = 1 << 20,
};

struct lexer *lexer_new(struct source source)
{
    struct lexer *lexer = malloc(sizeof *lexer);
    if (lexer) {
        memset(lexer, 0, offsetof(struct lexer, chunk));
        lexer->source = source;
    }
    return lexer;
}

bool lexer_free(struct lexer *lexer, struct parse_error *error)
{
    bool failed = lexer->word.failed;
    text_free(&lexer->word);
    free(lexer);
    return failed ? parse_error_no_memory(error) : true;
}

static int peek_char(struct lexer *lexer)
{
    if (lexer->index == lexer->length) {
        lexer->chunk_offset += lexer->length;
        lexer->index = 0;
        size_t wanted = lexer->chunk_offset ? LEXER_CHUNK_SIZE : FIRST_CHUNK_SIZE;
        lexer->length = source_read_some(&lexer->source, lexer->chunk_offset, lexer->chunk, wanted);
    }
    return lexer->index < lexer->length ? lexer->chunk[lexer->index] : END;
}

static int take_char(struct lexer *lexer)
{
    int c = peek_char(lexer);
    lexer->index += c != END;
    return c;
}

static bool is_word_char(int c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '.' ||
           c == '$' || c == '%';
}

void lexer_skip_past(struct lexer *lexer, int closer)
{
    for (int c = take_char(lexer); c != END && c != closer && c != '\n';)
        c = take_char(lexer);
}

static void skip_block_comment(struct lexer *lexer)
{
    take_char(lexer);
    for (int previous = END, c; (c = take_char(lexer)) != END; previous = c)
        if (previous == '*' && c == '/')
            return;
}

uint64_t lexer_position(const struct lexer *lexer)
{
    return lexer->chunk_offset + lexer->index;
}

int lexer_mark(struct lexer *lexer)
{
    for (int c; (c = peek_char(lexer)) != END;) {
        if (is_word_char(c))
            return WORD;
        take_char(lexer);
        if (c == '/' && peek_char(lexer) == '/') {
            lexer_skip_past(lexer, '\n');
        } else if (c == '/' && peek_char(lexer) == '*') {
            skip_block_comment(lexer);
        } else if (c != ' ' && (c < '\t' || c > '\r')) {
            if (c == '"')
                lexer_skip_past(lexer, '"');
            return c;
        }
    }
    return END;
}

const char *lexer_word(struct lexer *lexer)
{
    text_truncate(&lexer->word, 0);
    lexer->after_punctuation = false;
    for (int mark; (mark = lexer_mark(lexer)) != END && mark != WORD;)
        lexer->after_punctuation = true;
    while (is_word_char(peek_char(lexer)) && lexer->word.length < WORD_LIMIT && !lexer->word.failed) {
        size_t start = lexer->index;
        while (lexer->index < lexer->length && is_word_char(lexer->chunk[lexer->index]))
            lexer->index++;
        text_add_bytes(&lexer->word, (const char *)lexer->chunk + start, lexer->index - start);
    }
    return lexer->word.failed ? "" : text_str(&lexer->word);
}
