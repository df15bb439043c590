/* The stretch of time that a snapshot is of, and the two files that are made of it. */
#pragma once

#include "folder.h"
#include "journal.h"

/* The action subscribes in this order. */
enum { INPUT_EVENTS, INPUT_TIMELINE };

struct excerpt {
    struct pav_instance *self;
    const struct history *history;
    const struct journal *journal;
    const struct pav_finding *finding;
    int64_t from, to;
    GPtrArray *spans; /* All that overlap it. */
};

void excerpt_write_recording(const struct excerpt *excerpt, struct draft *draft);
void excerpt_write_page(const struct excerpt *excerpt, struct draft *draft);
