/* Works out, from what the user wrote, which two events to pair and by what. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

#include "calls.h"

enum pairing {
    PAIR_SYSCALLS,  /* By thread and the call's name. */
    PAIR_FUNCTIONS, /* By thread, function and stack pointer. */
    PAIR_EVENTS     /* By the key fields, or else by thread. */
};

enum side { BEGIN, END, N_SIDES };

struct ends {
    enum pairing pairing;
    char *events[N_SIDES];
    GStrv keys[N_SIDES]; /* Field names, as many on each side. */
    bool nested;
};

/* From the rule function's arguments or the entry's options. Returns PAV_OK or PAV_ERROR. */
int32_t ends_read(struct ends *ends, struct pav_instance *self);
void ends_clear(struct ends *ends);
/* What the names of a call's two events have in common: "read" of "syscalls:sys_exit_read". The
 * result is to be freed. */
char *ends_call_name(const struct ends *ends, const char *event);
/* Whether the call of this name has no end to wait for, like the system call `exit`. */
bool ends_never_returns(const struct ends *ends, const char *call);
