/* A view is one part of the report. Its C file collects what it needs from the run and writes that
 * as JSON; the module page/NAME.js shows it. To add one, list it here, in collector.c, in
 * page/report.js and in meson.build. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

#include "common/profile/profile.h"

/* What the views share. */
struct report {
    struct pav_instance *self;
    bool wants_profile;
    bool wants_source;    /* The text of hot lines. */
    bool wants_commands;  /* Each process's command line. */
    bool selects_finding; /* The page opens with the first finding selected. */
    size_t max_samples;
    int64_t start; /* Where the page begins, from the origin. */
    uint32_t (*subscribe)(struct pav_instance *self, const char *subject, uint32_t flags);

    uint32_t n_own_inputs; /* Any input from this number on was named under `events:`. */
    int64_t end;           /* The latest time seen, from the origin. */
    GPtrArray *notes;
};

/* As host->subscribe. Only in `create`. */
uint32_t report_subscribe(struct report *report, const char *subject, uint32_t flags);
/* Tells the reader what the report lacks, and why. Repeats are dropped. */
G_GNUC_PRINTF(2, 3) void report_note(struct report *report, const char *format, ...);

/* Under `events:`, an event like page-faults gets a flame graph, and any other with a value a plot.
 */
static inline bool report_is_sampled(const struct pav_event *event)
{
    return pav_event_field(event, "period") >= 0;
}

/* Whether a finding is only a row of a table or a histogram, and no sign of trouble. */
bool report_is_summary(const struct pav_finding *finding);

/* Every view is offered everything, so it has to check the input's number. All but `write` may be
 * NULL. */
struct view {
    const char *name;
    size_t state_size; /* Each callback gets this many bytes, zeroed at first. */

    void (*create)(void *state, struct report *report);
    /* False leaves the event out of that input. Events that appear in mid-stream are not offered.
     */
    bool (*bind)(void *state, uint32_t input, const struct pav_event *event, int32_t field);
    void (*row)(void *state, const struct pav_row *row);
    void (*entry)(void *state, const struct profile_entry *entry);
    void (*finding)(void *state, const struct pav_finding *finding);
    void (*table)(void *state, const struct pav_table *table);
    /* Appends one JSON value, or nothing if there is nothing to show. */
    void (*write)(void *state, GString *data);
    void (*destroy)(void *state);
};

extern const struct view findings_view;
extern const struct view io_view;
extern const struct view metrics_view;
extern const struct view profile_view;
extern const struct view rankings_view;
extern const struct view tables_view;
