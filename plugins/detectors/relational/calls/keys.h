/* Remembers who last handled a value, which is how data flow is followed. The table has a fixed
 * size, and forgets the values that have been idle longest. */
#pragma once

#include "tree.h"

struct key_history {
    uint64_t tag;
    uint32_t user;  /* The last context to have it as an argument, or CONTEXT_ROOT. */
    uint32_t maker; /* The last routine to return it, or ROUTINE_ROOT. */
};

struct keys;

struct keys *keys_new(void);
void keys_free(struct keys *keys);
/* Valid until the next call. */
struct key_history *keys_touch(struct keys *keys, uint32_t pid, uint64_t value);

/* Whether a value could be an address or a handle, and is not just a count, a flag or an error. */
static inline bool key_is_distinctive(uint64_t value)
{
    return value >= 65536 && value <= INT64_MAX;
}
