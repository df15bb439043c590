/* Quick 64-bit hashes, for telling things apart without keeping them. Start from 0. */
#pragma once

#include <stdint.h>
#include <string.h>

/* A product carries only upwards, so the shift brings the top half back down. */
static inline uint64_t hash_number(uint64_t hash, uint64_t number)
{
    hash = (hash ^ number) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static inline uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t length)
{
    uint64_t word;
    for (; length >= sizeof word; length -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_number(hash, word);
    }
    for (word = length; length > 0; length--)
        word = word << 8 | (uint8_t)*bytes++;
    return hash_number(hash, word);
}
