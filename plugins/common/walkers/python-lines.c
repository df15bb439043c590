#include "python-lines.h"

struct table {
    const uint8_t *next, *end;
};

/* Pairs of steps in the bytecode and in the source. The last line runs to the end of the code. */
static int64_t line_in_3_9(struct table table, int64_t line, int64_t position)
{
    for (; table.end - table.next >= 2 && (position -= table.next[0]) >= 0; table.next += 2)
        line += (int8_t)table.next[1];
    return line;
}

/* Pairs of a range's length and the step to its line. */
static int64_t line_in_3_10(struct table table, int64_t line, int64_t position)
{
    for (; table.end - table.next >= 2; table.next += 2) {
        bool has_line = (int8_t)table.next[1] != INT8_MIN;
        line += has_line ? (int8_t)table.next[1] : 0;
        if ((position -= table.next[0]) < 0)
            return has_line ? line : 0;
    }
    return 0;
}

/* Groups of six bits, lowest first. The number's lowest bit is its sign. */
static int64_t peek_signed(struct table table)
{
    enum { BITS = 6, MORE = 1 << BITS };
    uint64_t value = 0;
    for (int shift = 0; shift < 32 && table.next < table.end; shift += BITS) {
        value |= (uint64_t)(*table.next % MORE) << shift;
        if (!(*table.next++ & MORE))
            break;
    }
    return value % 2 ? -(int64_t)(value / 2) : (int64_t)(value / 2);
}

/* Only the first byte of an entry has its top bit set. It holds a kind, and a number of words. */
static int64_t line_in_3_11(struct table table, int64_t line, int64_t position)
{
    enum { FIRST_BYTE = 0x80, SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LINE = 15 };
    while (table.next < table.end) {
        uint8_t head = *table.next++;
        if (!(head & FIRST_BYTE))
            continue;
        int kind = head / 8 % 16;
        if (kind == NO_COLUMNS || kind == LONG_FORM)
            line += peek_signed(table);
        else if (kind > SAME_LINE && kind < NO_COLUMNS)
            line += kind - SAME_LINE;
        if ((position -= 2 * (int64_t)(head % 8 + 1)) < 0)
            return kind == NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t python_line(const struct function *function, uint32_t minor, int64_t position)
{
    if (!function->line || position < -2)
        return 0;
    if (position < 0)
        return function->line;
    struct table table = {function->lines, function->lines + function->lines_size};
    int64_t line = minor == 9    ? line_in_3_9(table, function->line, position)
                   : minor == 10 ? line_in_3_10(table, function->line, position)
                                 : line_in_3_11(table, function->line, position);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
