/* Adds up the events of the callgrind source for one run, over its threads and processes. Equal
 * texts have one address here, and an unknown one is "". */
#pragma once

#include <pavcore/plugin.h>

#include "recording.h"

/* Instructions, jumps and calls together. */
#define TALLY_MAX_ENTRIES 10000000

enum object_kind {
    OBJECT_LIBRARY,   /* The system's, and always opaque. */
    OBJECT_INSTALLED, /* A program of the system, such as the shell that runs a script. */
    OBJECT_OWN,
    OBJECT_NAMED /* By the user, so it is the program's own wherever it lies. */
};

struct tally_site {
    uint64_t address; /* In a file with no addresses, made up from the function and the line. */
    const char *function;
    struct source_line line;
    double count;
    double cost;
    GArray *jumps; /* Of struct tally_jump; may be NULL. */

    /* Filled in by the assembly, if this is the program's own code. */
    struct machine_function *owner;
    uint32_t instruction;
    const char *import; /* The library function that it calls, if the code shows that. */
    bool is_entry;
    bool in_cold_piece;
    bool in_split_piece;
};

struct tally_jump {
    uint64_t target;
    double count;
};

struct tally_object {
    const char *path;
    enum object_kind kind;
    GHashTable *sites; /* By address. Empty for a library. */
};

struct tally_end {
    struct tally_object *object;
    const char *function;
    uint64_t address; /* 0 in a library. */
    uint64_t nested;
};

struct tally_call {
    struct tally_end from;
    struct tally_end to;
    double count;
    double cost;
};

/* The processes whose commands start with one word. */
struct tally_program {
    const char *name;
    const char *arguments; /* Of the costliest dump. */
    double costliest_dump;
    double cost;
    GHashTable *objects; /* A set. */
    GHashTable *call_set;
    GPtrArray *calls;
};

struct tally {
    const char *own_name; /* Of an object that the user has named, or NULL. */
    GStringChunk *texts;
    GHashTable *by_path;
    GHashTable *by_name;
    GHashTable *function_numbers;
    GPtrArray *objects;
    GPtrArray *programs;
    bool has_addresses;
    bool has_jumps;
    uint64_t n_entries; /* Beyond TALLY_MAX_ENTRIES, rows were left out. */
};

/* Subscribes to the events. `good` is a command to run before the target, or NULL. */
void tally_subscribe(struct pav_instance *self, const char *const *good);
/* The field `run` of a row. */
uint64_t tally_run_of(const struct pav_batch *batch, uint32_t row);

struct tally *tally_new(const char *own_name);
/* Takes NULL. */
void tally_free(struct tally *tally);
void tally_take(struct tally *tally, const struct pav_batch *batch, uint32_t index);

static inline struct tally_site *tally_site_at(const struct tally_object *object, uint64_t address)
{
    return g_hash_table_lookup(object->sites, GSIZE_TO_POINTER(address));
}
