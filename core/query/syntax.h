/* Expressions and conditions as trees. Words stay as they were typed: whether one is a field, a
 * number or text depends on the event, so types.h decides that. */
#pragma once

#include "query/span.h"

enum syntax_kind {
    SYNTAX_WORD,
    SYNTAX_PARENTHESES, /* Around `left`. */
    SYNTAX_ARITHMETIC,  /* `op` is a pav_expression_kind. */
    SYNTAX_TEST,        /* `op` is a pav_operator or OPERATOR_HAS. */
    SYNTAX_AND,
    SYNTAX_OR,
    SYNTAX_NOT
};

enum { OPERATOR_HAS = 100 }; /* `flags & O_CREAT` */

struct syntax {
    enum syntax_kind kind;
    uint32_t op;
    struct span span;
    const struct syntax *left; /* In a test, NULL stands for the subject. */
    const struct syntax *right;
    unsigned depth;
    bool may_be_literal; /* All of it may be one number or text. */
    /* Why the parentheses hold no expression. They may still be a field's name, or text. */
    const char *problem;
};

/* Where an expression stands, which decides what ends a word in it. */
enum syntax_place { PLACE_NAME, PLACE_LIST, PLACE_VALUE };

/* Reads from left to right. A function that fails returns NULL or false, and sets the error. */
struct parser {
    struct pool *pool;
    struct span rest;
    GError **error;
};

/* Checks the length, quotes and parentheses. The other functions rely on that. */
bool parser_check(const struct parser *parser);
bool parser_is_done(const struct parser *parser);
/* These two take nothing unless it comes next. The second then returns 0. */
bool parser_take_keyword(struct parser *parser, const char *keyword);
uint32_t parser_take_operator(struct parser *parser);
/* Refuses any further word. */
bool parser_expect_end(struct parser *parser);

const struct syntax *parse_expression(struct parser *parser, enum syntax_place place);
const struct syntax *parse_condition(struct parser *parser);
/* What follows an operator that has been taken. */
const struct syntax *parse_test(struct parser *parser, const struct syntax *left, uint32_t op);

/* A test that a plugin gives in pieces. `field` is a name, or NULL for the subject. */
const struct syntax *syntax_test(struct pool *pool, const char *field, uint32_t op,
                                 const char *value);
const struct syntax *syntax_word(struct pool *pool, struct span span);
/* Either may be NULL. */
const struct syntax *syntax_and(struct pool *pool, const struct syntax *left,
                                const struct syntax *right);
/* The name of the field that holds its value. */
const char *syntax_name(struct pool *pool, const struct syntax *syntax);
