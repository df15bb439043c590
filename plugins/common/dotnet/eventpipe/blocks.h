/* Decodes the blocks of a nettrace stream. */
#pragma once

#include "metadata.h"

struct nettrace_record {
    const struct metadata *metadata;
    uint64_t ticks;
    uint64_t pid; /* 0 for that of the header. */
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

/* As version 6 numbers them. */
enum block_kind {
    BLOCK_END,
    BLOCK_TRACE,
    BLOCK_EVENTS,
    BLOCK_METADATA,
    BLOCK_SEQUENCE_POINT,
    BLOCK_STACKS,
    BLOCK_THREADS,
    BLOCK_THREAD_ENDS,
    BLOCK_OTHER
};

/* What blocks leave behind for later ones. */
struct blocks {
    const struct nettrace_handlers *handlers;
    void *context;
    bool is_v6;            /* Events then refer to threads by index, not by id. */
    GPtrArray *metadata;   /* By number. */
    GHashTable *threads;   /* By id or index. */
    GByteArray *addresses; /* Of all stacks since the last sequence point, */
    GArray *stack_ends;    /* and where each of them ends. */
    uint32_t first_stack;
    uint64_t latest_ticks;
};

void blocks_init(struct blocks *blocks, const struct nettrace_handlers *handlers, void *context);
void blocks_clear(struct blocks *blocks);
/* Returns NULL, or what is wrong. A block of an unknown kind is skipped. */
const char *blocks_decode(struct blocks *blocks, enum block_kind kind, struct cursor body);
