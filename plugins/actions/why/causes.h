/* Reads a stack as an engineer would: whose code it is in, and what that code was doing. */
#pragma once

#include "common/timeline/history.h"

/* What a thread waits for, or what the kernel does for one that runs. In the phrases, %s is the
 * waker. */
struct cause {
    const char *name; /* For programs. */
    const char *alone;
    const char *with_waker; /* NULL if the waker is of no interest. */
    const char *timed_out;  /* NULL if a timer is what it waits for, or has no part in it. */
    const char *const *functions;
};

/* Never NULL. That of a wait which is none of the known kinds has no name. */
const struct cause *cause_of_wait(const struct span *wait, struct call *stack);
/* NULL if the thread runs the program's own code. */
const struct cause *cause_of_running(struct call *stack);

/* Whether it is the kernel's, the C library's, or that of a language's standard library. */
bool call_is_system(const struct call *call);
/* The innermost frame of the program itself; failing that, the innermost in user space, or at all.
 * Takes and may return NULL. */
const struct call *find_place(const struct call *stack);
/* If the place is the program's own wrapper for waiting, its first caller that is none; else NULL.
 */
const struct call *find_waiter(const struct call *stack);
/* The innermost frame that is not the kernel's, or NULL. */
const struct call *skip_kernel(const struct call *stack);
/* Its function, or its module if it has no name. */
const char *place_name(const struct call *place);

/* "timer", "network", "disk" or "other"; NULL if a thread did the waking. */
const char *interrupt_kind(const struct waker *waker);
