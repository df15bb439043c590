/* Call frame information: how the code at one address finds its caller's registers.
 *
 * libdw's own unwinder works this out anew for each frame of each stack, and wants a session for
 * each address space. A rule is read once, and serves every process that maps the file. */
#pragma once

#include "common/symbols/binary.h"
#include "common/symbols/unwind.h"

struct cfi_rule;

/* NULL if the binary has none for the address. */
struct cfi_rule *cfi_rule_read(struct binary *binary, uint64_t address);
/* Takes NULL. */
void cfi_rule_free(struct cfi_rule *rule);

enum unwind_result cfi_rule_apply(const struct cfi_rule *rule, struct unwinder *unwinder);
bool cfi_rule_is_signal_frame(const struct cfi_rule *rule);
/* Whether the caller's sp is this register plus a fixed distance. */
bool cfi_rule_counts_from(const struct cfi_rule *rule, unsigned base, int64_t *distance);
