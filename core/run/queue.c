#include "run/queue.h"

#include "instance.h"
#include "run/row.h"
#include "run/signals.h"

enum {
    CAPACITY_IF_WAITING = 2 << 20,    /* Enough to keep both sides busy, and in cache. */
    CAPACITY_IF_DROPPING = 128 << 20, /* Enough to ride out a burst. */
    TICK_INTERVAL = 100 * G_TIME_SPAN_MILLISECOND,
    ITEMS_BETWEEN_RECKONINGS = 256,
};

struct item {
    enum { ITEM_ROW, ITEM_FINDING, ITEM_TABLE, ITEM_LOSS } type;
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
    GArray *staged; /* Under the stream's lock, like the next. */
    size_t staged_weight;
    atomic_size_t weight; /* Of what has been handed over and not yet handled. */
    atomic_bool has_spent;

    GMutex lock;
    GCond changed;
    GArray *handed_over;
    GArray *spent; /* Handled, but not yet released. */
    bool closed;

    /* The action's own. */
    GArray *in_hand;
    gint64 next_tick;
    unsigned hangups;
};

static void release(const struct item *item)
{
    if (item->type == ITEM_ROW)
        row_unref(item->row);
    else if (item->type == ITEM_LOSS)
        g_free(item->loss);
    else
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

static void handle(struct instance *action, const struct item *item)
{
    int32_t status = PAV_OK;
    if (action->retired)
        pav_count(&action->dropped, item->type == ITEM_ROW || item->type == ITEM_FINDING);
    else if (item->type == ITEM_ROW)
        status = instance_call(action, row, item->row);
    else if (item->type == ITEM_FINDING)
        status = instance_call(action, finding, &item->result->finding);
    else if (item->type == ITEM_TABLE)
        status = instance_call(action, table, &item->result->table);
    else
        instance_tell(action, lost, item->loss);
    instance_supervise(action, status);
}

static void tick(struct instance *action)
{
    struct queue *queue = action->queue;
    unsigned hangups = signals_hangups();
    bool active = action->graph->began && !action->retired;
    if (active && hangups != queue->hangups)
        instance_supervise(action, instance_call(action, reopen));
    if (active && !action->retired)
        instance_supervise(action, instance_call(action, tick));
    queue->hangups = hangups;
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

static void handle_all(struct instance *action, GArray *items)
{
    for (guint done = 0, count; done < items->len; done += count) {
        const struct item *first = &g_array_index(items, struct item, done);
        count = MIN(items->len - done, ITEMS_BETWEEN_RECKONINGS);
        for (guint i = 0; i < count; i++)
            handle(action, first + i);
        hand_back(action->queue, first, count);
        if (g_get_monotonic_time() >= action->queue->next_tick)
            tick(action);
    }
    g_array_set_size(items, 0);
}

/* A run that never began has no result, and must not overwrite an earlier one's. */
static void finish(struct instance *action)
{
    if (action->graph->began)
        instance_supervise(action, instance_call(action, finish));
}

static void *work(void *pointer)
{
    struct instance *action = pointer;
    struct queue *queue = action->queue;
    for (bool closed = false; !closed;) {
        g_mutex_lock(&queue->lock);
        if (queue->handed_over->len == 0 && !queue->closed)
            g_cond_wait_until(&queue->changed, &queue->lock, queue->next_tick);
        swap(&queue->in_hand, &queue->handed_over);
        closed = queue->closed;
        g_mutex_unlock(&queue->lock);

        if (signals_hangups() != queue->hangups)
            tick(action);
        handle_all(action, queue->in_hand);
        if (queue->weight == 0)
            tick(action);
    }
    finish(action);
    return NULL;
}

void queue_start(struct instance *action)
{
    if (action->plugin->api.flags & PAV_PLUGIN_IMMEDIATE)
        return;
    struct pool *pool = action->graph->pool;
    struct queue *queue = action->queue = pool_new(pool, struct queue, 1);
    queue->waits = action->waits || !(action->graph->run.flags & PAV_RUN_LIVE);
    /* Live, even an action that waits should not hold up capture for a mere burst. */
    queue->capacity =
        action->graph->run.flags & PAV_RUN_LIVE ? CAPACITY_IF_DROPPING : CAPACITY_IF_WAITING;
    queue->staged = pool_array(pool, sizeof(struct item));
    queue->handed_over = pool_array(pool, sizeof(struct item));
    queue->in_hand = pool_array(pool, sizeof(struct item));
    queue->spent = pool_array(pool, sizeof(struct item));
    queue->thread = g_thread_new(action->plugin->name, work, action);
}

void queue_close(struct instance *action)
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

void queue_join(struct instance *action)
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

void queue_wake(struct instance *action)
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

static void add(struct instance *action, struct item item)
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
static bool has_room(struct instance *action, bool for_finding)
{
    struct queue *queue = action->queue;
    if (!queue || queue->weight + queue->staged_weight <
                      (for_finding ? queue->capacity : queue->capacity / 4 * 3))
        return true;
    if (!queue->waits) {
        pav_count(&action->dropped, 1);
        return false;
    }
    queue_wake(action);
    g_mutex_lock(&queue->lock);
    while (queue->weight > queue->capacity / 2)
        g_cond_wait(&queue->changed, &queue->lock);
    g_mutex_unlock(&queue->lock);
    return true;
}

void queue_add_loss(struct instance *action, const struct pav_loss *loss)
{
    add(action, (struct item){.type = ITEM_LOSS, .loss = g_memdup2(loss, sizeof *loss)});
}

void queue_add_row(struct instance *action, const struct pav_row *row)
{
    if (has_room(action, false)) {
        add(action, (struct item){.type = ITEM_ROW, .weight = row_weight(row), .row = row});
        return;
    }
    queue_add_loss(action, &(struct pav_loss){
                               .size = sizeof(struct pav_loss), .time = row->time, .events = 1});
    row_unref(row);
}

void queue_add_finding(struct instance *action, struct result *finding)
{
    if (!has_room(action, true)) {
        queue_add_loss(action, &(struct pav_loss){.size = sizeof(struct pav_loss),
                                                  .time = finding->finding.time,
                                                  .findings = 1});
        return;
    }
    finding->references++;
    add(action,
        (struct item){.type = ITEM_FINDING, .weight = result_weight(finding), .result = finding});
}

void queue_add_table(struct instance *action, struct result *table)
{
    table->references++;
    add(action, (struct item){.type = ITEM_TABLE, .weight = result_weight(table), .result = table});
}
