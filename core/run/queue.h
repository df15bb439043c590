/* Each action has a bounded queue and a thread, so that a slow one holds up nothing else.
 * Items are added with the stream locked, and wait there until queue_wake. */
#pragma once

#include "run/result.h"

void queue_start(struct action *action);
/* Lets the action work off its queue and finish, and then waits for that. */
void queue_close(struct action *action);
void queue_join(struct action *action);
/* Whether that would return at once. */
bool queue_has_finished(const struct action *action);

/* Takes over the row. */
void queue_add_row(struct action *action, const struct pav_row *row);
/* Or a resolution or measurement, if the action takes those. */
void queue_add_finding(struct action *action, struct result *finding);
void queue_add_table(struct action *action, struct result *table);
void queue_add_loss(struct action *action, const struct pav_loss *loss);
void queue_wake(struct action *action);
/* Says that the findings added so far hold no part of a window without the rest of it. */
void queue_settle(struct action *action);
