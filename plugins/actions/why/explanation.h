/* Why one call was slow, for people and for programs. */
#pragma once

#include "account.h"
#include "common/output/printout.h"

struct explanation {
    const struct history *history;
    int64_t from, to;
    int64_t usual; /* How long such a call takes as a rule; 0 if that is not known. */
    GArray *parts;
};

/* The results of these three are to g_free. Their text is not yet safe for a terminal. */

/* "blocked in open_table on a lock that compact released" */
char *part_describe(const struct part *part);
/* "310 ms: 200 ms blocked in..., 100 ms running in...; a usual call takes 400 us" */
char *explanation_sentence(const struct explanation *explanation);
char *describe_duration(int64_t duration);

/* What the thread that ended a part's longest wait did during that wait; NULL if that is unknown.
 */
GArray *explanation_meanwhile(const struct explanation *explanation, const struct part *part);

/* The parts that matter, with their stacks. */
void explanation_put_parts(struct printout *printout, const struct explanation *explanation);
/* The value of the key `why`. */
void explanation_put_json(GString *json, const struct explanation *explanation);
