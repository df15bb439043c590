/* Findings and tables, on their way from a detector to its actions. */
#pragma once

#include "graph/graph.h"

/* Sends out what has been reported, in time order, and wakes the actions. The stream is locked. */
void findings_flush(struct graph *graph);
/* These two take over the row. `reason` says why it has no value, and is else NULL. */
void findings_resolve(struct detector *detector, const struct pav_row *row, int64_t time,
                      int64_t since, const char *reason);
void findings_measure(const struct pav_row *row);

void host_report(struct pav_instance *self, const struct pav_batch *batch, uint32_t row,
                 const struct pav_finding *given);
void host_publish(struct pav_instance *self, const struct pav_table *given);
/* Sends one action a finding that has been firing for some time. Takes over the row. */
void findings_announce(struct detector *detector, struct action *action, const struct pav_row *row,
                       int64_t time, int64_t since);
