/* Decodes the four kinds of block in a nettrace stream. */
#pragma once

#include "metadata.h"

struct nettrace_record {
    const struct metadata *metadata;
    uint64_t ticks;
    uint64_t tid;
    int32_t cpu;
    struct cursor payload;
    struct cursor stack;
};

struct nettrace_header {
    uint64_t start_ticks;
    uint64_t ticks_per_second;
    int64_t start_unix; /* Nanoseconds; 0 if unknown. */
    uint32_t pointer_size;
    uint32_t pid;
};

struct nettrace_handlers {
    void (*header)(void *context, const struct nettrace_header *header);
    void (*metadata)(void *context, struct metadata *metadata);
    /* Asked before each block; if it says no, only metadata is decoded. */
    bool (*wants_events)(void *context);
    void (*event)(void *context, const struct nettrace_record *record);
    void (*lost)(void *context, uint64_t ticks, uint64_t events);
    /* No later event is older than `ticks`. */
    void (*ordered)(void *context, uint64_t ticks);
};

/* What blocks leave behind for later ones. */
struct blocks {
    const struct nettrace_handlers *handlers;
    void *context;
    GPtrArray *metadata;   /* By number. */
    GHashTable *threads;   /* The last sequence number of each. */
    GByteArray *addresses; /* Of all stacks since the last sequence point, */
    GArray *stack_ends;    /* and where each of them ends. */
    uint32_t first_stack;
};

void blocks_init(struct blocks *blocks, const struct nettrace_handlers *handlers, void *context);
void blocks_clear(struct blocks *blocks);
/* Returns NULL, or what is wrong. A block of an unknown kind is skipped. */
const char *blocks_decode(struct blocks *blocks, const char *kind, struct cursor body);
