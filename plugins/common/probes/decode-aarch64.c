/* Every instruction is one word, so a few masks find the branches, even among instructions that are
 * newer than any disassembler. */
#include <string.h>

#include "common/probes/decode.h"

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
    /* Compilers make indirect tail calls through x16 or x17, and a `switch` through the others. */
    {"br", 0xffffffdf, 0xd61f0200, SITE_TAIL_CALL},
    {"b.cond", 0xff000000, 0x54000000, SITE_BRANCH, 5, 19},
    {"cbz", 0x7f000000, 0x34000000, SITE_BRANCH, 5, 19},
    {"cbnz", 0x7f000000, 0x35000000, SITE_BRANCH, 5, 19},
    {"tbz", 0x7f000000, 0x36000000, SITE_BRANCH, 5, 14},
    {"tbnz", 0x7f000000, 0x37000000, SITE_BRANCH, 5, 14},
};

static struct site site_of(const struct pattern *pattern, uint32_t word, uint64_t address)
{
    struct site site = {.kind = pattern->kind, .address = address};
    g_strlcpy(site.mnemonic, pattern->mnemonic, sizeof site.mnemonic);
    if (pattern->width) {
        int32_t topmost = (int32_t)(word << (32 - pattern->shift - pattern->width));
        site.target = address + (uint64_t)(topmost >> (32 - pattern->width)) * sizeof word;
    }
    return site;
}

bool decode_aarch64(struct binary *binary, uint64_t address, uint64_t size, GArray *sites)
{
    const uint8_t *code = binary_bytes(binary, address, size);
    uint32_t word;
    for (uint64_t at = 0; code && at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, code + at, sizeof word);
        word = GUINT32_FROM_LE(word);
        for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
            if ((word & patterns[i].mask) == patterns[i].bits) {
                struct site site = site_of(&patterns[i], word, address + at);
                g_array_append_val(sites, site);
            }
        }
    }
    return code;
}
