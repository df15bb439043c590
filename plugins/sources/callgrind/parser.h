/* Reads callgrind's output format: https://valgrind.org/docs/manual/cl-format.html */
#pragma once

#include <stdbool.h>

#include "common/parse/lines.h"

/* A place in the program. A text is empty, and a number 0, if the file does not give it. */
struct position {
    const char *object;
    const char *file;
    const char *function;
    bool nested; /* The function was on the stack already. */
    uint64_t address;
    uint64_t line;
};

struct cost {
    uint64_t instructions;
    uint64_t syscalls;
};

enum record_kind { RECORD_INSTRUCTION, RECORD_JUMP, RECORD_CALL, RECORD_DUMP, N_RECORD_KINDS };

/* A dump is what a process counted since its last one. Its record follows those that it holds. */
struct record {
    enum record_kind kind;
    uint64_t pid;
    const char *program; /* The first word of the command. */
    const char *arguments;
    struct position at;
    struct position target; /* Of a jump or a call. */
    uint64_t count;         /* Jumps taken, or calls. */
    struct cost cost;       /* A call's includes the callee's, and a dump's is its total. */
    bool has_jumps;         /* Of a dump. */
};

/* The record is valid during the call. False ends the reading. */
typedef bool (*record_visitor)(void *context, const struct record *record);

/* Returns NULL, or a new text that starts with the line's number and says what is wrong there. The
 * records before that line have been visited. */
char *parse_callgrind(struct line_reader *lines, record_visitor visit, void *context);
