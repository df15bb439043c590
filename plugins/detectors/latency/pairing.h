/* The detector's state. latency.c sets it up, pairing.c matches ends to beginnings, open.c looks
 * after the calls that have no end yet, and results.c makes events of both. */
#pragma once

#include "ends.h"

/* A result has the fields of the event that began it, and then these. */
enum { RESULT_RET, RESULT_DURATION, N_RESULT_FIELDS };

/* The input after those of the two sides. */
enum { THREAD_EXIT = N_SIDES };

/* What is known of an event that was bound to one of the two sides. */
struct kind {
    const struct pav_event *event;
    uint64_t call;        /* The same number for both ends of a call. */
    bool has_key_subject; /* It was named as EVENT.FIELD, */
    int32_t subject;      /* which is this one. */
    bool never_returns;

    /* For a beginning. */
    const struct pav_event *result;
    int64_t shortest; /* Nobody wants a shorter pair. Most are, and never become rows. */
    /* If every pair is wanted: the input's column for each of the result's wanted fields. Then no
     * row has to be copied for it. */
    uint32_t *columns;
};

struct latency {
    struct ends ends;
    struct calls calls;
    /* The input of each side, and the other way round. A row comes once for each input, in their
     * order. One event may end one thing and begin the next, so among any two the end is first. */
    uint32_t inputs[N_SIDES + 1];
    GArray *kinds; /* For each side of each event id. */
    GHashTable *call_numbers;
    GHashTable *columns_by_field;
    uint32_t n_key_columns; /* They follow column 0; in an end, the one after them is `ret`. */
    uint32_t goroutine_columns[N_SIDES]; /* The process follows. 0 unless the side is a probe. */
    bool has_goroutines[N_SIDES];
    uint32_t max_open;
    const struct pav_value *above;
    bool is_prepared;
    bool is_pending;
    int64_t due_age;          /* At which `pending` emits a call; 0 if it does so at the end. */
    int64_t notable_duration; /* From which a call is due, or above `above`. */
    int64_t now;
    struct results *results;
    uint64_t *pairs, *unpaired, *lost, *forgotten;
};

static inline struct kind *kind_of(const struct latency *latency, const struct pav_event *event,
                                   uint32_t side)
{
    return &g_array_index(latency->kinds, struct kind, event->id * N_SIDES + side);
}

/* Go moves a goroutine from thread to thread, so that takes the thread's place in a key. */
static inline bool pairs_by_goroutine(const struct latency *latency)
{
    return latency->has_goroutines[BEGIN] && latency->has_goroutines[END];
}

/* `batch` is the one that is being consumed, or NULL if the call has its row. */
static inline const struct kind *
kind_of_call(const struct latency *latency, const struct call *call, const struct pav_batch *batch)
{
    bool is_in_batch = batch && !call->row;
    return kind_of(latency, is_in_batch ? batch->events[call->batch_row] : call->row->event, BEGIN);
}

/* The plugin's `consume` and `lost`. */
int32_t pairing_consume(struct pav_instance *self, const struct pav_batch *batch);
void pairing_lost(struct pav_instance *self, const struct pav_loss *loss);

/* Emits the calls that have reached the age of a `pending` by then. */
void open_emit_due(struct pav_instance *self, const struct pav_batch *batch, int64_t time);
/* The calls of a thread that has exited are not stuck. */
void open_settle_thread(struct latency *latency, uint64_t tid);
/* Emits the calls that are left, or tells of them in the summary. */
void open_finish(struct pav_instance *self);

struct results *results_new(struct pav_instance *self);
/* Takes NULL. */
void results_free(struct results *results);
const struct pav_event *results_declare(struct pav_instance *self, const struct pav_event *begin,
                                        const char *call);
/* Asks of a kind's beginnings what is asked of its results. */
void results_pass_on_demand(struct pav_instance *self, struct kind *kind);
void results_add(struct results *results, const struct call *call, const struct pav_batch *batch,
                 int64_t time, const struct pav_value *ret);
/* Likewise for a call that is this row of the batch and the next, and is wanted. */
void results_add_adjacent(struct results *results, const struct kind *kind,
                          const struct pav_batch *batch, uint32_t row, const struct pav_value *ret);
/* Has to be called before the batch that was given to results_add is gone. */
void results_flush(struct results *results);
