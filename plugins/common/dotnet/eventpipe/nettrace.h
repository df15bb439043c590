/* Reads the nettrace container, versions 4 and 6, from bytes that arrive in pieces of any size. */
#pragma once

#include "common/dotnet/eventpipe/blocks.h"

#define NETTRACE_MAGIC "Nettrace"

enum { NETTRACE_CHUNK = 256 * 1024 };

enum nettrace_state {
    NETTRACE_READING,
    NETTRACE_COMPLETE, /* The end mark has been read. */
    NETTRACE_DAMAGED,
    NETTRACE_UNSUPPORTED,
};

struct nettrace {
    enum nettrace_state state;
    char *problem;   /* If it is damaged or unsupported: a sentence without a subject's name. */
    uint64_t offset; /* Of the first byte that has not been decoded. */
    bool has_header;
    uint8_t *buffer;
    size_t size;
    size_t capacity;
    struct blocks blocks;
};

void nettrace_init(struct nettrace *reader, const struct nettrace_handlers *handlers,
                   void *context);
void nettrace_clear(struct nettrace *reader);

/* Room for the next NETTRACE_CHUNK bytes. */
uint8_t *nettrace_space(struct nettrace *reader);
/* Takes `size` bytes that were put there, and decodes each block that is now whole. */
void nettrace_feed(struct nettrace *reader, size_t size);
