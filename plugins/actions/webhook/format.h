/* What a kind of receiver is sent. A finding becomes an item, and several items one request. */
#pragma once

#include "common/output/records.h"

#include <stdbool.h>

struct webhook {
    struct pav_instance *self;
    const struct format *format;
    struct destination *destination;
    struct outbox *outbox;
    const char *host; /* These three never change, so any thread may read them. */
    const char *job;
    GPtrArray *tags; /* As in labels.h. */

    struct records *records;
    GHashTable *firing; /* What Alertmanager has to be told again: items, by their labels. */
    struct notes *notes;
    int64_t next_repeat;
};

struct format {
    const char *name;
    const char *path;    /* For a URL that has none; may be NULL. */
    unsigned most_items; /* In one request. */
    /* It is for people, so plain findings beyond one request are left out rather than queued. */
    bool is_brief;

    void (*put_item)(struct webhook *webhook, GString *out, const struct pav_finding *finding);
    /* On the sender's thread. `items` are joined with the separator, and `n_omitted` findings have
     * been left out since the last request. */
    void (*put_request)(const struct webhook *webhook, GString *out, const char *items,
                        uint64_t n_omitted);
    const char *separator;
};

extern const struct format alertmanager_format, json_format, slack_format;
