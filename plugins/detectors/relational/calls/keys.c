#include "keys.h"

#define SET_BITS 17
#define WAYS 4 /* One cache line. */

struct keys {
    struct key_history sets[1 << SET_BITS][WAYS]; /* In each, the most recent first. */
};

struct keys *keys_new(void)
{
    return g_new0(struct keys, 1);
}

void keys_free(struct keys *keys)
{
    g_free(keys);
}

struct key_history *keys_touch(struct keys *keys, uint32_t pid, uint64_t value)
{
    /* Within one process, no two values have the same tag. */
    uint64_t tag = (value + pid * UINT64_C(0xd6e8feb86659fd93)) * UINT64_C(0x9e3779b97f4a7c15);
    struct key_history *set = keys->sets[tag >> (64 - SET_BITS)];

    unsigned way = 0;
    while (way < WAYS - 1 && set[way].tag != tag)
        way++;
    struct key_history history = set[way].tag == tag ? set[way] : (struct key_history){.tag = tag};
    for (; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = history;
    return set;
}
