#include "run/queue.h"

#include "graph/counters.h"
#include "graph/instance.h"
#include "run/annotations.h"
#include "run/row.h"

enum {
    CAPACITY_IF_WAITING = 2 << 20,    /* Enough to keep both sides busy, and in cache. */
    CAPACITY_IF_DROPPING = 128 << 20, /* Enough to ride out a burst. */
    TICK_INTERVAL = 100 * G_TIME_SPAN_MILLISECOND,
    ITEMS_PER_HAND_BACK = 256,
};

struct item {
    enum { ITEM_ROW, ITEM_FINDING, ITEM_TABLE, ITEM_LOSS, ITEM_SETTLE } type;
    unsigned n_annotators; /* Those that get the finding before this action. */
    size_t weight;
    union {
        const struct pav_row *row;
        struct result *result;
        struct pav_loss *loss;
    };
};

struct queue {
    GThread *thread;
    bool waits;
    size_t capacity;
    GArray *staged; /* Under the stream's lock, like the next two. */
    size_t staged_weight;
    GHashTable *dropped_alerts; /* Those that are still firing, by alert_id. */
    atomic_size_t weight;       /* Of what has been handed over and not yet handled. */
    atomic_bool has_spent;
    atomic_bool stalls_stream;
    atomic_bool has_finished;

    GMutex lock;
    GCond changed;
    GArray *handed_over;
    GArray *spent; /* Handled, but not yet released. */
    bool closed;

    /* The action's own. */
    GArray *in_hand;
    gint64 next_tick;
    unsigned reopenings;
};

static void release(const struct item *item)
{
    if (item->type == ITEM_ROW)
        row_unref(item->row);
    else if (item->type == ITEM_LOSS)
        g_free(item->loss);
    else if (item->type != ITEM_SETTLE)
        result_unref(item->result);
}

static void release_all(GArray *items)
{
    for (guint i = 0; i < items->len; i++)
        release(&g_array_index(items, struct item, i));
    g_array_set_size(items, 0);
}

static void swap(GArray **a, GArray **b)
{
    GArray *first = *a;
    *a = *b;
    *b = first;
}

static void tick(struct action *action);

/* An annotator that holds a finding may be waiting for the stream to go on, or be stuck. */
static void wait_for_annotators(struct action *action, const struct item *item)
{
    struct queue *queue = action->queue;
    for (;; tick(action)) {
        annotations_give_up(item->result, item->n_annotators, queue->stalls_stream);
        if (annotations_wait(item->result, item->n_annotators, queue->next_tick))
            break;
    }
    if (annotations_are_missing(item->result, item->n_annotators))
        pav_count(host_counter(&action->instance.self, "omitted-annotations"), 1);
}

static int32_t give_finding(struct action *action, const struct result *result)
{
    if (result->kind == RESULT_RESOLVED)
        return instance_call(&action->instance, resolved, &result->finding);
    if (result->kind == RESULT_MEASUREMENT)
        return instance_call(&action->instance, measurement, &result->finding);
    return instance_call(&action->instance, finding, &result->finding);
}

static bool will_annotate(const struct action *action, const struct result *result)
{
    return action_annotates(action) && result->kind == RESULT_FINDING;
}

static void supervise(struct action *action, int32_t status)
{
    instance_supervise(&action->instance, status);
    if (action->instance.retired)
        annotator_release_all(action);
}

static void handle(struct action *action, const struct item *item)
{
    bool annotates = item->type == ITEM_FINDING && will_annotate(action, item->result);
    if (item->n_annotators > 0)
        wait_for_annotators(action, item);
    if (annotates)
        annotator_begin(action, item->result);
    int32_t status = PAV_OK;
    if (action->instance.retired)
        pav_count(&action->dropped, item->type == ITEM_ROW || item->type == ITEM_FINDING);
    else if (item->type == ITEM_ROW)
        status = instance_call(&action->instance, row, item->row);
    else if (item->type == ITEM_FINDING)
        status = give_finding(action, item->result);
    else if (item->type == ITEM_TABLE)
        status = instance_call(&action->instance, table, &item->result->table);
    else if (item->type == ITEM_SETTLE)
        status = instance_call(&action->instance, settle);
    else
        instance_tell(&action->instance, lost, item->loss);
    if (annotates)
        annotator_end(action);
    supervise(action, status);
}

static void tick(struct action *action)
{
    struct queue *queue = action->queue;
    unsigned reopenings = action->instance.graph->reopenings;
    bool active = action->instance.graph->began && !action->instance.retired;
    if (active && reopenings != queue->reopenings)
        supervise(action, instance_call(&action->instance, reopen));
    if (active && !action->instance.retired)
        supervise(action, instance_call(&action->instance, tick));
    queue->reopenings = reopenings;
    queue->next_tick = g_get_monotonic_time() + TICK_INTERVAL;
}

/* The stream's side made the items, and frees them too: if this thread did, the two would spend
 * much of their time contending for the allocator's lock. */
static void hand_back(struct queue *queue, const struct item *items, guint count)
{
    size_t weight = 0;
    for (guint i = 0; i < count; i++)
        weight += items[i].weight;
    LOCK_SCOPE(&queue->lock);
    g_array_append_vals(queue->spent, items, count);
    queue->has_spent = true;
    queue->weight -= weight;
    g_cond_broadcast(&queue->changed);
}

static void handle_all(struct action *action, GArray *items)
{
    for (guint done = 0, count; done < items->len; done += count) {
        const struct item *first = &g_array_index(items, struct item, done);
        count = MIN(items->len - done, ITEMS_PER_HAND_BACK);
        for (guint i = 0; i < count; i++)
            handle(action, first + i);
        hand_back(action->queue, first, count);
        if (g_get_monotonic_time() >= action->queue->next_tick)
            tick(action);
    }
    g_array_set_size(items, 0);
}

/* A run that never began has no result, and must not overwrite an earlier one's. */
static void finish(struct action *action)
{
    if (action->instance.graph->began)
        supervise(action, instance_call(&action->instance, finish));
    annotator_release_all(action);
}

static void *work(void *pointer)
{
    struct action *action = pointer;
    struct queue *queue = action->queue;
    for (bool closed = false; !closed;) {
        g_mutex_lock(&queue->lock);
        if (queue->handed_over->len == 0 && !queue->closed)
            g_cond_wait_until(&queue->changed, &queue->lock, queue->next_tick);
        swap(&queue->in_hand, &queue->handed_over);
        closed = queue->closed;
        g_mutex_unlock(&queue->lock);

        if (action->instance.graph->reopenings != queue->reopenings)
            tick(action);
        handle_all(action, queue->in_hand);
        if (queue->weight == 0)
            tick(action);
    }
    finish(action);
    queue->has_finished = true;
    return NULL;
}

void queue_start(struct action *action)
{
    if (action->instance.plugin->api.flags & PAV_PLUGIN_IMMEDIATE)
        return;
    struct pool *pool = &action->instance.buffers;
    struct queue *queue = action->queue = pool_new(pool, struct queue, 1);
    queue->waits = action->waits || !(action->instance.graph->run.flags & PAV_RUN_LIVE);
    /* Live, even an action that waits should not hold up capture for a mere burst. Behind an
     * annotator, it needs room for all that comes while a finding is held. */
    bool needs_room =
        (action->instance.graph->run.flags & PAV_RUN_LIVE) || action->follows_annotator;
    queue->capacity = needs_room ? CAPACITY_IF_DROPPING : CAPACITY_IF_WAITING;
    queue->reopenings = action->instance.graph->reopenings;
    queue->staged = pool_array(pool, sizeof(struct item));
    queue->dropped_alerts =
        pool_adopt(pool, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
    queue->handed_over = pool_array(pool, sizeof(struct item));
    queue->in_hand = pool_array(pool, sizeof(struct item));
    queue->spent = pool_array(pool, sizeof(struct item));
    queue->thread = g_thread_new(action->instance.plugin->name, work, action);
}

void queue_close(struct action *action)
{
    struct queue *queue = action->queue;
    if (!queue) {
        finish(action);
        return;
    }
    queue_wake(action);
    g_mutex_lock(&queue->lock);
    queue->closed = true;
    g_cond_broadcast(&queue->changed);
    g_mutex_unlock(&queue->lock);
}

bool queue_has_finished(const struct action *action)
{
    return !action->queue || action->queue->has_finished;
}

void queue_join(struct action *action)
{
    if (action->queue) {
        g_thread_join(action->queue->thread);
        release_all(action->queue->spent);
    }
}

/* Losses are never dropped, so they have to add up while the action is stuck. */
static void hand_over(GArray *items, const struct item *item)
{
    struct item *last = items->len ? &g_array_index(items, struct item, items->len - 1) : NULL;
    if (item->type == ITEM_LOSS && last && last->type == ITEM_LOSS) {
        last->loss->events += item->loss->events;
        last->loss->findings += item->loss->findings;
        release(item);
    } else {
        g_array_append_val(items, *item);
    }
}

void queue_wake(struct action *action)
{
    struct queue *queue = action->queue;
    if (!queue || (queue->staged->len == 0 && !queue->has_spent))
        return;
    g_mutex_lock(&queue->lock);
    for (guint i = 0; i < queue->staged->len; i++)
        hand_over(queue->handed_over, &g_array_index(queue->staged, struct item, i));
    if (queue->staged->len > 0)
        g_cond_broadcast(&queue->changed);
    queue->weight += queue->staged_weight;
    queue->staged_weight = 0;
    g_array_set_size(queue->staged, 0);
    swap(&queue->staged, &queue->spent); /* So as to release them outside the lock. */
    queue->has_spent = false;
    g_mutex_unlock(&queue->lock);
    release_all(queue->staged);
}

static void add(struct action *action, struct item item)
{
    if (!action->queue) {
        handle(action, &item);
        release(&item);
        return;
    }
    g_array_append_val(action->queue->staged, item);
    action->queue->staged_weight += item.weight;
}

/* Waits for room if the action is one that waits. Plain events leave a quarter for findings. */
static bool has_room(struct action *action, bool for_finding)
{
    struct queue *queue = action->queue;
    if (!queue || queue->weight + queue->staged_weight <
                      (for_finding ? queue->capacity : queue->capacity / 4 * 3))
        return true;
    if (!queue->waits) {
        pav_count(&action->dropped, 1);
        return false;
    }
    /* It may be waiting for any of the annotators. */
    FOR_EACH (struct action, other, action->instance.graph->actions)
        queue_wake(other);
    g_mutex_lock(&queue->lock);
    queue->stalls_stream = true;
    while (queue->weight > queue->capacity / 2)
        g_cond_wait(&queue->changed, &queue->lock);
    queue->stalls_stream = false;
    g_mutex_unlock(&queue->lock);
    return true;
}

void queue_add_loss(struct action *action, const struct pav_loss *loss)
{
    add(action, (struct item){.type = ITEM_LOSS, .loss = g_memdup2(loss, sizeof *loss)});
}

void queue_add_row(struct action *action, const struct pav_row *row)
{
    if (has_room(action, false)) {
        add(action, (struct item){.type = ITEM_ROW, .weight = row_weight(row), .row = row});
        return;
    }
    queue_add_loss(action, &(struct pav_loss){
                               .size = sizeof(struct pav_loss), .time = row->time, .events = 1});
    row_unref(row);
}

static void *alert_id(const struct result *result)
{
    return GSIZE_TO_POINTER(pav_keys_hash(&result->finding.key, 1) ^
                            GPOINTER_TO_SIZE(result->detector));
}

/* A resolution shares the fate of its firing: so no alert is left firing for ever, and a key that
 * flaps cannot grow a full queue. */
static bool admits(struct action *action, const struct result *result)
{
    struct queue *queue = action->queue;
    if (result->kind == RESULT_RESOLVED && queue && !queue->waits) {
        bool was_dropped = g_hash_table_remove(queue->dropped_alerts, alert_id(result));
        pav_count(&action->dropped, was_dropped);
        return !was_dropped;
    }
    if (has_room(action, true))
        return true;
    if (result->kind == RESULT_FINDING && result->finding.state == PAV_STATE_FIRING &&
        action->instance.plugin->api.resolved)
        g_hash_table_add(action->queue->dropped_alerts, alert_id(result));
    return false;
}

void queue_add_finding(struct action *action, struct result *finding)
{
    const struct pav_plugin *api = &action->instance.plugin->api;
    if ((finding->kind == RESULT_RESOLVED && !api->resolved) ||
        (finding->kind == RESULT_MEASUREMENT && !api->measurement))
        return;
    if (!admits(action, finding)) {
        queue_add_loss(action, &(struct pav_loss){.size = sizeof(struct pav_loss),
                                                  .time = finding->finding.time,
                                                  .findings = 1});
        return;
    }
    finding->references++;
    action->unsettled = api->settle != NULL;
    struct item item = {
        .type = ITEM_FINDING, .n_annotators = annotations_expected(finding), .result = finding};
    if (will_annotate(action, finding))
        annotations_expect(finding, action);
    item.weight = result_weight(finding);
    add(action, item);
}

void queue_add_table(struct action *action, struct result *table)
{
    table->references++;
    add(action, (struct item){.type = ITEM_TABLE, .weight = result_weight(table), .result = table});
}

void queue_settle(struct action *action)
{
    if (!action->unsettled)
        return;
    action->unsettled = false;
    add(action, (struct item){.type = ITEM_SETTLE});
    queue_wake(action);
}
