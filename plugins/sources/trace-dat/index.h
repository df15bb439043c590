/* Where a trace.dat keeps its headers, and the pages of each buffer; see trace-cmd.dat.v6(5) and
 * trace-cmd.dat.v7(5). */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/kernel/platform.h"
#include "compression.h"

#define TRACE_DAT_MAGIC "\027\010\104tracing"
/* The most that all extents together hold in memory while they are merged. */
#define EXTENTS_MEMORY ((size_t)1 << 30)

/* The parts of the headers, in the order of version 6 and of their ids in version 7. */
enum section_kind {
    SECTION_LAYOUTS, /* Of a page, and of an entry in it. */
    SECTION_FTRACE_FORMATS,
    SECTION_EVENT_FORMATS,
    SECTION_KERNEL_SYMBOLS,
    SECTION_PRINTK_FORMATS,
    SECTION_THREAD_NAMES,
    N_SECTIONS
};

struct section {
    enum compression compression;
    uint64_t offset; /* 0 if the file has none. */
    uint64_t size;   /* It lies within the file. */
};

/* The pages of one CPU of one instance. */
struct extent {
    int32_t cpu;
    uint32_t page_size;
    enum compression compression;
    uint64_t offset;
    uint64_t size;
};

/* The first place where a file is wrong, if it can be read all the same. */
struct damage {
    const char *what; /* NULL if there is none. */
    uint64_t offset;
};

static inline void damage_note(struct damage *damage, const char *what, uint64_t offset)
{
    if (what && (!damage->what || offset < damage->offset))
        *damage = (struct damage){what, offset};
}

struct index {
    bool swapped;
    const struct platform *platform;
    struct section sections[N_SECTIONS];
    GArray *extents;
    /* If not 0, times are clock ticks, and (ticks * multiplier) >> shift is nanoseconds. */
    uint32_t tick_multiplier;
    uint32_t tick_shift;
    struct damage damage;
};

/* The caller frees `extents`, even if this fails. */
bool index_read(struct index *index, GBytes *bytes, GError **error);
