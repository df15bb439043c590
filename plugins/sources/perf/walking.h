/* Gives the source's stacks the frames of Python and JavaScript; see common/walkers. */
#pragma once

#include "common/walkers/walkers.h"
#include "plan.h"

/* Before the plan has any channel. Sets plan->walkers. */
void walking_plan(struct plan *plan);
/* How much of the stack a sample copies. */
uint32_t walking_stack_size(const struct plan *plan);
/* Before any event is opened. Has the walkers run at each sample of a software or hardware event
 * that copies the user stack. Generated programs call them by themselves. */
void walking_start(struct plan *plan, const struct target_set *target);
/* Looks for a runtime in a running process, before its first sample. */
void walking_expect(struct plan *plan, int32_t pid);
/* Whether the source should wake often, so as to find a runtime before that runs any code. */
bool walking_is_urgent(const struct plan *plan);
