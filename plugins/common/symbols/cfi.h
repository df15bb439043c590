/* Call frame information: how the code at one address finds its caller's registers.
 *
 * libdw's own unwinder works this out anew for each frame of each stack, and wants a session for
 * each address space. A rule is read once, and serves every process that maps the file. */
#pragma once

#include <elfutils/libdw.h>

#include "common/symbols/binary.h"

struct expression {
    Dwarf_Op *operations;
    size_t length;
};

struct saved_register {
    unsigned number;
    struct expression where;
};

struct cfi_rule {
    Dwarf_Addr start;
    struct expression cfa; /* The canonical frame address: the caller's sp. */
    unsigned return_register;
    bool outermost;
    bool signal_frame;
    bool switches_stack; /* The caller may be on another, which only the runtime can find. */
    unsigned n_saved;
    struct saved_register saved[];
};

/* NULL if the binary has none for the address. */
struct cfi_rule *cfi_rule_read(struct binary *binary, uint64_t address);
/* Makes one by hand: the caller's sp is register `base` plus `distance`. The return address and the
 * frame pointer are saved at these offsets from that, or with 0 are still in their registers. */
struct cfi_rule *cfi_rule_new(const struct arch *arch, unsigned base, int64_t distance,
                              int64_t return_offset, int64_t fp_offset);
/* Takes NULL. */
void cfi_rule_free(struct cfi_rule *rule);

bool cfi_rule_is_signal_frame(const struct cfi_rule *rule);
/* Whether the caller's sp is this register plus a fixed distance. */
bool cfi_rule_counts_from(const struct cfi_rule *rule, unsigned base, int64_t *distance);
/* The first address of the stretch of code that it was read for. */
uint64_t cfi_rule_start(const struct cfi_rule *rule);
/* How many registers it restores, the return address among them. */
unsigned cfi_rule_count_saved(const struct cfi_rule *rule);
