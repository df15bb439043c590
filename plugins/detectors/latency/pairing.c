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

/* False if the row lacks a part of it. */
static inline bool read_key(const struct latency *latency, const struct pav_batch *batch,
                            uint32_t row, struct key *key)
{
    const struct kind *kind = kind_of(latency, batch->events[row], batch->ids[row]);
    bool is_call = latency->ends.pairing != PAIR_EVENTS;
    key_start(key, kind->call);
    for (uint32_t i = 0; i < latency->n_key_columns; i++) {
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
}

static const struct pav_row *row_of(struct pav_instance *self, struct call *call,
                                    const struct pav_batch *batch)
{
    if (!call->row)
        call->row = self->host->retain(self, batch, call->batch_row);
    return call->row;
}

static void emit_pair(struct pav_instance *self, const struct kind *kind,
                      const struct pav_row *begin, int64_t time, const struct pav_value *added)
{
    struct latency *latency = self->state;
    GArray *values = g_array_set_size(latency->values, 0);
    g_array_append_vals(values, begin->values, begin->event->n_fields);
    g_array_append_vals(values, added, N_RESULT_FIELDS);
    bool with_stack = added[RESULT_DURATION].as.i >= kind->shortest_with_stack;
    pav_writer_add(latency->writer, kind->result, time, &g_array_index(values, struct pav_value, 0),
                   with_stack ? pav_stack_of_row(self, begin) : NULL);
}

static void report_pair(struct pav_instance *self, const struct pav_row *begin, int64_t time,
                        const struct pav_value *added)
{
    const struct latency *latency = self->state;
    struct pav_detail ret = {.name = "ret", .value = added[RESULT_RET]};
    struct pav_finding finding = {.size = sizeof finding,
                                  .n_details = ret.value.kind != PAV_NONE,
                                  .details = &ret,
                                  .limit = *latency->above,
                                  .time = time,
                                  .row = begin,
                                  .field = "duration",
                                  .unit = "ns",
                                  .value = added[RESULT_DURATION]};
    self->host->report(self, NULL, 0, &finding);
}

static void end_call(struct pav_instance *self, struct call *call, const struct pav_batch *batch,
                     uint32_t row)
{
    struct latency *latency = self->state;
    int64_t time = batch->times[row];
    const struct pav_value added[N_RESULT_FIELDS] = {
        [RESULT_RET] = batch->columns[latency->n_key_columns + 1][row],
        [RESULT_DURATION] = pav_int((int64_t)((uint64_t)time - (uint64_t)call->time)),
    };
    const struct pav_event *begin = call->row ? call->row->event : batch->events[call->batch_row];
    const struct kind *kind = kind_of(latency, begin, BEGIN);
    if (added[RESULT_DURATION].as.i >= kind->shortest)
        emit_pair(self, kind, row_of(self, call, batch), time, added);
    if (latency->above && added[RESULT_DURATION].as.i > latency->above->as.i)
        report_pair(self, row_of(self, call, batch), time, added);
    calls_remove(&latency->calls, call);
}

/* Returns whether the row completed a pair. */
static bool take_row(struct pav_instance *self, const struct pav_batch *batch, uint32_t row)
{
    struct latency *latency = self->state;
    struct key key;
    bool has_key = read_key(latency, batch, row, &key);
    if (has_key && batch->ids[row] == BEGIN) {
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

/* Whether this row and the next are the two ends of a call that is of no interest, as most are. */
static bool is_short_pair(const struct latency *latency, const struct pav_batch *batch,
                          uint32_t row)
{
    int64_t duration = (int64_t)((uint64_t)batch->times[row + 1] - (uint64_t)batch->times[row]);
    struct key begin, end;
    return duration < kind_of(latency, batch->events[row], BEGIN)->shortest &&
           (!latency->above || duration <= latency->above->as.i) &&
           read_key(latency, batch, row, &begin) && read_key(latency, batch, row + 1, &end) &&
           keys_equal(&begin, &end) && !calls_find(&latency->calls, &begin);
}

int32_t pairing_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct latency *latency = self->state;
    uint64_t n_pairs = 0;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        bool end_follows =
            row + 1 < batch->n_rows && batch->ids[row] == BEGIN && batch->ids[row + 1] == END;
        if (end_follows && batch->events[row] == batch->events[row + 1]) {
            /* One event ends one thing and begins the next, as sched_switch does. */
            n_pairs += take_row(self, batch, row + 1);
            take_row(self, batch, row++);
        } else if (end_follows && is_short_pair(latency, batch, row)) {
            n_pairs++;
            row++;
        } else {
            n_pairs += take_row(self, batch, row);
        }
    }
    pav_count(latency->pairs, n_pairs);

    /* Those that began in this batch are the newest. */
    for (const GList *link = latency->calls.by_age.tail; link && !((struct call *)link->data)->row;
         link = link->prev)
        row_of(self, link->data, batch);
    return pav_writer_flush(latency->writer) == PAV_ERROR ? PAV_ERROR : PAV_OK;
}

/* The end of an open call may be among the lost events, and the next call's beginning too. */
void pairing_lost(struct pav_instance *self, const struct pav_loss *loss)
{
    struct latency *latency = self->state;
    pav_count(latency->lost, latency->calls.by_age.length);
    calls_remove_all(&latency->calls);
}
