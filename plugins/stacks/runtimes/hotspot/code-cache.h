/* Copies of the blobs in a JVM's code cache: compiled methods, stubs and the interpreter. */
#pragma once

#include "stacks/runtimes/hotspot/methods.h"

enum blob_kind {
    BLOB_COMPILED,
    BLOB_NATIVE_WRAPPER,
    BLOB_INTERPRETER,
    BLOB_ADAPTER,      /* Moves arguments between compiled and interpreted code. */
    BLOB_DISPATCH,     /* Chooses the target of a call, and jumps to it. */
    BLOB_UPCALL,       /* Lets native code call Java through the foreign function API. */
    BLOB_CONTINUATION, /* Brings a virtual thread's frames back from the heap. */
    BLOB_STUB
};

/* Counted with g_rc_box. */
struct blob {
    uint64_t start;
    struct cursor bytes; /* From its header on. */
    enum blob_kind kind;
    uint64_t code;       /* The address of its first instruction, */
    uint64_t body;       /* and of the first at which its frame is complete. */
    uint64_t frame_size; /* In bytes, with the return address; 0 if it is not fixed. */
    int64_t first_read_at;
    int64_t read_at; /* It was still there at this time. */

    /* What a compiled method has for its debugger; see scopes.h. */
    struct cursor pc_descs, scopes, metadata;
    GHashTable *methods; /* Those that have been named. They live as long as the code does. */
    GPtrArray *copies;

    GArray *method_entries; /* Of the interpreter: struct address_range. */
};

struct address_range {
    uint64_t start, end;
};

struct code_heap {
    struct address_range range;
    uint64_t segment_map;
    unsigned segment_bits;
};

struct code_cache {
    struct vm *vm;
    struct java_methods methods;
    struct code_heap heaps[4];
    size_t n_heaps;
    GTree *blobs;
    size_t weight;
    uint64_t call_stub_return;
};

void code_cache_init(struct code_cache *cache, struct vm *vm);
void code_cache_clear(struct code_cache *cache);
/* Finds the heaps, which never move. False if the JVM has yet to make them. */
bool code_cache_locate(struct code_cache *cache);
bool code_cache_contains(const struct code_cache *cache, uint64_t pc);

/* The blob that held `pc` at `time`, as far as can be told. Returns a reference, or NULL. */
struct blob *code_cache_find(struct code_cache *cache, uint64_t pc, int64_t time);
/* Takes NULL. */
void blob_unref(struct blob *blob);

/* A method that the blob refers to, which lives as long as the blob; or NULL. */
const struct java_method *code_cache_method(struct code_cache *cache, struct blob *blob,
                                            uint64_t address);
/* The blob's bytes from an address on; none if it lies outside. */
struct cursor blob_bytes_at(const struct blob *blob, uint64_t address);
