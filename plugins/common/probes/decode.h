/* What code.c needs to know of each processor's instructions. */
#pragma once

#include "common/probes/code.h"

/* Each appends the sites in one stretch of code, with every unconditional jump as a SITE_TAIL_CALL,
 * and returns false if it meets bytes that it does not know. */
bool decode_x86_64(struct binary *binary, uint64_t address, uint64_t size, GArray *sites);
bool decode_aarch64(struct binary *binary, uint64_t address, uint64_t size, GArray *sites);

/* The target, if the bytes at `address` look like a direct call; or 0. */
uint64_t decode_x86_64_call(const uint8_t *code, uint64_t address);
uint64_t decode_aarch64_call(const uint8_t *code, uint64_t address);

enum { X86_64_CALL_SIZE = 5, AARCH64_CALL_SIZE = 4 };
