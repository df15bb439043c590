#include "run/stream.h"

#include "instance.h"
#include "run/dispatch.h"
#include "run/queue.h"

/* The latest time that a source may deliver before another merged one has its turn. Ties go to the
 * source that was declared first. Returns false if it may not deliver at all. */
static bool turn_lasts_until(const struct instance *source, int64_t *limit)
{
    bool passed_self = false;
    *limit = INT64_MAX;
    FOR_EACH (const struct instance, other, source->graph->sources) {
        passed_self |= other == source;
        if (other == source || !other->merged || other->ended || !source->merged)
            continue;
        if (other->horizon == INT64_MIN)
            return false;
        *limit = MIN(*limit, passed_self ? other->horizon : other->horizon - 1);
    }
    return source->horizon <= *limit;
}

static void move_horizon(struct instance *source, int64_t time)
{
    source->horizon = MAX(time, INT64_MIN + 1);
    if (source->merged && source->graph->sources->len > 1)
        g_cond_broadcast(&source->graph->turn_changed);
}

/* A recording starts where the earliest source says, or else at its first row. */
static void fix_origin(struct graph *graph)
{
    if (graph->origin_fixed)
        return;
    int64_t origin = INT64_MAX;
    FOR_EACH (const struct instance, source, graph->sources)
        if (source->has_origin || source->horizon != INT64_MIN)
            origin = MIN(origin, source->has_origin ? source->origin_time : source->horizon);
    graph->run.origin = origin == INT64_MAX ? 0 : origin;
    FOR_EACH (const struct instance, source, graph->sources)
        if (source->origin_unix && !graph->run.origin_unix)
            graph->run.origin_unix =
                (int64_t)((uint64_t)source->origin_unix - source->origin_time + graph->run.origin);
    graph->origin_fixed = true;
}

static int64_t wait_for_turn(struct instance *source, int64_t time)
{
    int64_t limit;
    move_horizon(source, time);
    while (!turn_lasts_until(source, &limit))
        g_cond_wait(&source->graph->turn_changed, &source->graph->lock);
    fix_origin(source->graph);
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
        bool cares = consumer->plugin->api.advance || consumer->consumers->len > 0;
        if (instance_kind(consumer) != PAV_DETECTOR || consumer->retired || !cares)
            continue;
        int64_t time = watermark_for(consumer);
        if (time <= consumer->watermark)
            continue;
        instance_supervise(consumer, instance_call(consumer, advance, time));
        consumer->watermark = time;
        spread_watermark(consumer);
    }
}

static void reach(struct instance *source, int64_t time)
{
    source->watermark = MAX(source->watermark, time);
    spread_watermark(source);
    findings_flush(source->graph);
}

static int32_t status_for(const struct instance *instance)
{
    return instance->graph->stopping ? PAV_STOP : PAV_OK;
}

int32_t host_emit(struct pav_instance *self, const struct pav_batch *given)
{
    struct instance *provider = instance_of(self);
    struct graph *graph = provider->graph;
    struct pav_batch batch;
    sized_copy(&batch, sizeof batch, given);
    if (instance_kind(provider) == PAV_DETECTOR) {
        dispatch(provider, &batch, 0, batch.n_rows);
        return PAV_OK;
    }

    g_mutex_lock(&graph->lock);
    for (uint32_t from = 0, to; from < batch.n_rows && !provider->retired; from = to) {
        int64_t limit = wait_for_turn(provider, batch.times[from]);
        to = limit == INT64_MAX && !graph->row_by_row ? batch.n_rows : from + 1;
        while (to < batch.n_rows && batch.times[to] <= limit && !graph->row_by_row)
            to++;
        dispatch(provider, &batch, from, to);
        pav_count(&provider->seen, to - from);
        move_horizon(provider, batch.times[to - 1]);
        reach(provider, batch.times[to - 1]);
    }
    g_mutex_unlock(&graph->lock);
    return status_for(provider);
}

int32_t host_advance(struct pav_instance *self, int64_t time)
{
    struct instance *source = instance_of(self);
    struct graph *graph = source->graph;
    if (instance_kind(source) != PAV_SOURCE)
        return PAV_OK;
    g_mutex_lock(&graph->lock);
    if (graph->run.flags & PAV_RUN_LIVE)
        move_horizon(source, MAX(time, source->horizon));
    else
        wait_for_turn(source, MAX(time, source->horizon));
    reach(source, time);
    g_mutex_unlock(&graph->lock);
    return status_for(source);
}

static void spread_loss(const struct instance *provider, const struct pav_loss *loss,
                        GHashTable *told)
{
    FOR_EACH (const struct link, link, provider->consumers) {
        struct instance *consumer = link->consumer;
        if (consumer->retired || !g_hash_table_add(told, consumer))
            continue;
        if (instance_kind(consumer) == PAV_ACTION)
            queue_add_loss(consumer, loss);
        else
            instance_tell(consumer, lost, loss);
        spread_loss(consumer, loss, told);
    }
}

void host_lose(struct pav_instance *self, int64_t time, uint64_t events)
{
    struct instance *provider = instance_of(self);
    bool is_source = instance_kind(provider) == PAV_SOURCE;
    struct pav_loss loss = {.size = sizeof loss, .time = time, .events = events};
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked =
        is_source ? g_mutex_locker_new(&provider->graph->lock) : NULL;
    pav_count(&provider->lost, events);
    spread_loss(provider, &loss, told);
}

void host_pass_over(struct pav_instance *self, const struct pav_event *event, uint64_t rows)
{
    struct instance *source = instance_of(self);
    LOCK_SCOPE(&source->graph->lock);
    ((struct event *)event)->seen += rows;
    pav_count(&source->seen, rows);
}

void host_set_origin(struct pav_instance *self, int64_t origin, int64_t origin_unix)
{
    struct instance *source = instance_of(self);
    LOCK_SCOPE(&source->graph->lock);
    if (source->has_origin)
        return;
    source->has_origin = true;
    source->origin_time = origin;
    source->origin_unix = origin_unix;
}

void stream_end_source(struct instance *source)
{
    struct graph *graph = source->graph;
    LOCK_SCOPE(&graph->lock);
    source->ended = true;
    g_cond_broadcast(&graph->turn_changed);
    if (graph->origin_fixed)
        reach(source, source->watermark);
}

static void finish_detector(struct instance *detector)
{
    if (instance_kind(detector) != PAV_DETECTOR || detector->ended)
        return;
    FOR_EACH (const struct link, link, detector->providers)
        finish_detector(link->provider);
    instance_supervise(detector, instance_call(detector, finish));
    detector->ended = true;
    findings_flush(detector->graph);
}

void stream_finish(struct graph *graph)
{
    LOCK_SCOPE(&graph->lock);
    fix_origin(graph);
    FOR_EACH (struct instance, detector, graph->detectors)
        finish_detector(detector);
}
