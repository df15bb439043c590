/* Takes perf records in time order: it keeps the clock, follows threads and mappings, and reports
 * loss. What becomes of a sample is up to the source, which is live or reads a recording.
 *
 * A source describes its perf events as channels, and adds runs of records to the order. Once it
 * knows that nothing older than some horizon is still to come:
 *
 *     while ((run = order_first(&stream->order, horizon, &limit))) {
 *         do {
 *             if (stream_take(stream, run, &moment))
 *                 ...rows_add, stream_observe...
 *         } while (stream_go_on(stream, run, limit));
 *     }
 *     stream_advance(stream, horizon);
 */
#pragma once

#include "gaps.h"
#include "rows.h"

/* A record at its turn. */
struct moment {
    const uint8_t *record;
    struct channel *channel;
    uint32_t attachment;   /* As in struct origin. */
    int32_t pid, tid, cpu; /* Of the thread that caused it; -1 if unknown. */
    bool is_timed;         /* False for the records that perf makes up. */
    bool detaches;         /* See TASK_DETACHED. */
};

/* Derives events of its own from the stream, and adds them with rows_add_values. */
struct observer {
    void *context;
    /* A sample of a channel with a `tag`, or any record that is no sample, once threads and
     * mappings have been brought up to date with it. */
    void (*record)(void *context, const struct moment *moment);
    /* All records up to `time` have been taken; with `last`, all that there are. May be NULL. */
    void (*reach)(void *context, int64_t time, bool last);
};

struct stream {
    struct pav_instance *self;
    struct channels channels;
    struct threads threads;
    struct pid_namespace pids;
    struct pav_symbolizer *symbols;
    struct block_pool pool;
    struct order order;
    struct gaps gaps;
    struct rows rows;
    struct observer observer; /* Optional. */
    struct observer timeline; /* Likewise. It sees every sample, whoever's it is. */

    /* The clock. No record has a turn before stream_start, but those of threads and mappings. */
    bool started;
    int64_t shift; /* From the records' clock to the axis. */
    int64_t now;   /* The latest time taken, on the axis. */

    uint64_t bad_records; /* Records that were too short, or of no known channel. */
    uint64_t lost;        /* Rows that LOST records have told of. */
};

/* `stream` starts out zeroed, and takes over `symbols`. The rest is as for threads_init. */
void stream_init(struct stream *stream, struct pav_instance *self, struct pav_symbolizer *symbols,
                 bool live, size_t thread_size, GDestroyNotify free_thread);
/* Its stacks must all have been released, so wait for `destroy`. */
void stream_clear(struct stream *stream);

/* Starts the clock at a record's time, or at `now` if that is later. */
void stream_start(struct stream *stream, int64_t time);
/* Moves past the run's next record. Returns false if there is no more to do with that. */
bool stream_take(struct stream *stream, struct run *run, struct moment *moment);
/* Whether the run's next record is no newer than `limit`. If not, the run goes back to the order.
 */
bool stream_go_on(struct stream *stream, struct run *run, int64_t limit);
/* stream_take does this. Repeat it for a sample that proves to be of another channel. */
void stream_learn_pids(struct stream *stream, const struct moment *moment);
/* Shows a record to the observer, if that wants it. */
void stream_observe(struct stream *stream, const struct moment *moment);
/* Likewise to the timeline. Call it before adding the record's own rows, since the end of a call
 * may be what shows that a wait is over. */
static inline void stream_observe_timeline(struct stream *stream, const struct moment *moment)
{
    if (G_UNLIKELY(stream->timeline.record))
        stream->timeline.record(stream->timeline.context, moment);
}
/* Emits the rows so far, and promises the core that nothing older than `horizon` will come. Returns
 * as host->emit. */
int32_t stream_advance(struct stream *stream, int64_t horizon);
/* Likewise, and ends the stream. `lost_in_total` is all the rows that the kernel says it dropped.
 * LOST records tell of fewer, since a ring that stays full never gets one. */
int32_t stream_finish(struct stream *stream, int64_t end, uint64_t lost_in_total);

/* 0 if it has none. */
int64_t stream_time_of(struct stream *stream, const uint8_t *record);
