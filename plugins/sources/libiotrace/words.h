/* Text eight bytes at a time. A third of a log is the digits of its timestamps. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

/* The first byte is the lowest. */
static inline uint64_t load_word(const char *text)
{
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return GUINT64_FROM_LE(word);
}

static inline uint64_t each_byte(uint8_t byte)
{
    return UINT64_C(0x0101010101010101) * byte;
}

/* Marks the top bit of the first byte that equals `byte`, and perhaps of later ones. */
static inline uint64_t word_find(uint64_t word, uint8_t byte)
{
    word ^= each_byte(byte);
    return (word - each_byte(1)) & ~word & each_byte(0x80);
}

/* Likewise for the first byte that is no digit. */
static inline uint64_t word_find_non_digit(uint64_t word)
{
    word ^= each_byte('0');
    return ((word + each_byte(0x80 - 10)) | word) & each_byte(0x80);
}

/* How many bytes come before the first mark. There has to be one. */
static inline unsigned first_marked(uint64_t marks)
{
    return __builtin_ctzll(marks) / 8;
}

/* The value of eight digits, which are joined into pairs and then into fours. */
static inline uint64_t word_value(uint64_t word)
{
    word ^= each_byte('0');
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    return (word * 10000 + (word >> 32)) & UINT32_MAX;
}
