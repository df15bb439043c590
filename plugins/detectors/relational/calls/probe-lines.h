/* Writes the probes, in the syntax of uprobe_events. All lines of a kind fetch the same fields. */
#pragma once

#include "calls.h"
#include "tracker.h"

enum probe_kind { PROBE_ENTRY, PROBE_RETURN, PROBE_BRANCH, N_PROBE_KINDS };

/* The columns of each kind, in the order of probe_fields. */
enum { ENTRY_ID, ENTRY_SP, ENTRY_IP, ENTRY_RETURN_ADDRESS, ENTRY_ARGUMENTS };
enum { RETURN_SP, RETURN_POPPED, RETURN_RESULT };
enum { BRANCH_ID, BRANCH_FLAGS };

/* The names of a kind's fields, ending with NULL. */
const char *const *probe_fields(enum probe_kind kind);

struct probe_lines {
    GPtrArray *lines[N_PROBE_KINDS];
    struct callee *callees; /* One for each entry point of the program, whose index is its id. */
};

struct probe_lines probe_lines_write(const struct calls_plan *plan);

/* Splits a key such as "lookup.arg1" or "create.ret". Returns a new function name, or NULL. */
char *key_parse(const char *key, unsigned *slot);
