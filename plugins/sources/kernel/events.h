/* The events of the kernel source: their fields, and how records become rows. */
#pragma once

#include <pavcore/helpers.h>

#include "common/bpf/loader.h"
#include "records.h"

enum { MAX_OWN_FIELDS = 12 };

struct event_type {
    const char *name, *help;
    const struct pav_field *fields; /* The task fields follow them. */
    uint32_t n_fields;
    const struct ebpf_image *image;
    /* The values point into the record, which it may change. */
    void (*decode)(struct record *record, struct pav_value *values);
};

extern const struct event_type event_types[N_RECORD_KINDS];
