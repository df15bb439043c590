/* Code that reads and tests an event's fields.
 *
 * All generated code keeps the program's context in CONTEXT, and the record's address and size in
 * RECORD and SIZE. It may clobber R0 to R5. */
#pragma once

#include "code.h"
#include "sites.h"

#define CONTEXT R6
#define RECORD R7
#define SIZE R8

enum { MAX_OPERANDS = 4, MAX_PAIR_KEY_WORDS = 5, MAX_STACK_RECORD = 200 };

/* A program's stack. */
struct frame {
    uint32_t host_tid, host_pid;
    uint64_t site;
    int64_t now;
    uint64_t took_stack;
    uint64_t buffer; /* If it has to be given back. */
    uint64_t saved_record, saved_size;
    int64_t subject;
    int64_t operands[MAX_OPERANDS];
    char comm[COMM_SIZE];
    uint64_t key[MAX_PAIR_KEY_WORDS];
    struct counts fresh;
    struct key_prefix prefix;
    uint8_t record[MAX_STACK_RECORD];
};

#define LOCAL(member) AT(FP, offsetof(struct frame, member) - sizeof(struct frame))
#define IN_HEADER(member) AT(RECORD, offsetof(struct header, member))
/* For the view of a pair. */
#define IN_PAIR(member)                                                                            \
    AT(RECORD, offsetof(struct pair_prefix, member) - sizeof(struct pair_prefix))

struct number_type {
    uint8_t n_bits; /* 0 if it is no integer that a program can load. */
    bool is_signed;
    bool may_be_absent;
};

struct number_type view_number_type(const struct view *view, uint32_t field);
/* Into R1. */
void view_load_number(struct code *code, const struct view *view, uint32_t field,
                      code_label if_absent);

/* The event's own field; NULL for one that is the task's, or a pair's duration. */
const struct tracepoint_field *view_own_field(const struct view *view, uint32_t field);
/* Whether a program can compare the field as text. */
bool view_is_text(const struct view *view, uint32_t field);
/* Puts its address into R3 and the most bytes that it may have into R2. It may end sooner, at a
 * NUL.
 */
void view_locate_text(struct code *code, const struct view *view, uint32_t field,
                      code_label if_absent);

/* How many words tell a field's values apart; -1 if that cannot be done. */
int view_key_words(const struct view *view, uint32_t field);
/* Stores those words, or jumps if this value is absent or too long. */
void view_store_key(struct code *code, const struct view *view, uint32_t field, struct address to,
                    code_label otherwise);
/* Whether view_load_number gives such a word, though perhaps not the value. */
bool view_has_word(const struct view *view, uint32_t field);

/* ---- condition.c ----------------------------------------------------------------------------- */

enum certainty {
    CERTAIN_NEVER,     /* The kernel cannot make the test. */
    CERTAIN_SOMETIMES, /* Not for huge numbers, or not all of its parts. */
    CERTAIN_ALWAYS     /* Unless the record is incomplete. */
};

/* Takes NULL, which always holds. */
enum certainty condition_certainty(const struct view *view, const struct pav_expression *condition);
/* Jumps to `no` only if it is certain that the clause fails, and else goes on. */
void condition_require(struct code *code, const struct view *view, const struct clause *clause,
                       code_label no);
/* Jumps to `yes` if one of the clauses may hold, and else goes on. */
void condition_any(struct code *code, const struct view *view, const GArray *clauses,
                   code_label yes);
