/* Turns perf records into batches of events, for the live source and for recordings alike.
 *
 * A source describes its perf events as channels, scans records in as it gets them, and says up to
 * which time none is still to come. The stream then takes them in time order: it follows threads
 * and mappings, makes rows of samples, and reports loss. */
#pragma once

#include "channel.h"
#include "common/threads/threads.h"
#include "order.h"
#include "rows.h"
#include "scan.h"

/* A record at its turn, as an observer sees it. */
struct moment {
    const uint8_t *record;
    const struct channel *channel;
    int64_t time;
    int32_t pid, tid, cpu; /* Of the thread that caused it; -1 if unknown. */
};

/* Derives events of its own from the stream, and adds them with stream_emit. */
struct observer {
    void *context;
    /* A sample of a channel with a `tag`, or any record that is no sample, once threads and
     * mappings have been brought up to date with it. */
    void (*record)(void *context, const struct moment *moment);
    /* All records up to `time` have been taken; with `last`, all that there are. May be NULL. */
    void (*reach)(void *context, int64_t time, bool last);
};

/* What the stream knows of a thread. */
struct stream_thread {
    struct thread common;
    bool ignored; /* It descends from the stream's `ignored_pid`, as a metric's command does. */
    uint32_t attachment; /* The highest that it has reported through; see struct origin. */

    /* The system call that it is in, while that has no stack; see stacks.c. */
    struct {
        uint64_t row; /* The serial number of the entry's row; 0 if there is no such call. */
        GSList *promises;
    } call;
};

/* A time in which one CPU's records may be missing. */
struct gap {
    int64_t from, to;
};

struct stream {
    struct pav_instance *self;
    struct channels channels;
    struct threads threads;
    struct symbols *symbols;
    struct block_pool pool;
    struct observer observer; /* Optional. */

    /* The source sets these before the first record. */
    int32_t ignored_pid; /* Left out, with the children that it goes on to start; or 0. */
    bool sets_origin;    /* The run starts at the first sample, */
    int64_t unix_offset; /* and this, unless it is 0, leads from there to the wall clock. */

    /* Before stream_finish: all the rows that the kernel says it dropped. LOST records tell of
     * fewer, since a ring that stays full never gets one. */
    uint64_t lost_in_total;

    /* The time of the record scanned last. A live source sets it to go on with another ring. */
    int64_t scanned;

    /* The source reads these. */
    int32_t status; /* PAV_OK, until the core says otherwise. */
    int64_t now;    /* The latest time taken, on the run's axis. May be set, to start later. */
    uint64_t bad_records; /* Records that were too short, or of no known channel. */
    bool saw_selected;    /* Whether threads_select has let a sample through. */
    struct scanner scanner;

    /* The rest is private. */
    struct order order;
    struct rows rows;
    bool started;
    bool ignores_children;
    uint64_t lost;         /* Rows that LOST records have told of. */
    int64_t shift;         /* From the records' clock to the axis. */
    int64_t sifted;        /* The latest time of a sample that a sieve has rejected, */
    int64_t sifted_wanted; /* and of one whose event is wanted. */
    GQueue gaps;           /* Those still to begin, sorted by `from`. */
    bool in_gap;           /* One has begun, */
    int64_t gap_end;       /* and all that have will be over after this. */
    int64_t next_check;    /* When the start, or a gap, next needs attention. */
    uint64_t void_row;     /* Calls that opened up to this row may have ended unseen. */
};

/* As threads_get. */
static inline struct stream_thread *stream_thread(struct stream *stream, int32_t tid)
{
    return (struct stream_thread *)threads_get(&stream->threads, tid);
}

/* Of a live source's rings, only some hold rows. */
static inline bool stream_counts_loss_of(const struct stream *stream, const struct channel *channel)
{
    return !stream->threads.live || channel->event;
}

/* `symfs` and `live` are as for symbols_new. */
struct stream *stream_new(struct pav_instance *self, const char *symfs, bool live);
/* Its stacks must all have been released, so wait for `destroy`. Takes NULL. */
void stream_free(struct stream *stream);

/* Takes in the kernel's records and the ends of rounds at the start of `bytes`, which lie in
 * `block`. Returns their size: it stops at one that is cut short, impossible, or of another type.
 * The stream must have a channel. */
size_t stream_scan(struct stream *stream, struct block *block, const uint8_t *bytes, size_t size);
/* Whether a record that is all there is one that stream_scan would take. */
bool stream_accepts(struct stream *stream, const uint8_t *record);
/* Tells of a time in which rows may have been dropped. LOST records need no such call. */
void stream_add_gap(struct stream *stream, struct gap gap);
/* Emits all that is no newer than `horizon`. Returns as host->emit. */
int32_t stream_release(struct stream *stream, int64_t horizon);
/* Likewise, and promises the core that nothing older will come. For a live source. */
int32_t stream_advance(struct stream *stream, int64_t horizon);
/* Emits all that is left. */
int32_t stream_finish(struct stream *stream);

/* ---- For an observer ------------------------------------------------------------------------- */

/* Adds a row, as pav_writer_add does, in order with the stream's own. */
void stream_emit(struct stream *stream, const struct pav_event *event, int64_t time,
                 const struct pav_value *values, struct pav_stack *stack);
/* A new stack from a sample; NULL if it holds no address. */
struct pav_stack *stream_stack(struct stream *stream, const struct channel *channel,
                               const uint8_t *record);
/* The same, and cheaper for a stack that is all but sure to be resolved. */
struct pav_stack *stream_sure_stack(struct stream *stream, const struct channel *channel,
                                    const uint8_t *record);
