#include "xpress.h"

enum { SHORTEST_MATCH = 3, LENGTH_BITS = 3, LENGTH_MASK = 7, NIBBLE_MASK = 15, NO_NIBBLE = -1 };

/* A length that fills its field goes on in a wider one: 3 bits, then 4, 8, 16 and 32. Two matches
 * share the byte that holds their 4 bits. */
static size_t read_length(struct cursor *in, unsigned low_bits, int *spare_nibble)
{
    if (low_bits < LENGTH_MASK)
        return low_bits;
    int nibble = *spare_nibble;
    if (nibble == NO_NIBBLE) {
        uint8_t pair = cursor_u8(in);
        nibble = pair & NIBBLE_MASK;
        *spare_nibble = pair >> 4;
    } else {
        *spare_nibble = NO_NIBBLE;
    }
    if (nibble < NIBBLE_MASK)
        return LENGTH_MASK + (size_t)nibble;
    uint8_t byte = cursor_u8(in);
    if (byte < UINT8_MAX)
        return LENGTH_MASK + NIBBLE_MASK + (size_t)byte;
    uint16_t word = cursor_u16(in);
    return word ? word : cursor_u32(in);
}

bool xpress_expand(struct cursor in, uint8_t *out, size_t size)
{
    size_t done = 0;
    uint32_t flags = 0;
    unsigned n_flags = 0;
    int spare_nibble = NO_NIBBLE;
    while (done < size && !in.overrun) {
        if (n_flags == 0) {
            flags = cursor_u32(&in);
            n_flags = 32;
        }
        if (!(flags >> --n_flags & 1)) {
            out[done++] = cursor_u8(&in);
            continue;
        }
        uint16_t match = cursor_u16(&in);
        size_t distance = (size_t)(match >> LENGTH_BITS) + 1;
        size_t length = read_length(&in, match & LENGTH_MASK, &spare_nibble) + SHORTEST_MATCH;
        if (distance > done || length > size - done)
            return false;
        for (size_t end = done + length; done < end; done++) /* The two may overlap. */
            out[done] = out[done - distance];
    }
    return !in.overrun;
}
