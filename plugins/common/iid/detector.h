/* What iid-spike and iid-change share. The functions that take only an instance and its events are
 * callbacks, and its state has to start with a struct iid_detector. */
#pragma once

#include "common/iid/history.h"

#include <glib.h>
#include <pavcore/helpers.h>

struct iid_series {
    struct iid_history *history; /* NULL until it has a value. */
    uint64_t seen;
    uint32_t room; /* The values that it has memory for; it grows to the detector's `history`. */
    void *extra;   /* The plugin's; see `extra_size`. */
};

struct iid_detector {
    uint32_t history;
    uint64_t warm_up; /* The number of the first value that can fire, from 1. */
    double alpha;
    const char *unit;
    double min_deviation;
    bool relative;  /* min_deviation is a share of the mean. */
    GArray *series; /* By group. */
    uint64_t *omitted;
    size_t extra_size;      /* A series has this many zeroed bytes for the plugin, */
    size_t extra_per_value; /* followed by this many for each value. */
    uint64_t memory;        /* For the values of all series. */
};

#define IID_OPTIONS(default_history, default_confidence)                                           \
    PAV_OPTION(.name = "history", .type = PAV_OPTION_INT, .fallback = (default_history),           \
               .minimum = "1", .maximum = "100000",                                                \
               .help = "How many earlier values each one is judged against"),                      \
        PAV_OPTION(.name = "confidence", .type = PAV_OPTION_FLOAT, .flags = PAV_OPTION_PERCENT,    \
                   .fallback = (default_confidence), .minimum = "0", .maximum = "100",             \
                   .help = "In per cent; the higher, the fewer findings"),                         \
        PAV_OPTION(.name = "min-deviation", .type = PAV_OPTION_TEXT,                               \
                   .help =                                                                         \
                       "Ignore values nearer than this to the history's mean: 5ms, 1MiB or 20%"),  \
        PAV_OPTION(.name = "max-memory", .type = PAV_OPTION_SIZE, .fallback = "1GiB",              \
                   .minimum = "1KiB", .help = "For the histories of all `by` keys together")

int32_t iid_create(struct pav_instance *self);
int32_t iid_bind(struct pav_instance *self, uint32_t input, const struct pav_event *event,
                 int32_t field);
void iid_forget(struct pav_instance *self, uint32_t group);
int32_t iid_finish(struct pav_instance *self);
void iid_destroy(struct pav_instance *self);

/* Counts a row's value as seen, and makes room for it in its series. Returns PAV_OK, PAV_NO if the
 * value has to be left out, or PAV_ERROR beyond `max-memory`. */
int32_t iid_take(struct pav_instance *self, const struct pav_batch *batch, uint32_t row,
                 struct iid_series **series, float *value);
/* Reports the row, unless min-deviation rules it out, and says which. `extra` may be NULL. */
bool iid_report(struct pav_instance *self, const struct pav_batch *batch, uint32_t row, double p,
                const struct pav_detail *extra);
