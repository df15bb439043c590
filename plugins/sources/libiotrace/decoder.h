/* Understands records as calls. */
#pragma once

#include "functions.h"
#include "names.h"

enum { MAX_HOSTS = 65535, MAX_FUNCTIONS = 1024, MAX_PATH_LENGTH = 4096 };

/* A call and its file's name in one piece, to be queued or written out. */
struct packed_call {
    struct io_call call;
    char name[]; /* Empty if it has none. */
};

struct decoder {
    struct names hosts;
    struct names functions;
    const struct function_kind *kinds[MAX_FUNCTIONS];
    struct packed_call *packed; /* The latest call, */
    size_t packed_size;         /* and its size, or 0 if the record was no call. */
    char problem[96];
};

void decoder_init(struct decoder *decoder);
void decoder_clear(struct decoder *decoder);
/* Returns NULL, or what is wrong with the record. */
const char *decoder_decode(struct decoder *decoder, const struct record *record);
