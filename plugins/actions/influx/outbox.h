/* Holds batches of points, up to the option `buffer-size`, while threads of its own deliver them.
 */
#pragma once

#include "endpoint.h"

/* Starts the threads. */
struct outbox *outbox_new(const struct endpoint *endpoint);
void outbox_free(struct outbox *outbox);

/* Whether a batch of this size should be added now, and grow no more. */
bool outbox_is_full_batch(const struct outbox *outbox, size_t length, uint64_t n_points);
/* Copies whole lines, or drops and counts those that do not fit. Only a recording ever waits for
 * room, and only while the server is taking points. */
void outbox_add(struct outbox *outbox, const char *lines, size_t length, uint64_t n_points);
/* Ends any wait between tries. */
void outbox_retry_now(struct outbox *outbox);
/* Blocks for up to the option `drain-timeout`; then saves what is left, and returns PAV_ERROR. */
int32_t outbox_drain(struct outbox *outbox);
