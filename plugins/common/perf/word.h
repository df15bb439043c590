/* An integer field that all of a channel's samples have in the same place, so that one load and one
 * shift read it. */
#pragma once

#include "channel.h"

struct word {
    uint16_t offset; /* The field is the top bits of the 64 that start here. */
    uint8_t shift;
    bool is_signed;
};

/* False if the field of the channel's event is not such a one. */
bool word_locate(struct word *word, const struct channel *channel, uint32_t field);

/* The size that a sample needs to hold it. */
static inline uint32_t word_end(struct word word)
{
    return word.offset + sizeof(uint64_t);
}

static inline struct pav_value word_read(struct word word, const uint8_t *record)
{
    uint64_t bits = load_u64(record + word.offset);
    return word.is_signed ? pav_int((int64_t)bits >> word.shift) : pav_uint(bits >> word.shift);
}
