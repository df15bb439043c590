/* What annotating actions add to a finding.
 *
 * A finding goes into the queues of all of its actions at once, which keeps it in order. Each
 * action's thread then waits until the annotators ahead of it have passed the finding on. */
#pragma once

#include "run/result.h"

/* Counts one more annotator of a finding. The stream is locked. */
void annotations_expect(struct result *finding, const struct action *annotator);
/* How many there are so far. Likewise. */
unsigned annotations_expected(const struct result *finding);

/* Waits until that many annotators have passed it on, or until the monotonic time `deadline`. */
bool annotations_wait(struct result *finding, unsigned n_annotators, gint64 deadline);
/* Ends all waiting for it if those annotators' time is up or, with `is_urgent`, if one holds it. */
void annotations_give_up(struct result *finding, unsigned n_annotators, bool is_urgent);
/* After the wait: whether it was given up before that many had passed it on. */
bool annotations_are_missing(const struct result *finding, unsigned n_annotators);

/* These stand around an annotator's `finding` callback. */
void annotator_begin(struct action *annotator, struct result *finding);
void annotator_end(struct action *annotator);
/* Passes on whatever it still holds. */
void annotator_release_all(struct action *annotator);

void host_annotate(struct pav_instance *self, const struct pav_finding *finding,
                   const struct pav_annotation *given);
void host_limit_hold(struct pav_instance *self, int64_t limit);
void host_hold(struct pav_instance *self, const struct pav_finding *finding);
void host_release(struct pav_instance *self, const struct pav_finding *finding);
