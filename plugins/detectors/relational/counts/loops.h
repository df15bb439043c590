/* The loops of a function: the nested strongly connected components of the flows that ran. */
#pragma once

#include "recording.h"

#define LOOP_NONE UINT32_MAX

struct loop {
    uint32_t parent; /* An earlier loop, or LOOP_NONE. */
    uint32_t header; /* The busiest of the instructions at which it is entered. */
    GArray *members; /* Of uint32_t, with those of the loops within it. */
};

/* Instruction 0 is the function's entry. Returns a new array of struct loop, and fills in the
 * innermost loop of each instruction. */
GArray *loops_find(const GArray *flows, uint32_t n_instructions, uint32_t *innermost);
/* Whether `loop`, which may be LOOP_NONE, is `outer` or lies within it. */
bool loop_is_within(const GArray *loops, uint32_t loop, uint32_t outer);
