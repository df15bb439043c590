/* Matches each end to its beginning. */
#include "pairing.h"

#include <math.h>

static uint64_t key_part(const struct pav_value *value)
{
    if (value->kind == PAV_FLOAT && fabs(value->as.f) < 0x1p63 && value->as.f == trunc(value->as.f))
        return (uint64_t)(int64_t)value->as.f;
    if (!pav_is_string(value))
        return value->kind == PAV_NONE ? 0 : value->as.u;
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (uint32_t i = 0; i < value->length; i++)
        hash = (hash ^ (uint8_t)value->as.text[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* False if the code does not run in one. */
static bool append_goroutine(const struct latency *latency, const struct pav_batch *batch,
                             uint32_t row, struct key *key)
{
    uint32_t column = latency->goroutine_columns[latency->inputs[batch->ids[row]]];
    uint64_t goroutine = key_part(&batch->columns[column][row]);
    if (goroutine) {
        key_append(key, key_part(&batch->columns[column + 1][row]));
        key_append(key, goroutine);
    }
    return goroutine;
}

/* False if the row lacks a part of it. */
static inline bool read_key(const struct latency *latency, const struct pav_batch *batch,
                            uint32_t row, struct key *key)
{
    const struct kind *kind =
        kind_of(latency, batch->events[row], latency->inputs[batch->ids[row]]);
    bool is_call = latency->ends.pairing != PAIR_EVENTS;
    key_start(key, kind->call);
    bool in_goroutine = pairs_by_goroutine(latency) && append_goroutine(latency, batch, row, key);
    for (uint32_t i = in_goroutine; i < latency->n_key_columns; i++) {
        const struct pav_value *value = &batch->columns[kind->has_key_subject ? 0 : i + 1][row];
        if (value->kind == PAV_NONE && (i == 0 || !is_call))
            return false;
        key_append(key, key_part(value));
    }
    return true;
}

/* Without a stack pointer to tell them apart, the calls of a recursion share one key. */
static bool may_nest(const struct latency *latency, const struct pav_batch *batch, uint32_t row)
{
    if (latency->ends.pairing != PAIR_FUNCTIONS)
        return latency->ends.nested;
    return batch->columns[latency->n_key_columns][row].kind == PAV_NONE;
}

static void begin_call(struct latency *latency, const struct key *key,
                       const struct pav_batch *batch, uint32_t row)
{
    struct calls *calls = &latency->calls;
    struct call *abandoned = may_nest(latency, batch, row) ? NULL : calls_find(calls, key);
    if (abandoned) {
        calls_remove(calls, abandoned);
        pav_count(latency->unpaired, 1);
    } else if (calls->by_age.length == latency->max_open) {
        calls_remove(calls, calls->by_age.head->data);
        pav_count(latency->forgotten, 1);
    }
    struct call *call = calls_add(calls, key);
    call->time = batch->times[row];
    call->batch_row = row;
    call->is_settled = kind_of(latency, batch->events[row], BEGIN)->never_returns;
}

static const struct pav_row *row_of(struct pav_instance *self, struct call *call,
                                    const struct pav_batch *batch)
{
    if (!call->row)
        call->row = self->host->retain(self, batch, call->batch_row);
    return call->row;
}

static void report_pair(struct pav_instance *self, const struct pav_row *begin, int64_t time,
                        struct pav_value returned)
{
    const struct latency *latency = self->state;
    struct pav_detail ret = {.name = "ret", .value = returned};
    struct pav_finding finding = {.size = sizeof finding,
                                  .n_details = ret.value.kind != PAV_NONE,
                                  .details = &ret,
                                  .limit = *latency->above,
                                  .time = time,
                                  .row = begin,
                                  .field = "duration",
                                  .unit = "ns",
                                  .value = pav_int(time - begin->time)};
    self->host->report(self, NULL, 0, &finding);
}

static void end_call(struct pav_instance *self, struct call *call, const struct pav_batch *batch,
                     uint32_t row)
{
    struct latency *latency = self->state;
    int64_t time = batch->times[row];
    const struct pav_value *ret = &batch->columns[latency->n_key_columns + 1][row];
    if (!latency->is_pending)
        results_add(latency->results, call, batch, time, ret);
    if (latency->above && (int64_t)((uint64_t)time - (uint64_t)call->time) > latency->above->as.i)
        report_pair(self, row_of(self, call, batch), time, *ret);
    calls_remove(&latency->calls, call);
}

/* Returns whether the row completed a pair. */
static bool take_row(struct pav_instance *self, const struct pav_batch *batch, uint32_t row)
{
    struct latency *latency = self->state;
    struct key key;
    bool has_key = read_key(latency, batch, row, &key);
    if (has_key && batch->ids[row] == latency->inputs[BEGIN]) {
        begin_call(latency, &key, batch, row);
        return false;
    }
    struct call *call = has_key ? calls_find(&latency->calls, &key) : NULL;
    if (call)
        end_call(self, call, batch, row);
    else
        pav_count(latency->unpaired, 1);
    return call != NULL;
}

/* Whether two rows have the same whole numbers for a key, as threads do. */
static inline bool have_same_key(const struct latency *latency, const struct pav_batch *batch,
                                 uint32_t row)
{
    for (uint32_t i = 1; i <= latency->n_key_columns; i++) {
        const struct pav_value *begin = &batch->columns[i][row], *end = begin + 1;
        bool is_whole = begin->kind == PAV_INT || begin->kind == PAV_UINT;
        if (begin->kind != end->kind ||
            (is_whole ? begin->as.u != end->as.u : i == 1 || begin->kind))
            return false;
    }
    return true;
}

/* Most calls end in the very next row, and need not go into the table. Returns false if this one
 * does not, or if there is more to do than to emit it. */
static inline bool take_adjacent_pair(struct latency *latency, const struct pav_batch *batch,
                                      uint32_t row)
{
    const struct kind *begin = kind_of(latency, batch->events[row], BEGIN);
    const struct kind *end = kind_of(latency, batch->events[row + 1], END);
    int64_t duration = (int64_t)((uint64_t)batch->times[row + 1] - (uint64_t)batch->times[row]);
    struct key key;
    if (duration >= latency->notable_duration || begin->call != end->call ||
        begin->has_key_subject || end->has_key_subject || pairs_by_goroutine(latency) ||
        !have_same_key(latency, batch, row) ||
        (latency->calls.by_age.length > 0 &&
         (latency->calls.by_age.length == latency->max_open ||
          !read_key(latency, batch, row, &key) || calls_find(&latency->calls, &key))))
        return false;
    if (!latency->is_pending && duration >= begin->shortest)
        results_add_adjacent(latency->results, begin, batch, row,
                             &batch->columns[latency->n_key_columns + 1][row + 1]);
    return true;
}

/* A stack that has been named once takes no copy when it comes again. That makes a leak of a
 * million blocks affordable, but is wasted on a few calls, whose stacks may never be asked for. */
static void keep_open(struct pav_instance *self, struct call *call, const struct pav_batch *batch)
{
    enum { MANY = 4096 };
    const struct latency *latency = self->state;
    const struct pav_row *row = row_of(self, call, batch);
    if (latency->is_pending && latency->calls.by_age.length > MANY &&
        self->host->row_has_stack(row))
        self->host->row_frames(row);
}

int32_t pairing_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct latency *latency = self->state;
    const uint32_t begin = latency->inputs[BEGIN], end = latency->inputs[END];
    uint64_t n_pairs = 0;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        bool end_follows =
            row + 1 < batch->n_rows && batch->ids[row] == begin && batch->ids[row + 1] == end;
        if (latency->due_age > 0)
            open_emit_due(self, batch, batch->times[row]);
        if (batch->ids[row] == THREAD_EXIT) {
            open_settle_thread(latency, batch->columns[1][row].as.u);
        } else if (end_follows && take_adjacent_pair(latency, batch, row)) {
            n_pairs++;
            row++;
        } else {
            n_pairs += take_row(self, batch, row);
        }
    }
    pav_count(latency->pairs, batch->repeats ? n_pairs * batch->repeats->count : n_pairs);

    /* Those that began in this batch are the newest. */
    for (const GList *link = latency->calls.by_age.tail; link && !((struct call *)link->data)->row;
         link = link->prev)
        keep_open(self, link->data, batch);
    results_flush(latency->results);
    return PAV_OK;
}

/* The end of an open call may be among the lost events, and the next call's beginning too. */
void pairing_lost(struct pav_instance *self, const struct pav_loss *loss)
{
    struct latency *latency = self->state;
    if (latency->is_pending && *latency->lost == 0 && latency->calls.by_age.length > 0)
        pav_log(self, PAV_LOG_WARNING,
                "events were lost, so it is not known whether the calls that were open then have "
                "ended; one of them may be stuck unseen");
    pav_count(latency->lost, latency->calls.by_age.length);
    calls_remove_all(&latency->calls);
}
