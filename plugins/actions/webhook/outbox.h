/* Holds items, up to the option `buffer-size`, while a thread of its own delivers them in order. */
#pragma once

#include "format.h"

enum item_kind {
    ITEM_FINDING,
    ITEM_CHANGE, /* Firing or resolved. There is more room for these. */
    ITEM_REPEAT  /* Of one that is still firing. It is not counted. */
};

/* Starts the thread. */
struct outbox *outbox_new(const struct webhook *webhook);
void outbox_free(struct outbox *outbox);

/* Whether there is room for an item; if not, it is counted as omitted. Only a recording ever waits
 * for room, and only while the server is taking requests. */
bool outbox_admit(struct outbox *outbox, enum item_kind kind);
void outbox_add(struct outbox *outbox, enum item_kind kind, const char *text);
/* Whether the last request failed. */
bool outbox_is_failing(struct outbox *outbox);
/* Ends a wait for someone to mend a setting. */
void outbox_retry_now(struct outbox *outbox);
/* Blocks for up to the option `drain-timeout`. Returns PAV_ERROR if findings did not get through.
 */
int32_t outbox_drain(struct outbox *outbox);
