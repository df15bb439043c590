/* What code.c needs to know of each processor's instructions. */
#pragma once

#include "common/probes/code.h"

/* Each appends the sites in one stretch of code, with every unconditional jump as a SITE_TAIL_CALL,
 * and returns false if it meets bytes that it does not know. */
bool decode_x86_64(struct binary *binary, uint64_t address, uint64_t size, GArray *sites);
bool decode_aarch64(struct binary *binary, uint64_t address, uint64_t size, GArray *sites);

/* The symbol that a stub in the procedure linkage table jumps to, or NULL. */
const char *decode_x86_64_stub(struct binary *binary, uint64_t address);
