/* Puts a finding together, in plain words and as details, so that both engines say the same things
 * in the same way. */
#pragma once

#include <pavcore/helpers.h>

#include "routines.h"

#define BUILDER_MAX_DETAILS 24

struct finding_builder {
    struct pav_instance *self;
    int64_t time;
    unsigned rank;
    GString *message; /* Append to it freely. */
    GPtrArray *texts;
    struct pav_detail details[BUILDER_MAX_DETAILS];
    unsigned n_details;
};

struct finding_builder builder_start(struct pav_instance *self, int64_t time, const char *verdict,
                                     unsigned rank);
/* Likewise for a root cause, whose message starts with its rank. */
struct finding_builder builder_start_cause(struct pav_instance *self, int64_t time, unsigned rank);
/* Likewise for more input, which comes in at the function `entry`. It starts a second line. */
struct finding_builder builder_start_input(struct pav_instance *self, int64_t time, unsigned rank,
                                           const char *entry, double growth);
/* Reports the finding, and frees what the builder holds. */
void builder_report(struct finding_builder *builder);

/* An absent value is left out. */
void builder_add(struct finding_builder *builder, const char *name, struct pav_value value);
/* Takes over `text`, which may be NULL, and returns it. */
const char *builder_add_text(struct finding_builder *builder, const char *name, char *text);

/* R(event | reference). Its texts are new ones. */
struct described_relation {
    const char *kind;
    char *event;
    char *reference;
    char *words; /* What the mean is of, as in "cache_evict per invalidate". */
    double means[N_RUNS];
};

/* Appends "WORDS went from A to B.", and frees the texts. */
void relation_put_sentence(GString *out, struct described_relation relation);

/* Each of these adds details, and a sentence to the message. */

/* Takes over the texts. */
void builder_put_relation(struct finding_builder *builder, struct described_relation relation);
/* `counted` is NULL if the share is of all the extra work, or else what the symptom has more of. */
void builder_put_share(struct finding_builder *builder, double share, const char *counted,
                       const char *symptom);
