/* The perf events that a stream's records come from, and how a record is traced to its own. */
#pragma once

#include "common/tracepoints/tracepoint.h"
#include "record.h"

enum channel_use {
    CHANNEL_ROWS,  /* Each sample is a row of `event`, if that is set and wanted. */
    CHANNEL_TWIN,  /* Each sample is the stack of the next row of `partner` on that CPU. */
    CHANNEL_RESCUE /* A sample is the stack of its thread's open call, if that still lacks one. */
};

/* One perf_event_attr, however many descriptors it is open on. */
struct channel {
    struct perf_event_attr attr;
    struct layout layout;
    enum channel_use use;
    const struct pav_event *event;
    const struct tracepoint *tracepoint; /* Borrowed; NULL if the event is a counter. */
    bool at_entry;                       /* It fires at a function's first instruction. */
    void *tag;                           /* The observer's, which sees only tagged samples. */

    /* If set, it says which of a live tracepoint's records are rows. */
    bool (*admits)(void *context, int32_t tid, const uint8_t *raw, size_t size);
    void *admits_context;

    uint32_t usual_size;     /* Of the last sample that was found to be sound. */
    struct sieve *sieve;     /* May be NULL. */
    struct decoder *decoder; /* Made at its first row. */

    /* Live tracepoints get their stacks from other channels. */
    struct channel *partner; /* Its twin, or whose twin it is. */
    GArray *waiting;         /* A twin's latest sample on each CPU. */
    bool opens_call;         /* The user stack stays as it is until a row that `closes_call`. */
    bool closes_call;
};

/* What a record's id stands for. */
struct origin {
    uint64_t id;
    struct channel *channel;
    /* A thread that is born while its parent is being attached to may report through two sets of
     * descriptors. Only the set with the highest number counts. 0 if that cannot happen. */
    uint32_t attachment;
};

#define ORIGIN_CACHE_SIZE 1024

struct channels {
    GPtrArray *all;
    GHashTable *origins;
    /* Every channel keeps its id in the same place, and as a rule its time and CPU too. */
    const struct layout *first_layout;
    bool alike;
    /* Stands for records that have no id; NULL as a channel if the ids matter. */
    struct origin only;
    struct origin cache[ORIGIN_CACHE_SIZE];
};

void channels_init(struct channels *channels);
void channels_clear(struct channels *channels);
struct channel *channels_add(struct channels *channels, const struct perf_event_attr *attr);
void channels_add_id(struct channels *channels, struct origin origin);
void channels_remove_id(struct channels *channels, uint64_t id);
/* NULL if the id is unknown. The result lasts until the next look-up. */
const struct origin *channels_look_up(struct channels *channels, uint64_t id);

/* Likewise for a sample, which must be as long as first_layout->id needs. */
static inline const struct origin *channels_of_sample(struct channels *channels,
                                                      const uint8_t *record)
{
    if (channels->only.channel)
        return &channels->only;
    uint64_t id = load_u64(record + channels->first_layout->id);
    const struct origin *cached = &channels->cache[id % ORIGIN_CACHE_SIZE];
    return cached->id == id && cached->channel ? cached : channels_look_up(channels, id);
}

/* For any other record. Those that perf makes up have no id, and go with the first channel. */
struct origin channels_of_record(struct channels *channels, const uint8_t *record);
