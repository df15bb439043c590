/* The rows of a PAV_EVENT_METRIC event, as the actions that plot them beside a profile read them.
 */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>
#include <stdbool.h>

/* Whether a field of the row holds a number to plot, rather than a label, an id or a gap. */
bool metric_is_reading(const struct pav_row *row, uint32_t field);
/* Sets `labels` to what tells this row's series from the event's others, such as "gpu 0". */
void metric_read_labels(GString *labels, const struct pav_row *row);
