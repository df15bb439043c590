/* The calls that have not ended: `pending` emits them, and `latency` owns up to them. */
#include "pairing.h"

void open_emit_due(struct pav_instance *self, const struct pav_batch *batch, int64_t time)
{
    struct latency *latency = self->state;
    struct calls *calls = &latency->calls;
    for (; calls->next_due; calls->next_due = calls->next_due->next) {
        struct call *call = calls->next_due->data;
        int64_t due;
        if (call->is_settled)
            continue;
        if (__builtin_add_overflow(call->time, latency->due_age, &due) || due > time)
            break;
        call->is_settled = true;
        results_add(latency->results, call, batch, due, NULL);
    }
}

void open_settle_thread(struct latency *latency, uint64_t tid)
{
    for (const GList *link = latency->calls.next_due; link; link = link->next) {
        struct call *call = link->data;
        call->is_settled |= call->key.parts[0] == tid;
    }
}

static void summarise(struct pav_instance *self, const struct call *oldest, uint64_t count)
{
    const struct latency *latency = self->state;
    const struct pav_value *tid = pav_row_role(oldest->row, PAV_ROLE_TID);
    struct pav_value age = pav_int((int64_t)((uint64_t)latency->now - (uint64_t)oldest->time));
    char age_text[PAV_NUMBER_TEXT], tid_text[PAV_NUMBER_TEXT];
    bool has_tid = tid->kind != PAV_NONE;
    pav_count(self->host->counter(self, "open-at-end"), count);
    pav_log(self, PAV_LOG_SUMMARY, "%" G_GUINT64_FORMAT " still open at the end%s for %s: %s%s%s%s",
            count, count > 1 ? ", the oldest" : ",", pav_number_format(&age, "ns", age_text),
            oldest->row->event->name, has_tid ? " in thread " : "",
            has_tid ? pav_number_format(tid, NULL, tid_text) : "",
            latency->is_pending ? "" : "; pending(...) finds such calls");
}

void open_finish(struct pav_instance *self)
{
    struct latency *latency = self->state;
    bool emits = latency->is_pending && latency->due_age == 0;
    const struct call *oldest = NULL;
    uint64_t count = 0;
    for (const GList *link = latency->calls.by_age.head; link; link = link->next) {
        struct call *call = link->data;
        if (kind_of_call(latency, call, NULL)->never_returns)
            continue;
        oldest = oldest ? oldest : call;
        count++;
        if (emits)
            results_add(latency->results, call, NULL, MAX(latency->now, call->time), NULL);
    }
    results_flush(latency->results);
    if (oldest && !emits)
        summarise(self, oldest, count);
}
