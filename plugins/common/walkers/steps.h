/* What the walkers share. They are compiled twice: for the kernel, which runs them at the moment of
 * a sample, and for user space. So every loop has a fixed bound, and all state is in one struct.
 *
 * Whoever includes this defines WALK_REPEAT(times, step, walk), which calls step(index, &walk)
 * until that returns WALK_STOP, and the three functions that are only declared here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "format.h"

/* Inlining these would only give the verifier more to do. */
#define WALK_FUNCTION static __attribute__((noinline, unused))

enum { WALK_GO_ON, WALK_STOP };
enum {
    BLOCK_SIZE = 256,
    HASHED_WORDS = 8,
    N_RECENT = 16,
    N_SCANNED_WORDS = 64,
    N_PENDING_PIECES = 16
};

/* The start of an object, fetched in one read. */
struct block {
    uint8_t bytes[BLOCK_SIZE + sizeof(uint64_t)];
};

struct python_walk {
    uint64_t state, cframe, frame;
    uint64_t code_type;       /* Once an object has been found to be of it. */
    uint64_t file, file_hash; /* The latest, since neighbours tend to share it. */
    struct {
        uint64_t code, function;
    } recent[N_RECENT];
};

struct v8_string {
    uint64_t object, offset;
    uint64_t text, length, width;
};

/* A string that is being put together. */
struct v8_rope {
    uint64_t pending[N_PENDING_PIECES], n_pending; /* A stack. */
    uint64_t is_for_file;                          /* Which text of the description it goes into. */
};

struct v8_walk {
    uint64_t fp;        /* The next frame; 0 while one is being looked for. */
    uint64_t pc, pc_fp; /* What a frame is running, and which. */
    uint64_t has_scanned;
    uint64_t scan_from; /* Where a search goes on, */
    uint64_t scan_end;  /* and where it gives up. */
    struct v8_string string;
};

struct walk {
    struct walk_settings settings;
    uint64_t fp, thread_pointer;
    union {
        struct python_walk python;
        struct v8_walk v8;
    };
    struct v8_rope rope;
    struct block frame, object, part;
    uint64_t words[N_SCANNED_WORDS];

    /* Each is sent together with the header before it. */
    struct walk_header stack_header;
    struct walk_stack stack;
    struct walk_header description_header;
    struct walk_description description;
};

/* On failure, the buffer is zeroed. */
static bool walk_read(struct walk *walk, uint64_t address, void *buffer, uint32_t size);
/* Whether the function has been described lately. */
static bool walk_is_described(struct walk *walk, uint64_t function);
static void walk_send_description(struct walk *walk);

/* Keeps the compiler from dropping a bound that the kernel's verifier has to see. */
#define OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

static inline uint64_t at_most(uint64_t size, uint64_t limit)
{
    OPAQUE(size);
    if (size > limit)
        size = limit;
    OPAQUE(size);
    return size;
}

/* 0 if it cannot be read. */
static inline uint64_t walk_word(struct walk *walk, uint64_t address)
{
    uint64_t word;
    walk_read(walk, address, &word, sizeof word);
    return word;
}

/* Reads an object up to the word at `last`. */
static inline bool block_read(struct walk *walk, struct block *block, uint64_t address,
                              uint64_t last)
{
    return walk_read(walk, address, block->bytes, last % BLOCK_SIZE + sizeof(uint64_t));
}

static inline uint64_t block_word(const struct block *block, uint64_t offset)
{
    typedef uint64_t __attribute__((may_alias)) word;
    return *(const word *)(block->bytes + (offset & (BLOCK_SIZE - sizeof(word))));
}

/* The word that holds this byte, shifted down so that it starts with it. */
static inline uint64_t block_bits(const struct block *block, uint64_t offset)
{
    return block_word(block, offset) >> offset % sizeof(uint64_t) * 8;
}

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* Only the last bytes count, which is where paths and qualified names differ. */
static inline uint64_t hash_memory(struct walk *walk, uint64_t address, uint64_t size)
{
    uint64_t words[HASHED_WORDS] = {0};
    uint64_t tail = at_most(size, sizeof words);
    walk_read(walk, address + size - tail, words, tail);
    uint64_t hash = hash_word(address, size);
    for (int i = 0; i < HASHED_WORDS; i++)
        hash = hash_word(hash, words[i]);
    return hash;
}

static inline void text_read(struct walk *walk, struct walk_text *text, uint64_t address,
                             uint64_t length, uint64_t width)
{
    uint64_t size = at_most(length * width, WALK_MAX_TEXT);
    text->size = size;
    text->is_cut = size < length * width;
    text->width = walk_read(walk, address, text->bytes, size) ? width : 0;
}

/* Returns whether there was room. */
static inline bool walk_add_frame(struct walk *walk, struct walk_frame frame)
{
    uint64_t count = walk->stack.n_frames;
    OPAQUE(count);
    if (count >= WALK_MAX_FRAMES) {
        walk->stack.flags |= WALK_TOO_DEEP;
        return false;
    }
    walk->stack.frames[count] = frame;
    walk->stack.n_frames = count + 1;
    return true;
}

/* The settings are in place, as are the stack header's registers. */
static inline void walk_begin(struct walk *walk, uint64_t fp, uint64_t thread_pointer)
{
    walk->fp = fp;
    walk->thread_pointer = thread_pointer;
    walk->stack_header.kind = WALK_STACK;
    walk->stack_header.runtime = walk->settings.runtime;
    walk->stack_header.version =
        walk->settings.runtime == WALK_PYTHON ? walk->settings.python.minor : 0;
    walk->stack.flags = 0;
    walk->stack.n_frames = 0;
}

static inline uint64_t walk_stack_size(const struct walk *walk)
{
    return offsetof(struct walk_stack, frames) +
           at_most(walk->stack.n_frames, WALK_MAX_FRAMES) * sizeof(struct walk_frame);
}

static inline uint64_t walk_description_size(const struct walk *walk)
{
    return offsetof(struct walk_description, lines) +
           at_most(walk->description.lines_size, WALK_MAX_LINES);
}
