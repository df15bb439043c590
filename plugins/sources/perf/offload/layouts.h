/* The layouts of the kernel's structures, from its BTF. That is read at the first question. */
#pragma once

#include "common/tracepoints/tracepoint.h"

struct member_layout {
    uint32_t offset, size;
    bool is_signed, is_pointer;
    uint8_t low_bit, n_bits; /* Of a bit-field. */
};

/* `path` is a member's name, or names joined with dots. False unless that is an integer or a
 * pointer. */
bool layouts_find(const char *structure, const char *path, struct member_layout *layout);
/* Gives back the megabytes that the BTF takes. */
void layouts_forget(void);

/* Gives a system call's entry a field for each ARGUMENT->MEMBER that the rules name. */
void layouts_add_members(struct tracepoint *tracepoint, struct pav_instance *self);
