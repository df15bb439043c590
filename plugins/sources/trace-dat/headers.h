/* What a trace.dat says of the machine that made it. libtracecmd reads this too, but trusts it. */
#pragma once

#include "common/tracepoints/tracepoint.h"
#include "index.h"
#include "printk.h"

struct headers {
    unsigned long_size;  /* The kernel's. */
    GHashTable *formats; /* Id to struct tracepoint. */
    char *kallsyms;      /* The caller may take it. */
    struct printk printk;
    struct damage damage;

    GHashTable *thread_names; /* Private. */
};

/* Clear them even if this fails. They keep nothing of `file`. */
bool headers_read(struct headers *headers, GBytes *file, const struct index *index, GError **error);
/* Takes zeroed ones. */
void headers_clear(struct headers *headers);

/* A callback, with the headers as its context. NULL for a thread that it does not know. */
const char *headers_thread_name(void *context, int32_t tid);
