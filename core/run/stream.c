#include "run/stream.h"

#include "base/sized.h"
#include "graph/instance.h"
#include "run/alignment.h"
#include "run/dispatch.h"
#include "run/episodes.h"
#include "run/findings.h"
#include "run/queue.h"
#include "run/select.h"

/* The latest time that a source may deliver before another merged one has its turn. Ties go to the
 * source that was declared first. Returns false if it may not deliver at all. */
static bool turn_lasts_until(const struct source *source, int64_t *limit)
{
    bool passed_self = false;
    *limit = INT64_MAX;
    FOR_EACH (const struct source, other, source->instance.graph->sources) {
        passed_self |= other == source;
        if (other == source || !other->merged || other->instance.ended || !source->merged)
            continue;
        if (other->horizon == INT64_MIN)
            return false;
        *limit = MIN(*limit, passed_self ? other->horizon : other->horizon - 1);
    }
    return source->horizon <= *limit;
}

static void move_horizon(struct source *source, int64_t time)
{
    source->horizon = MAX(time, INT64_MIN + 1);
    if (source->merged && source->instance.graph->sources->len > 1)
        g_cond_broadcast(&source->instance.graph->turn_changed);
}

/* A recording starts where the earliest source says, or else at its first row. */
static void fix_origin(struct graph *graph)
{
    if (graph->origin_fixed)
        return;
    int64_t origin = INT64_MAX;
    FOR_EACH (const struct source, source, graph->sources)
        if (source->has_origin || source->horizon != INT64_MIN)
            origin = MIN(origin, source->has_origin ? source->origin_time : source->horizon);
    graph->run.origin = origin == INT64_MAX ? 0 : origin;
    FOR_EACH (const struct source, source, graph->sources) {
        if (source->dated && !graph->run.dated) {
            graph->run.utc_offset = source->utc_offset;
            graph->run.dated = true;
        }
        if (source->origin_unix && !graph->run.origin_unix)
            graph->run.origin_unix =
                (int64_t)((uint64_t)source->origin_unix - source->origin_time + graph->run.origin);
    }
    graph->origin_fixed = true;
}

static int64_t wait_for_turn(struct source *source, int64_t time)
{
    int64_t limit;
    move_horizon(source, time);
    while (!turn_lasts_until(source, &limit))
        g_cond_wait(&source->instance.graph->turn_changed, &source->instance.graph->lock);
    fix_origin(source->instance.graph);
    return limit;
}

/* The slowest provider that still runs or, once none does, the one that came furthest. */
static int64_t watermark_for(const struct instance *consumer)
{
    int64_t slowest = INT64_MAX, furthest = INT64_MIN;
    FOR_EACH (const struct link, link, consumer->providers) {
        furthest = MAX(furthest, link->provider->watermark);
        if (!link->provider->ended)
            slowest = MIN(slowest, link->provider->watermark);
    }
    return MIN(slowest, furthest);
}

static void spread_watermark(struct instance *provider)
{
    FOR_EACH (const struct link, link, provider->consumers) {
        struct instance *consumer = link->consumer;
        bool cares = consumer->plugin->api.advance || consumer->consumers->len > 0 ||
                     (consumer->self.flags & PAV_INSTANCE_FOR);
        if (instance_kind(consumer) != PAV_DETECTOR || consumer->retired || !cares)
            continue;
        int64_t time = watermark_for(consumer);
        if (time <= consumer->watermark)
            continue;
        instance_supervise(consumer, instance_call(consumer, advance, time));
        episodes_advance(as_detector(consumer), time);
        consumer->watermark = time;
        spread_watermark(consumer);
    }
}

static void reach(struct source *source, int64_t time)
{
    source->instance.watermark = MAX(source->instance.watermark, time);
    spread_watermark(&source->instance);
    findings_flush(source->instance.graph);
    FOR_EACH (struct action, action, source->instance.graph->actions)
        queue_settle(action);
}

static int32_t status_for(const struct graph *graph)
{
    return graph->stopping || graph->pausing ? PAV_STOP : PAV_OK;
}

int32_t host_emit(struct pav_instance *self, const struct pav_batch *given)
{
    struct instance *provider = instance_of(self);
    struct graph *graph = provider->graph;
    struct pav_batch batch;
    sized_copy(&batch, sizeof batch, given);
    struct source *source = as_source(provider);
    if (!source) {
        dispatch(provider, &batch, 0, batch.n_rows);
        return PAV_OK;
    }

    g_mutex_lock(&graph->lock);
    int64_t shift = alignment_shift(source);
    g_autofree int64_t *times = shift ? g_new(int64_t, batch.n_rows) : NULL;
    for (uint32_t row = 0; times && row < batch.n_rows; row++)
        times[row] = time_shifted(batch.times[row], shift);
    batch.times = times ? times : batch.times;
    for (uint32_t from = 0, to; from < batch.n_rows && !provider->retired; from = to) {
        int64_t limit = wait_for_turn(source, batch.times[from]);
        to = limit == INT64_MAX && !graph->row_by_row ? batch.n_rows : from + 1;
        while (to < batch.n_rows && batch.times[to] <= limit && !graph->row_by_row)
            to++;
        dispatch(provider, &batch, from, to);
        pav_count(&source->seen, count_as_seen(&batch, to - from));
        move_horizon(source, batch.times[to - 1]);
        reach(source, batch.times[to - 1]);
    }
    g_mutex_unlock(&graph->lock);
    return status_for(graph);
}

int32_t host_advance(struct pav_instance *self, int64_t time)
{
    struct source *source = as_source(instance_of(self));
    struct graph *graph = instance_of(self)->graph;
    if (!source)
        return PAV_OK;
    g_mutex_lock(&graph->lock);
    time = time_shifted(time, alignment_shift(source));
    if (graph->run.flags & PAV_RUN_LIVE)
        move_horizon(source, MAX(time, source->horizon));
    else
        wait_for_turn(source, MAX(time, source->horizon));
    reach(source, time);
    g_mutex_unlock(&graph->lock);
    return status_for(graph);
}

/* Tells a consumer, and all that lies downstream of it. */
static void spread_loss(struct instance *consumer, const struct pav_loss *loss, GHashTable *told)
{
    if (consumer->retired || !g_hash_table_add(told, consumer))
        return;
    if (instance_kind(consumer) == PAV_ACTION) {
        queue_add_loss(as_action(consumer), loss);
    } else {
        instance_tell(consumer, lost, loss);
        episodes_lose(as_detector(consumer), loss);
    }
    FOR_EACH (const struct link, link, consumer->consumers)
        spread_loss(link->consumer, loss, told);
}

void host_lose(struct pav_instance *self, int64_t time, uint64_t events)
{
    struct instance *provider = instance_of(self);
    bool is_source = instance_kind(provider) == PAV_SOURCE;
    struct pav_loss loss = {.size = sizeof loss, .time = time, .events = events};
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked =
        is_source ? g_mutex_locker_new(&provider->graph->lock) : NULL;
    if (is_source)
        loss.time = time_shifted(time, as_source(provider)->shift);
    pav_count(&provider->lost, events);
    FOR_EACH (const struct link, link, provider->consumers)
        spread_loss(link->consumer, &loss, told);
}

void host_lose_for(struct pav_instance *self, const struct pav_query *query, int64_t time,
                   uint64_t events)
{
    struct source *source = as_source(instance_of(self));
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    LOCK_SCOPE(&source->instance.graph->lock);
    struct pav_loss loss = {
        .size = sizeof loss, .time = time_shifted(time, source->shift), .events = events};
    pav_count(&source->instance.lost, events);
    spread_loss(instance_of(query->instance), &loss, told);
}

void host_pass_over(struct pav_instance *self, const struct pav_event *event, uint64_t rows)
{
    struct source *source = as_source(instance_of(self));
    LOCK_SCOPE(&source->instance.graph->lock);
    ((struct event *)event)->seen += rows;
    pav_count(&source->seen, rows);
}

void host_set_origin(struct pav_instance *self, int64_t origin, int64_t origin_unix)
{
    struct source *source = as_source(instance_of(self));
    LOCK_SCOPE(&source->instance.graph->lock);
    if (source->has_origin)
        return;
    source->has_origin = true;
    source->origin_time = time_shifted(origin, source->shift);
    source->origin_unix = origin_unix;
}

void host_set_zone(struct pav_instance *self, int32_t utc_offset)
{
    struct source *source = as_source(instance_of(self));
    LOCK_SCOPE(&source->instance.graph->lock);
    source->utc_offset = utc_offset;
    source->dated = true;
}

void stream_end_source(struct source *source)
{
    struct graph *graph = source->instance.graph;
    LOCK_SCOPE(&graph->lock);
    source->instance.ended = true;
    g_cond_broadcast(&graph->turn_changed);
    if (graph->origin_fixed)
        reach(source, source->instance.watermark);
}

static void finish_detector(struct instance *detector)
{
    if (instance_kind(detector) != PAV_DETECTOR || detector->ended)
        return;
    FOR_EACH (const struct link, link, detector->providers)
        finish_detector(link->provider);
    instance_supervise(detector, instance_call(detector, finish));
    /* No more rows of the watermark's own time will come. */
    if (detector->watermark < INT64_MAX)
        episodes_advance(as_detector(detector), detector->watermark + 1);
    episodes_free(g_steal_pointer(&as_detector(detector)->episodes));
    detector->ended = true;
    findings_flush(detector->graph);
}

void stream_finish(struct graph *graph)
{
    LOCK_SCOPE(&graph->lock);
    fix_origin(graph);
    alignment_check(graph);
    FOR_EACH (struct instance, detector, graph->detectors)
        finish_detector(detector);
}
