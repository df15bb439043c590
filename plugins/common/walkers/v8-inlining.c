/* Recovers the functions that V8's optimisers have inlined. A table gives each stretch of machine
 * code a source position, which names the inlined call that it belongs to. That call's own position
 * names the next, and so on out to the function that owns the frame. */
#include "inspector-private.h"

#include "v8.h"

enum {
    PAGE_OF_CODE = 256 << 10, /* V8's, to which they are aligned. */
    CHUNK_SIZE = 4096,
    HEADER_ALIGNMENT = 16,
    MAX_CANDIDATES = 256,
    MAX_TABLE_SIZE = 1 << 20,
    MAX_CACHED = 16384,
    ARRAY_LENGTH = 8,
    ARRAY_DATA = 16,
    WEAK_BIT = 2
};
/* Code that is collected gives its place to other code, but not this soon to the same function's.
 */
#define CACHE_LIFE_NS INT64_C(1000000000)

/* The latest header of machine code at or before `pc`, as a reference; 0 if there is none. */
static uint64_t find_header(struct walk *walk, uint64_t pc)
{
    uint64_t words[CHUNK_SIZE / V8_WORD], page = pc - pc % PAGE_OF_CODE;
    int budget = MAX_CANDIDATES;
    for (uint64_t end = pc - pc % HEADER_ALIGNMENT, start; end > page; end = start) {
        start = (end - 1) - (end - 1) % CHUNK_SIZE;
        if (!walk_read(walk, start, words, end - start))
            return 0;
        for (uint64_t at = end; at > start;) {
            at -= HEADER_ALIGNMENT;
            uint64_t map = words[(at - start) / V8_WORD];
            if (!v8_is_object(map) || map >> 47 || !(map >> 24))
                continue;
            if (v8_type(walk, at + 1) == walk->settings.v8.header_type)
                return at + 1;
            if (--budget == 0)
                return 0;
        }
    }
    return 0;
}

static uint64_t array_length(struct walk *walk, uint64_t array)
{
    return v8_is_object(array) ? (uint32_t)v8_integer(v8_member(walk, array, ARRAY_LENGTH)) : 0;
}

/* 0 if it has no such element. */
static uint64_t element(struct walk *walk, uint64_t array, uint64_t index)
{
    return index < array_length(walk, array)
               ? v8_member(walk, array, ARRAY_DATA + index * V8_WORD) & ~(uint64_t)WEAK_BIT
               : 0;
}

/* ---- Source positions ------------------------------------------------------------------------ */

struct table {
    const uint8_t *next, *end;
};

static uint64_t take_unsigned(struct table *table)
{
    enum { BITS = 7, MORE = 1 << BITS };
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && table->next < table->end; shift += BITS) {
        value |= (uint64_t)(*table->next % MORE) << shift;
        if (!(*table->next++ & MORE))
            break;
    }
    return value;
}

/* Each entry has a step in the code, with flags in its low bits, and one in the source. */
static uint64_t position_at(struct table table, uint16_t version, uint64_t offset)
{
    int n_flags = version < 140 ? 1 : 2;
    uint64_t reached = 0, position = 0;
    while (table.next < table.end && (reached += take_unsigned(&table) >> n_flags) <= offset) {
        uint64_t step = take_unsigned(&table);
        position += step >> 1 ^ -(step & 1);
    }
    return position;
}

static bool read_position(struct walk *walk, uint64_t code, uint64_t offset, uint64_t *position)
{
    uint64_t array = v8_member(walk, code, walk->settings.v8.code_positions);
    uint64_t size = array_length(walk, array);
    if (!size || size > MAX_TABLE_SIZE)
        return false;
    g_autofree uint8_t *bytes = g_malloc(size);
    if (!walk_read(walk, array - 1 + ARRAY_DATA, bytes, size))
        return false;
    *position = position_at((struct table){bytes, bytes + size}, walk->settings.v8.version, offset);
    return true;
}

/* 0 for none, else one more than the index of the call. */
static uint64_t inlined_call_of(uint64_t position)
{
    return position >> 31 & UINT16_MAX;
}

/* ---- Code ------------------------------------------------------------------------------------ */

/* The function that the code was compiled for; 0 if the code has been discarded. */
static uint64_t owner_of(struct walk *walk, uint64_t deoptimization)
{
    const struct v8_layout *layout = &walk->settings.v8;
    uint64_t shared = element(walk, deoptimization, layout->shared_index);
    bool is_wrapped = v8_is_object(shared) && v8_type(walk, shared) != layout->shared_type;
    return v8_function(walk, is_wrapped ? v8_member(walk, shared, V8_WORD) : shared);
}

static bool read_inlined(struct walk *walk, uint64_t function, uint64_t pc, struct inlined *inlined)
{
    const struct v8_layout *layout = &walk->settings.v8;
    uint64_t header = v8_is_in_text(walk, pc) ? 0 : find_header(walk, pc);
    if (!header)
        return false;
    uint64_t code = layout->header_code ? v8_member(walk, header, layout->header_code) : header;
    uint64_t data = v8_member(walk, code, layout->code_deoptimization);
    if (v8_type(walk, data) == layout->bytecode_type)
        return true;
    if (owner_of(walk, data) != function)
        return false;

    uint64_t calls = element(walk, data, layout->inlinings_index);
    uint64_t literals = element(walk, data, layout->literals_index);
    struct {
        uint64_t position;
        int32_t literal; /* Negative if the function was inlined into itself. */
    } call;
    uint64_t n_calls = array_length(walk, calls) / sizeof call;
    if (n_calls == 0)
        return true;
    /* Up to Node 24, the middle tier, Maglev, records no positions. */
    if (!read_position(walk, code, pc - (header - 1 + layout->header_size), &call.position))
        return false;
    for (uint64_t number; (number = inlined_call_of(call.position));) {
        if (number > n_calls || inlined->count == MAX_INLINED ||
            !walk_read(walk, calls - 1 + ARRAY_DATA + (number - 1) * sizeof call, &call,
                       sizeof call))
            return false;
        uint64_t callee =
            call.literal < 0 ? function : v8_function(walk, element(walk, literals, call.literal));
        if (!callee)
            return false;
        inlined->functions[inlined->count++] = callee;
    }
    return true;
}

struct cached {
    uint64_t key;
    int64_t time;
    bool is_found;
    struct inlined inlined;
};

const struct inlined *inspector_find_inlined(struct inspector *inspector, struct subject *subject,
                                             uint64_t function, uint64_t pc, int64_t now)
{
    if (!subject->inlinings)
        subject->inlinings = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    uint64_t key = hash_word(function, pc);
    struct cached *cached = g_hash_table_lookup(subject->inlinings, &key);
    if (!cached || now - cached->time > CACHE_LIFE_NS) {
        if (g_hash_table_size(subject->inlinings) >= MAX_CACHED)
            g_hash_table_remove_all(subject->inlinings);
        cached = g_new(struct cached, 1);
        *cached = (struct cached){key, now};
        cached->is_found =
            read_inlined(inspector_turn_to(inspector, subject), function, pc, &cached->inlined);
        g_hash_table_replace(subject->inlinings, &cached->key, cached);
    }
    return cached->is_found ? &cached->inlined : NULL;
}
