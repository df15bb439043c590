/* Writes events, findings and health counters as points. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

/* Reads the options. NULL if they are wrong. */
struct points *points_new(struct pav_instance *self);
void points_free(struct points *points);

/* Each appends whole lines to `lines`, and returns how many. */
unsigned points_put_row(struct points *points, GString *lines, const struct pav_row *row);
unsigned points_put_finding(struct points *points, GString *lines,
                            const struct pav_finding *finding);
unsigned points_put_health(struct points *points, GString *lines);

/* Call it now and then: a live run follows the system's clock if that is set. */
void points_check_clock(struct points *points);
