/* The perf events that a stream's records come from, and how a record is traced to its own. */
#pragma once

#include "common/tracepoints/calls.h"
#include "record.h"

enum channel_use {
    CHANNEL_ROWS,    /* Each sample is a row of `event`, if that is set and wanted. */
    CHANNEL_TWIN,    /* Each sample is the stack of the next row of `partner` on that CPU. */
    CHANNEL_RESCUE,  /* A sample is the stack of its thread's open call, if that still lacks one. */
    CHANNEL_PROGRAM, /* A BPF program makes its samples, and says in each whose row it is. */
    CHANNEL_BLOCKED /* The source makes its samples, of threads that are blocked when first seen. */
};

struct channel;

/* Adds to a sample's capture what has come by another way. */
struct amender {
    void (*amend)(void *context, const struct channel *channel, struct pav_capture *capture);
    void *context;
};

/* One perf_event_attr, however many descriptors it is open on. */
struct channel {
    struct perf_event_attr attr;
    struct layout layout;
    enum channel_use use;
    const struct pav_event *event;
    const struct tracepoint *tracepoint; /* Borrowed; NULL if the event is a counter. */
    const struct pav_query *query;       /* If set, its rows are for that query alone. */
    bool is_auxiliary;                   /* Its ring holds no rows, so its losses cost none. */
    bool was_throttled;
    bool is_probe; /* Its attachments are numbered apart from those of other channels. */
    bool at_entry; /* It fires at a function's first instruction. */
    void *tag;     /* The observer's, which sees only tagged samples. */

    /* If set, it says which of a live tracepoint's records are rows. */
    bool (*admits)(void *context, int32_t tid, const uint8_t *raw, size_t size);
    void *admits_context;

    struct amender amender;
    struct decoder *decoder; /* Made at its first row. */

    /* A recording's. */
    uint32_t usual_size; /* Of the last sample that was found to be sound. */
    struct sieve *sieve; /* May be NULL. */

    /* If its samples, of raw_syscalls, stand for those of syscalls:*: the channel of each slot that
     * is wanted. */
    struct raw_calls *raw_calls;
    struct channel **calls;

    /* Live tracepoints get their stacks from other channels. */
    struct channel *partner;     /* Its twin, or whose twin it is. */
    struct channel *second_twin; /* Has the same attr as the first; may be NULL. */
    GArray *waiting;             /* A twin's latest sample on each CPU. */
    bool opens_call;             /* The user stack stays as it is until a row that `closes_call`. */
    bool closes_call;
    bool may_be_open; /* A call that began before the run gets a row of its event too. */
};

static inline bool channel_has_stacks(const struct channel *channel)
{
    return channel->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}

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
    struct amender amender; /* Optional. Each new channel gets it. */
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
/* Fills in one slot of `calls`. */
struct channel *channel_add_call(struct channel *raw, size_t slot, const struct pav_event *event,
                                 const struct tracepoint *tracepoint);
/* Fills in all, once the demand for the events of `raw_calls` is known. */
void channel_add_calls(struct channel *channel);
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

/* For a sample of a channel with `calls`. NULL if nobody wants that call. */
static inline struct channel *channel_of_call(const struct channel *channel, const uint8_t *record)
{
    uint32_t size;
    const uint8_t *raw = sample_raw(record, &channel->attr, &channel->layout, &size);
    int slot = raw ? raw_calls_slot(channel->raw_calls, raw, size) : -1;
    return slot < 0 ? NULL : channel->calls[slot];
}

/* For any other record. Those that perf makes up have no id, and go with the first channel. */
struct origin channels_of_record(struct channels *channels, const uint8_t *record);
