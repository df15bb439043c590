/* Where the members of a structure are, behind a function's argument. Needs libdw. */
#pragma once

#include "common/symbols/binary.h"

#define MEMBER_MAX_POINTERS 6

/* The first offset counts from the argument's value, and each further one from the pointer that is
 * stored at the one before. The last gives the member's address or, for text, that of the text. */
struct member {
    struct parameter type;
    unsigned n_pointers;
    int64_t offsets[MEMBER_MAX_POINTERS];
    uint8_t low_bit; /* Of a bit-field, within `type.size` bytes. */
    uint8_t n_bits;
};

/* `path` is what follows the parameter's name in C: "->peer.port", "->items[2]". A dot does for an
 * arrow. */
bool binary_member(struct binary *binary, const struct function *function, const char *parameter,
                   const char *path, struct member *member, GError **error);
