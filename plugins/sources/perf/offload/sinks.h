/* Code that pairs, counts or delivers the record at RECORD. It may clobber R9 too. */
#pragma once

#include "view.h"

struct generator {
    struct code code;
    const struct offload *offload;
    const struct site *site;
};

#define IN_SHARED(member) offsetof(struct shared, member)

/* Does all that is to be done with a site's record. */
void sinks_take(struct generator *generator);
/* Jumps if nobody can want the record, whatever its pointers lead to. */
void sinks_preselect(struct generator *generator, code_label unwanted);

/* Adds R1 to a counter of this CPU's. */
void add_to_counter(struct generator *generator, struct address counter);
/* Outputs the record, with a stack if the demand may need one. R0 is 0 if that has worked. `query`
 * is 0 unless the kind has one. */
void deliver(struct generator *generator, const struct view *view, const struct demand *demand,
             enum output_kind kind, uint8_t query);

/* ---- counting.c ------------------------------------------------------------------------------ */

struct outcomes {
    code_label unwanted, uncountable, done;
};

/* Counts the record under its key, or delivers it as the example for a new one. */
void counting_take(struct generator *generator, const struct view *view,
                   const struct demand *demand, uint8_t query, struct outcomes outcomes);
