/* Go's table of functions, the pclntab, from Go 1.18 on. The runtime needs it for its own
 * tracebacks, so it survives stripping. The file is not trusted. */
#pragma once

#include "common/parse/cursor.h"
#include "common/symbols/scope.h"

#define GO_TABLE_HEADER_SIZE 72

struct go_table {
    bool is_before_1_20;
    unsigned instruction_size; /* The unit of distances in code. */
    uint32_t n_functions;
    struct cursor names, units, files, values, functions;

    /* The table does not say where these are. */
    uint64_t text;          /* The address from which entries count. */
    struct cursor funcdata; /* May be empty. */
};

enum go_function_flags {
    GO_OUTERMOST = 1 << 0,
    GO_WRITES_SP = 1 << 1, /* It may move to another stack. */
    GO_ASSEMBLY = 1 << 2
};

struct go_function {
    const char *name;
    uint64_t start, end;
    uint32_t arguments_size; /* Of the room that a caller gives it on the stack. */
    uint8_t kind;            /* Go's FuncID: 0 for most, and the highest for a wrapper. */
    uint8_t flags;

    /* The rest is private. */
    uint32_t frame_sizes, file_numbers, lines, unit;
    struct cursor pcdata, funcdata;
};

/* Borrows the bytes, which may go on beyond the table. False if they do not start with one. */
bool go_table_parse(struct go_table *table, const uint8_t *bytes, size_t size);

/* In the order of their addresses. */
bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *function);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* Without the padding that follows it; 0 if it is not Go's. */
uint64_t go_code_size(const struct go_table *table, const struct go_function *function);
/* The bytes that the function has taken from the stack at an address; -1 if that is unknown. */
int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
                      uint64_t address);
/* Appends a struct scope for each function inlined at the address, innermost first, then one for
 * the function itself. */
void go_scopes(const struct go_table *table, const struct go_function *function, uint64_t address,
               GArray *scopes);
/* The most integer registers that its arguments can take up, floats being counted too; or
 * UINT_MAX if that is unknown. */
unsigned go_count_argument_words(const struct go_table *table, const struct go_function *function);
