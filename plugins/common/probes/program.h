/* The binaries that make up the target: its executable, then its libraries in the loader's order.
 */
#pragma once

#include <pavcore/plugin.h>

#include "common/symbols/binary.h"

struct part {
    char *name;   /* "libc.so.6" */
    char *soname; /* The name that it was asked for by; may be NULL. */
    struct binary *binary;
    GPtrArray *function_names; /* Demangled, one for each function; NULL until first needed. */
};

struct program {
    GPtrArray *parts;
    guint n_linked;    /* Any further parts were named by a rule, and may never be loaded. */
    bool among_others; /* Probes in its files will fire in other programs too. */
    GError *error;     /* Why there are no parts. */
};

/* Reads files, and runs nothing. */
struct program *program_new(const struct pav_run *run, bool among_others);
void program_free(struct program *program);

/* A new array of the parts that a rule's MODULE means: a path, a file name with or without its
 * ".so..." ending, or a glob. What the target does not link is looked for as the loader or the
 * shell would. */
GPtrArray *program_select(struct program *program, const char *module);
/* Whether an exception or a moving stack may pass over a return address. */
bool program_unwinds(const struct program *program);
