/* Each action has a bounded queue and a thread, so that a slow one holds up nothing else.
 * Items are added with the stream locked, and wait there until queue_wake. */
#pragma once

#include "run/findings.h"

void queue_start(struct instance *action);
/* Lets the action work off its queue and finish, and then waits for that. */
void queue_close(struct instance *action);
void queue_join(struct instance *action);

/* Takes over the row. */
void queue_add_row(struct instance *action, const struct pav_row *row);
void queue_add_finding(struct instance *action, struct result *finding);
void queue_add_table(struct instance *action, struct result *table);
void queue_add_loss(struct instance *action, const struct pav_loss *loss);
void queue_wake(struct instance *action);
