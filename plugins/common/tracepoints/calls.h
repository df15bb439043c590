/* The events syscalls:sys_enter_NAME and syscalls:sys_exit_NAME, made from the records of one of
 * the two raw_syscalls tracepoints. The kernel lays both kinds out alike. */
#pragma once

#include "tracepoint.h"

/* There is a slot for each number, and one for all those that are not known. */
enum { CALL_UNKNOWN = SYSCALL_NUMBERS, N_CALL_SLOTS };

struct raw_call {
    struct tracepoint *tracepoint;
    const struct pav_event *event;
};

struct raw_calls {
    const struct tracepoint *raw;
    const struct tracepoint_field *number;
    const struct syscall_table *table;
    struct raw_call slots[N_CALL_SLOTS]; /* Zeroed unless declared. */
};

/* Whether a pattern asks for such events by name. */
static inline bool raw_calls_own(const char *pattern)
{
    return g_str_has_prefix(pattern, "syscalls:");
}

/* NULL unless `raw` is such a tracepoint. It is borrowed. */
struct raw_calls *raw_calls_new(const struct tracepoint *raw);
/* Takes NULL. */
void raw_calls_free(struct raw_calls *calls);
/* Declares those that match. Returns as `find`. */
int32_t raw_calls_find(struct raw_calls *calls, struct pav_instance *self, const char *pattern);

/* The slot of a record; -1 if it is of no call, as is the return from a signal handler. */
static inline int raw_calls_slot(const struct raw_calls *calls, const uint8_t *record, size_t size)
{
    struct pav_value number = tracepoint_decode(calls->number, record, size, NULL);
    if (number.kind == PAV_NONE || number.as.i < 0)
        return -1;
    return syscall_by_number(calls->table, number.as.i) ? (int)number.as.i : CALL_UNKNOWN;
}
