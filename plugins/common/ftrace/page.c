#include "common/ftrace/page.h"

/* A page has a time, a word of flags and length, and entries. Each entry starts with 5 bits of type
 * and 27 bits of time since the one before. Types 1 to 28 are a record's length in words. */
enum { TYPE_BITS = 5, DELTA_BITS = 27, WORD = 4 };
enum { LONG_RECORD = 0, PADDING = 29, TIME_EXTEND = 30, TIME_STAMP = 31 };

#define DELTA_MASK ((UINT32_C(1) << DELTA_BITS) - 1)
#define STAMP_MASK ((UINT64_C(1) << (DELTA_BITS + 32)) - 1)
#define LENGTH_MASK ((UINT32_C(1) << 30) - 1)
#define HAS_MISSED (UINT32_C(1) << 31)
#define HAS_MISSED_COUNT (UINT32_C(1) << 30)

void page_load(struct page *page, const uint8_t *bytes, size_t size)
{
    size_t header = sizeof page->time + page->long_size;
    uint64_t commit =
        size < header ? 0 : load_number(bytes + sizeof page->time, page->long_size, page->swapped);
    size_t length = commit & LENGTH_MASK;
    page->damaged = size < header || length > size - header;
    page->next = page->end = bytes;
    if (page->damaged)
        return;
    page->time = load_number(bytes, sizeof page->time, page->swapped);
    page->next = bytes + header;
    page->end = page->next + length;
    if (commit & HAS_MISSED_COUNT && header + length + page->long_size <= size)
        page->missed =
            MAX(page->missed, 0) +
            (int64_t)MIN(load_number(page->end, page->long_size, page->swapped), INT32_MAX);
    else if (commit & HAS_MISSED && !page->missed)
        page->missed = -1;
}

/* NULL if the page is not that long. */
static inline const uint8_t *take(struct page *page, size_t size)
{
    const uint8_t *bytes = page->next;
    bool fits = size <= (size_t)(page->end - bytes);
    page->damaged |= !fits;
    page->next = fits ? bytes + size : page->end;
    return fits ? bytes : NULL;
}

static inline uint32_t take_word(struct page *page)
{
    const uint8_t *bytes = take(page, WORD);
    return bytes ? (uint32_t)load_number(bytes, WORD, page->swapped) : 0;
}

bool page_next(struct page *page, struct lane *lane)
{
    bool big_endian = page->swapped != (G_BYTE_ORDER == G_BIG_ENDIAN);
    while (page->next < page->end) {
        uint32_t header = take_word(page);
        uint32_t type = big_endian ? header >> DELTA_BITS : header & ((1 << TYPE_BITS) - 1);
        uint64_t delta = big_endian ? header & DELTA_MASK : header >> TYPE_BITS;
        if (type == PADDING && !delta)
            break;
        if (type == TIME_EXTEND || type == TIME_STAMP) {
            delta |= (uint64_t)take_word(page) << DELTA_BITS;
            page->time =
                type == TIME_STAMP ? (page->time & ~STAMP_MASK) | delta : page->time + delta;
            continue;
        }
        page->time += delta;
        /* A length that has a word of its own counts that word too. */
        uint32_t size =
            type == LONG_RECORD || type == PADDING ? take_word(page) - WORD : type * WORD;
        const uint8_t *record = take(page, ((size_t)size + WORD - 1) / WORD * WORD);
        if (!record || type == PADDING)
            continue;
        lane->time = (int64_t)page->time;
        lane->data = record;
        lane->size = size;
        lane->missed = page->missed;
        page->missed = 0;
        return true;
    }
    page->next = page->end;
    return false;
}
