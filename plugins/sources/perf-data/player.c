#include "player.h"

#include "sieve.h"

struct player *player_new(struct pav_instance *self, const char *symfs)
{
    struct player *player = g_new0(struct player, 1);
    struct stream *stream = &player->stream;
    stream_init(stream, self, pav_symbolizer_new(symfs, 0), false, sizeof(struct thread), g_free);
    scanner_init(&player->scanner, &stream->channels, &stream->order, &stream->gaps);
    return player;
}

void player_free(struct player *player)
{
    scanner_clear(&player->scanner);
    stream_clear(&player->stream);
    g_free(player);
}

/* ---- The start ------------------------------------------------------------------------------- */

static bool has_switch_records(const struct channels *channels)
{
    for (guint i = 0; i < channels->all->len; i++)
        if (((const struct channel *)channels->all->pdata[i])->attr.context_switch)
            return true;
    return false;
}

static bool wants_tracepoints(const struct channels *channels)
{
    for (guint i = 0; i < channels->all->len; i++) {
        const struct channel *channel = channels->all->pdata[i];
        if (channel->tracepoint && (channel->event->rows || channel->calls) &&
            channel->attr.sample_type & PERF_SAMPLE_RAW && channel->layout.pid)
            return true;
    }
    return false;
}

/* A recording starts with its first sample. One with switch records accounts for all of a thread's
 * time, so it starts with any record. */
static void start_if_due(struct player *player, const struct run *run)
{
    struct stream *stream = &player->stream;
    if (record_type(run->next) != PERF_RECORD_SAMPLE &&
        !(has_switch_records(&stream->channels) && stream_time_of(stream, run->next)))
        return;
    stream_start(stream, run->time);
    stream->self->host->set_origin(stream->self, run->time,
                                   player->unix_offset ? run->time + player->unix_offset : 0);
    if (!wants_tracepoints(&stream->channels) && !stream->timeline.record)
        stream->pids.kind = NAMESPACE_HOST;
}

/* An observer needs every sample, as does the translation of pids, and whether a process is
 * selected is known only at a sample's turn. Otherwise, samples are sifted as they are scanned, and
 * the rest become rows in bulk. */
static void allow_shortcuts(struct player *player)
{
    struct stream *stream = &player->stream;
    if (stream->observer.record || stream->timeline.record || stream->threads.selected ||
        !stream->started || stream->pids.kind != NAMESPACE_HOST)
        return;
    player->takes_shortcuts = true;
    for (guint i = 0; i < stream->channels.all->len; i++) {
        struct channel *channel = stream->channels.all->pdata[i];
        channel->sieve = sieve_new(channel);
    }
}

/* ---- Records --------------------------------------------------------------------------------- */

static void note_detached(struct player *player, const struct moment *moment)
{
    /* Only the events of a thread are taken away, and those that follow one are inherited. */
    const struct perf_event_attr *attr = &moment->channel->attr;
    if (attr->enable_on_exec && player->n_detached++ == 0)
        memcpy(player->detached_name, threads_get(&player->stream.threads, moment->tid)->comm,
               COMM_SIZE);
}

static void add_rows(struct stream *stream, struct channel *channel, const uint8_t *record)
{
    if (channel->event && channel->event->rows)
        rows_add(&stream->rows, channel, record, NULL, stream->now);
    struct channel *call = channel->calls ? channel_of_call(channel, record) : NULL;
    if (call)
        rows_add(&stream->rows, call, record, NULL, stream->now);
}

static void take_one(struct player *player, struct run *run)
{
    struct stream *stream = &player->stream;
    if (G_UNLIKELY(!stream->started))
        start_if_due(player, run);
    struct moment moment;
    if (!stream_take(stream, run, &moment))
        return;
    if (!player->takes_shortcuts)
        allow_shortcuts(player);
    stream_observe_timeline(stream, &moment);
    if (moment.is_timed && !threads_is_selected(&stream->threads, moment.pid))
        return;
    player->saw_selected |= moment.is_timed;

    if (record_type(moment.record) == PERF_RECORD_SAMPLE)
        add_rows(stream, moment.channel, moment.record);
    else if (moment.detaches)
        note_detached(player, &moment);
    stream_observe(stream, &moment);
}

/* Returns whether it took any. */
static bool take_many(struct player *player, struct run *run, int64_t limit)
{
    struct stream *stream = &player->stream;
    if (!player->takes_shortcuts || !stream->channels.alike || !stream->channels.first_layout->time)
        return false;
    const uint8_t *first = run->next;
    struct time_range range = {stream->now - stream->shift, MIN(limit, stream->gaps.next_report),
                               stream->shift};
    stream->now = rows_add_plain(&stream->rows, &stream->channels, run, range) + stream->shift;
    return run->next != first;
}

/* Returns how far the recording's clock has come. */
static int64_t take_until(struct player *player, int64_t horizon)
{
    struct stream *stream = &player->stream;
    int64_t limit;
    for (struct run *run;
         stream->rows.status == PAV_OK && (run = order_first(&stream->order, horizon, &limit));) {
        do {
            if (!take_many(player, run, limit))
                take_one(player, run);
        } while (stream_go_on(stream, run, limit));
    }
    scanner_count_rejected(&player->scanner, stream->self);
    return stream->rows.status == PAV_OK ? MIN(horizon, player->scanner.newest) : 0;
}

int32_t player_release(struct player *player, int64_t horizon)
{
    return stream_advance(&player->stream, take_until(player, horizon));
}

int32_t player_finish(struct player *player)
{
    scanner_add_last_gaps(&player->scanner);
    return stream_finish(&player->stream, take_until(player, INT64_MAX),
                         player->scanner.lost_in_total);
}
