/* Every instruction is one word, so a few masks find the branches, even among instructions that are
 * newer than any disassembler. */
#include <string.h>

#include "common/probes/decode.h"

#define BR 0xd61f0000
#define BR_MASK 0xfffffc1f
/* How many instructions a compiler may put between adding a jump table's entry and the jump. */
#define TABLE_REACH 6
/* How many may lie between an exclusive load and its store. */
#define EXCLUSIVE_REACH 32

static const struct pattern {
    const char *mnemonic;
    uint32_t mask;
    uint32_t bits;
    enum site_kind kind;
    uint8_t shift; /* Where it has a signed distance in words, */
    uint8_t width; /* and in how many bits; 0 if it has none. */
} patterns[] = {
    {"ret", 0xfffffc1f, 0xd65f0000, SITE_RETURN},
    {"reta", 0xfffffbff, 0xd65f0bff, SITE_RETURN},
    {"bl", 0xfc000000, 0x94000000, SITE_CALL, 0, 26},
    {"blr", 0xfffffc1f, 0xd63f0000, SITE_CALL},
    {"b", 0xfc000000, 0x14000000, SITE_TAIL_CALL, 0, 26},
    {"br", BR_MASK, BR, SITE_TAIL_CALL},
    {"b.cond", 0xff000000, 0x54000000, SITE_BRANCH, 5, 19},
    {"cbz", 0x7f000000, 0x34000000, SITE_BRANCH, 5, 19},
    {"cbnz", 0x7f000000, 0x35000000, SITE_BRANCH, 5, 19},
    {"tbz", 0x7f000000, 0x36000000, SITE_BRANCH, 5, 14},
    {"tbnz", 0x7f000000, 0x37000000, SITE_BRANCH, 5, 14},
};

static uint32_t word_at(const uint8_t *code, uint64_t index)
{
    uint32_t word;
    memcpy(&word, code + index * sizeof word, sizeof word);
    return GUINT32_FROM_LE(word);
}

static uint32_t field_of(uint32_t word, unsigned shift, unsigned width)
{
    return (word >> shift) & ((UINT32_C(1) << width) - 1);
}

static int64_t signed_field_of(uint32_t word, unsigned shift, unsigned width)
{
    return (int32_t)(word << (32 - shift - width)) >> (32 - width);
}

static struct site site_of(const struct pattern *pattern, uint32_t word, uint64_t address)
{
    struct site site = {.kind = pattern->kind, .address = address};
    g_strlcpy(site.mnemonic, pattern->mnemonic, sizeof site.mnemonic);
    if (pattern->width)
        site.target =
            address + (uint64_t)signed_field_of(word, pattern->shift, pattern->width) * sizeof word;
    return site;
}

/* A `switch` jumps to the sum of a base and its table's entry; a tail call, to a loaded pointer. */
static bool is_switch(const uint8_t *code, uint64_t index)
{
    uint32_t jump = word_at(code, index);
    for (uint64_t back = 1; (jump & BR_MASK) == BR && back <= MIN(index, TABLE_REACH); back++) {
        uint32_t word = word_at(code, index - back);
        bool is_add = (word & 0xff000000) == 0x8b000000,
             is_load = (word & 0xfec00000) == 0xf8400000;
        if ((is_add || is_load) && field_of(word, 0, 5) == field_of(jump, 5, 5))
            return is_add;
    }
    return false;
}

/* A breakpoint between an exclusive load and its store makes the store fail, and the loop around
 * them never ends. */
static bool is_in_exclusive_sequence(const uint8_t *code, uint64_t index)
{
    for (uint64_t back = 1; back <= MIN(index, EXCLUSIVE_REACH); back++) {
        uint32_t word = word_at(code, index - back);
        bool is_casp = (word & 0x80200000) == 0x00200000;
        if ((word & 0x3f800000) == 0x08000000 && !is_casp)
            return field_of(word, 22, 1); /* Whether it is the load. */
    }
    return false;
}

bool decode_aarch64(struct binary *binary, uint64_t address, uint64_t size, GArray *sites)
{
    const uint8_t *code = binary_bytes(binary, address, size);
    for (uint64_t at = 0; code && at < size / sizeof(uint32_t); at++) {
        uint32_t word = word_at(code, at);
        for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
            if ((word & patterns[i].mask) != patterns[i].bits || is_switch(code, at) ||
                (patterns[i].kind == SITE_BRANCH && is_in_exclusive_sequence(code, at)))
                continue;
            struct site site = site_of(&patterns[i], word, address + at * sizeof word);
            g_array_append_val(sites, site);
        }
    }
    return code;
}

uint64_t decode_aarch64_call(const uint8_t *code, uint64_t address)
{
    uint32_t word = word_at(code, 0);
    return (word & 0xfc000000) == 0x94000000
               ? address + (uint64_t)signed_field_of(word, 0, 26) * sizeof word
               : 0;
}
