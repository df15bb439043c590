/* The table of channels and their ids. */
#include "channel.h"

static void free_channel(void *data)
{
    struct channel *channel = data;
    for (size_t slot = 0; channel->calls && slot < N_CALL_SLOTS; slot++)
        g_clear_pointer(&channel->calls[slot], free_channel);
    g_free(channel->calls);
    raw_calls_free(channel->raw_calls);
    g_clear_pointer(&channel->waiting, g_array_unref);
    g_free(channel->sieve);
    g_free(channel->decoder);
    g_free(channel);
}

void channels_init(struct channels *channels)
{
    channels->all = g_ptr_array_new_with_free_func(free_channel);
    channels->origins = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
}

void channels_clear(struct channels *channels)
{
    g_ptr_array_unref(channels->all);
    g_hash_table_unref(channels->origins);
}

struct channel *channels_add(struct channels *channels, const struct perf_event_attr *attr)
{
    struct channel *channel = g_new0(struct channel, 1);
    channel->attr = *attr;
    channel->layout = layout_of(attr);
    channel->usual_size = UINT32_MAX;
    channel->amender = channels->amender;
    g_ptr_array_add(channels->all, channel);

    const struct layout *first = channels->first_layout;
    if (!first) {
        channels->first_layout = &channel->layout;
        channels->alike = true;
        channels->only.channel = channel;
        return channel;
    }
    channels->alike &= first->time == channel->layout.time && first->cpu == channel->layout.cpu;
    if (first->id)
        channels->only.channel = NULL;
    return channel;
}

struct channel *channel_add_call(struct channel *raw, size_t slot, const struct pav_event *event,
                                 const struct tracepoint *tracepoint)
{
    if (!raw->calls)
        raw->calls = g_new0(struct channel *, N_CALL_SLOTS);
    struct channel call = {raw->attr, raw->layout, .event = event, .tracepoint = tracepoint,
                           .amender = raw->amender};
    return raw->calls[slot] = g_memdup2(&call, sizeof call);
}

void channel_add_calls(struct channel *channel)
{
    for (size_t slot = 0; channel->raw_calls && slot < N_CALL_SLOTS; slot++) {
        const struct raw_call *call = &channel->raw_calls->slots[slot];
        if (call->event && call->event->rows)
            channel_add_call(channel, slot, call->event, call->tracepoint);
    }
}

void channels_add_id(struct channels *channels, struct origin origin)
{
    struct origin *copy = g_memdup2(&origin, sizeof origin);
    g_hash_table_replace(channels->origins, &copy->id, copy);
    channels->cache[origin.id % ORIGIN_CACHE_SIZE] = origin;
}

void channels_remove_id(struct channels *channels, uint64_t id)
{
    g_hash_table_remove(channels->origins, &id);
    channels->cache[id % ORIGIN_CACHE_SIZE].channel = NULL;
}

const struct origin *channels_look_up(struct channels *channels, uint64_t id)
{
    const struct origin *origin = g_hash_table_lookup(channels->origins, &id);
    if (origin)
        channels->cache[id % ORIGIN_CACHE_SIZE] = *origin;
    return origin;
}

struct origin channels_of_record(struct channels *channels, const uint8_t *record)
{
    const uint8_t *id = trailer_part(record, channels->first_layout->trailer.id);
    const struct origin *origin = id ? channels_look_up(channels, load_u64(id)) : NULL;
    return origin ? *origin : (struct origin){.channel = channels->all->pdata[0]};
}
