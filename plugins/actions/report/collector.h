/* Hands what it is given to each view, and puts what they collected together as one page. The
 * actions `report` and `snapshot` both use it. */
#pragma once

#include "common/profile/profile.h"
#include "view.h"

struct collector;

/* Of the settings, it takes those down to `subscribe`. */
struct collector *collector_new(struct report settings);
/* Takes NULL. */
void collector_free(struct collector *collector);
struct report *collector_report(struct collector *collector);

/* As an action's callbacks. */
bool collector_bind(struct collector *collector, uint32_t input, const struct pav_event *event,
                    int32_t field);
void collector_row(struct collector *collector, const struct pav_row *row);
void collector_finding(struct collector *collector, const struct pav_finding *finding);
void collector_table(struct collector *collector, const struct pav_table *table);
void collector_lost(struct collector *collector, const struct pav_loss *loss);
/* Plots a row as if it were named under `events:`. `field` is -1 for a metric. */
void collector_plot(struct collector *collector, const struct pav_row *row, int32_t field);
/* A piece of the profile that is no row. */
void collector_entry(struct collector *collector, const struct profile_entry *entry);

/* Appends the whole page. `title` may be NULL. */
void collector_render(struct collector *collector, const char *title, GString *page);
