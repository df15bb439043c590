/* Which methods were inlined at a place in compiled code. */
#pragma once

#include "stacks/runtimes/hotspot/code-cache.h"

enum { MAX_SCOPES = 128 };

struct scope {
    const struct java_method *method; /* It lives as long as the blob. */
    uint32_t line;                    /* 0 if unknown. */
};

/* Whether the compiler has described this very address, as it does that after each Java call. */
bool scopes_describe(const struct vm *vm, const struct blob *blob, uint64_t pc);
/* Fills in the scopes at `pc`, innermost first, and returns how many: 0 if the blob's own method
 * cannot be read. */
size_t scopes_at(struct code_cache *cache, struct blob *blob, uint64_t pc, bool is_return_address,
                 struct scope scopes[MAX_SCOPES]);
