/* Fields that hold what a pointer among an event's own fields points to. */
#pragma once

#include "tracepoint.h"

/* The most bytes that are read of a text, its NUL included. */
enum { TEXT_CAPACITY = 4096 };

/* If `word` is str(POINTER[, LENGTH]), and those are integer fields or LENGTH is a size, this adds
 * a private field of that name, whose location in the record is at `offset`. Else it returns NULL.
 * The result may be adjusted until the next field is added. */
struct tracepoint_field *tracepoint_add_text(struct tracepoint *tracepoint, const char *word,
                                             uint32_t offset);

/* Gives a system call's entry the fields __NAME_val for its paths and socket addresses, unless the
 * kernel has, and those that the rules name as str(...). Only BPF fills in what is added. */
void tracepoint_add_call_texts(struct tracepoint *tracepoint, struct pav_instance *self);
/* Where no memory can be read: lets str(NAME) stand for the kernel's own __NAME_val. */
void tracepoint_alias_call_texts(struct tracepoint *tracepoint, struct pav_instance *self);

/* The size of a record up to the end of its last field. */
uint32_t tracepoint_fixed_size(const struct tracepoint *tracepoint);
