/* Unwound stacks are cached, keyed by the stack words that the unwinder read. A program takes the
 * same path again and again, and comparing those few words costs far less than copying, unwinding
 * and naming the stack. Any thread may use the cache. */
#pragma once

#include "stacks/sample.h"
#include "stacks/unwind.h"

struct stack_cache;

struct stack_cache *stack_cache_new(void);
void stack_cache_free(struct stack_cache *cache);

/* A reference to the stack that this sample is sure to give; NULL if none is known. */
struct pav_stack *stack_cache_find(struct stack_cache *cache, const struct arch *arch,
                                   const struct sample_context *sample);
/* Takes a reference of its own. The oldest entry of the bucket may be evicted. */
void stack_cache_add(struct stack_cache *cache, const struct arch *arch,
                     const struct sample_context *sample, const struct cache_key *key,
                     struct pav_stack *stack);
