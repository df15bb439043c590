/* Hands a detector the rows that it selected, as a batch of the columns that it wants. */
#pragma once

#include "run/result.h"
#include "run/select.h"

/* Where a row of a consumer's batch came from. */
struct pick {
    const struct binding *binding;
    uint32_t row;
    uint16_t group, history_group;
};

/* The rows that one binding takes of a batch. */
struct share {
    const struct binding *binding;
    struct selection selection;
};

/* Up to PAV_BATCH_ROWS picks, in order. `scratch` is for the text that is worked out. */
void deliver_picks(struct detector *detector, const struct pav_batch *batch, struct pick *picks,
                   uint32_t count, struct pool *scratch);
/* Whether the detector can be given a binding's rows by deliver_range. */
bool delivery_is_plain(const struct binding *binding);
/* The fast path, for shares that have each of the rows `from` to `to` exactly once. Rows keep their
 * places, so most columns need no copy. */
void deliver_range(struct detector *detector, const struct pav_batch *batch, uint32_t from,
                   uint32_t to, const struct share *shares, guint n_shares, struct pool *scratch);

/* Notes that a detector reports a row of the batch that it is consuming, and gives the finding its
 * history and its state. Returns false if `for` holds it back. */
bool delivery_report(const struct pav_batch *batch, uint32_t row, struct result *finding);

const struct pav_row *host_retain(struct pav_instance *self, const struct pav_batch *batch,
                                  uint32_t row);
