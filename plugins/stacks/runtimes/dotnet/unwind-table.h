/* The unwind information of managed code, which on x86-64 has the form that Windows gives it.
 * Frame pointers are not enough: a short method has none, and a method that was replaced on the
 * stack has a false return address above its own. */
#pragma once

#include <pavcore/runtime.h>

#include <stdbool.h>
#include <stddef.h>

/* The functions of one ReadyToRun image, or a JIT-compiled method and its handlers. */
struct unwind_table;

/* These two return NULL if what is there cannot be read, or is something else. `code` is the
 * start of the image's executable mapping. */
struct unwind_table *unwind_table_of_image(const struct pav_process *process, uint64_t code);
struct unwind_table *unwind_table_of_method(const struct pav_process *process, uint64_t start,
                                            uint64_t id);
/* Takes NULL. */
void unwind_table_free(struct unwind_table *table);
/* About how many bytes it may come to hold. */
size_t unwind_table_weight(const struct unwind_table *table);

/* Where the function that holds an address starts; 0 if there is none. */
uint64_t unwind_table_find(const struct unwind_table *table, uint64_t address);
/* Finds the caller of the unwind's last frame. Returns PAV_OK; PAV_NO if there is no rule; or
 * PAV_ERROR if the copy of the stack ends. */
int32_t unwind_table_step(struct unwind_table *table, struct pav_unwind *unwind,
                          struct pav_caller *caller);
