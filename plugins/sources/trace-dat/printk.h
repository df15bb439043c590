/* The messages of trace_printk(), whose records hold only a format's address and its arguments. */
#pragma once

#include "common/tracepoints/tracepoint.h"

/* Starts out zeroed. */
struct printk {
    GHashTable *formats; /* By address. */
};

/* Takes the lines of the kernel's printk_formats, which it rewrites. */
void printk_read_formats(struct printk *printk, char *lines);
/* Gives ftrace:bprint and ftrace:bputs the field `message`, and leaves other events alone. */
void printk_add_message(struct printk *printk, struct tracepoint *tracepoint);
void printk_clear(struct printk *printk);
