/* One page of a trace buffer. libtraceevent's kbuffer reads these too, but trusts their lengths. */
#pragma once

#include "common/ftrace/ftrace.h"

struct page {
    /* Set these two once. */
    bool swapped;
    unsigned long_size;

    int64_t missed; /* As in struct lane, until a record has carried it. */
    bool damaged;   /* A length led out of the page, so the rest of it was skipped. */
    uint64_t time;
    const uint8_t *next;
    const uint8_t *end;
};

/* The bytes are borrowed. */
void page_load(struct page *page, const uint8_t *bytes, size_t size);
/* Fills in the lane's next record; false if the page has no more. */
bool page_next(struct page *page, struct lane *lane);
