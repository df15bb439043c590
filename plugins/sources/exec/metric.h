/* Turns rows of text cells into events, with units, scale and rates, and counts the gaps. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

enum { MAX_COLUMNS = 1024 };

struct metric {
    struct pav_instance *self;
    struct pav_writer *writer;
    const struct pav_event *event; /* NULL until the columns are known. */
    struct column *columns;
    struct pav_value *values;
    uint32_t n_columns;

    char point;       /* The decimal mark, */
    bool knows_point; /* and whether the user named it. */
    long double scale;
    bool rate;
    long double wrap;     /* 0 if the counter does not wrap. */
    GHashTable *readings; /* For rates: from a row's tags to its last struct reading[]. */

    uint64_t *samples;
    uint64_t *gaps;
    uint64_t *bad_values;
};

/* Reads the options. */
int32_t metric_init(struct metric *metric, struct pav_instance *self);
void metric_clear(struct metric *metric);
/* Declares the event, anew if need be. A name such as `power [W]` gives its own unit; `units` may
 * be NULL. */
int32_t metric_declare(struct metric *metric, char *const *names, char *const *units);
/* Adds a sample with one cell for each column, or counts a gap. */
void metric_add(struct metric *metric, int64_t time, char *const *cells);
/* Counts a gap, and warns of the first. */
PAV_PRINTF(2) void metric_gap(struct metric *metric, const char *format, ...);
/* Emits what was added, and promises nothing older than now. Returns false if the run is ending. */
bool metric_flush(struct metric *metric);
