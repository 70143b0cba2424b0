/* The rule is that of sass.c, so that a kernel's PTX and its machine code agree. */
#include "image/ptx_body.h"

#include "base/util.h"
#include "image/ptx_lexer.h"

struct ptx_walk {
    enum body body; /* of the statements so far */
    bool ended, predicated;
    bool has_stack, stores;
};

/* Whether the word is this instruction, with any further modifiers. */
static bool is_instruction(const char *word, const char *name)
{
    return starts_with(word, name) && (!word[strlen(name)] || word[strlen(name)] == '.');
}

static bool has_no_effect(const char *word)
{
    static const char *const names[] = {"mov",      "cvt",      "cvta",     "add",  "sub", "mul",     "mad",
                                        "shl",      "shr",      "and",      "or",   "xor", "not",     "neg",
                                        "min",      "max",      "setp",     "selp", "bar", "barrier", "ld.param",
                                        "ld.const", "st.param", "st.local", NULL};
    return matches_any(is_instruction, word, names);
}

/* A store that names no memory may be to the stack, if there is one, as for printf's arguments. */
static bool is_store(const char *word, bool has_stack)
{
    static const char *const names[] = {"st", "atom", "red", "sust", "wmma.store", "multimem.st", "multimem.red", NULL};
    if (is_instruction(word, "cp.reduce") || is_instruction(word, "cp.async.bulk"))
        return strstr(word, ".global.shared");
    if (!matches_any(is_instruction, word, names))
        return false;
    return strstr(word, ".global") ||
           !(has_stack || strstr(word, ".param") || strstr(word, ".local") || strstr(word, ".shared"));
}

/* Takes the operands, and returns the body of a call that has them. */
static enum body read_operands(struct lexer *lexer, int mark)
{
    enum body call = BODY_UNCLEAR;
    for (; mark != END && mark != ';' && !lexer->word.failed; mark = lexer_mark(lexer)) {
        enum body named = mark == WORD ? body_of_callee(lexer_word(lexer)) : BODY_UNCLEAR;
        call = body_is_stub(named) ? named : call;
    }
    return call;
}

static void read_statement(struct ptx_walk *walk, struct lexer *lexer)
{
    const char *word = lexer_word(lexer);
    if (strcmp(word, ".loc") == 0) { /* it has no semicolon */
        lexer_skip_past(lexer, '\n');
        return;
    }
    bool passes = *word == '.' || has_no_effect(word), calls = is_instruction(word, "call");
    bool traps = is_instruction(word, "trap") || is_instruction(word, "brkpt");
    bool ends = traps || is_instruction(word, "ret") || is_instruction(word, "exit");
    bool may_be_label = !strchr(word, '.'), stores = is_store(word, walk->has_stack);
    walk->has_stack |= strcmp(word, ".local") == 0;
    int mark = lexer_mark(lexer);
    if (may_be_label && mark == ':')
        return;
    enum body call = read_operands(lexer, mark);
    walk->stores |= stores;
    if (!passes && !walk->ended) {
        enum body effect = calls ? call : traps ? BODY_TRAPS : ends ? BODY_EMPTY : BODY_UNCLEAR;
        walk->body = body_with(walk->body, walk->predicated ? BODY_UNCLEAR : effect);
        walk->ended = ends;
    }
    walk->predicated = false;
}

enum body ptx_read_body(void *context, bool whole)
{
    struct lexer *lexer = context;
    struct ptx_walk walk = {.body = BODY_EMPTY};
    size_t depth = 0;
    for (int mark; (mark = lexer_mark(lexer)) != END && !lexer->word.failed;) {
        if (mark == WORD && depth)
            read_statement(&walk, lexer);
        else if (mark == WORD || mark == '@')
            lexer_word(lexer); /* a parameter or a predicate */
        walk.predicated |= mark == '@';
        depth += mark == '{';
        if (!depth && (mark == ';' || mark == '}')) /* a declaration has no body */
            break;
        if (mark == '}' && --depth == 0)
            return body_is_stub(walk.body) || !walk.stores || !whole ? walk.body : BODY_REAL;
    }
    return BODY_UNCLEAR;
}
