#include "timeline.h"

#include "emitter.h"

enum {
    WORTH_SORTING = 2 * PAV_BATCH_ROWS,
    MOST_BYTES = 40 << 20,
    WALK_DISTANCE = 4096, /* How many events may lie between one and its stack. */
};

enum item_kind { ITEM_EVENT, ITEM_WALK, ITEM_LOSS };

/* What is sorted. `offset` leads to a struct dotnet_event, followed by its payload and stack. */
struct item {
    int64_t time;
    uint32_t offset;
    enum item_kind kind;
};

struct arena {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

struct dotnet_timeline {
    struct pav_instance *self;
    struct dotnet_emitter *emitter;
    struct item *items;
    size_t n_items;
    size_t capacity;
    size_t n_held_back; /* By the last release. */
    struct arena arena;
    struct arena spare;
    bool unsorted;
    bool has_walks;
    bool has_origin;
};

struct dotnet_timeline *dotnet_timeline_new(struct pav_instance *self,
                                            const struct dotnet_catalog *catalog)
{
    struct dotnet_timeline *timeline = g_new0(struct dotnet_timeline, 1);
    timeline->self = self;
    timeline->emitter = dotnet_emitter_new(self, catalog);
    return timeline;
}

void dotnet_timeline_free(struct dotnet_timeline *timeline)
{
    if (!timeline)
        return;
    dotnet_emitter_free(timeline->emitter);
    g_free(timeline->items);
    g_free(timeline->arena.data);
    g_free(timeline->spare.data);
    g_free(timeline);
}

/* ---- Holding --------------------------------------------------------------------------------- */

static uint32_t arena_store(struct arena *arena, const struct dotnet_event *event)
{
    size_t size = sizeof *event + event->payload.size + event->stack_size;
    size += -size % _Alignof(struct dotnet_event);
    if (G_UNLIKELY(arena->size + size > arena->capacity)) {
        arena->capacity = 2 * (arena->size + size);
        arena->data = g_realloc(arena->data, arena->capacity);
    }
    uint8_t *out = mempcpy(arena->data + arena->size, event, sizeof *event);
    if (event->payload.size > 0)
        out = mempcpy(out, event->payload.data, event->payload.size);
    if (event->stack_size > 0)
        memcpy(out, event->stack, event->stack_size);
    arena->size += size;
    return (uint32_t)(arena->size - size);
}

static struct dotnet_event *event_at(struct dotnet_timeline *timeline, size_t index)
{
    struct dotnet_event *event = (void *)(timeline->arena.data + timeline->items[index].offset);
    event->payload.data = (uint8_t *)(event + 1);
    event->stack = event->payload.data + event->payload.size;
    return event;
}

static int compare_items(const void *a, const void *b, void *unused)
{
    int64_t left = ((const struct item *)a)->time;
    int64_t right = ((const struct item *)b)->time;
    return (left > right) - (left < right);
}

static void sort_items(struct dotnet_timeline *timeline)
{
    if (timeline->unsorted) /* GLib's sort is stable. */
        g_qsort_with_data(timeline->items, (int)timeline->n_items, sizeof(struct item),
                          compare_items, NULL);
    timeline->unsorted = false;
}

static void add_item(struct dotnet_timeline *timeline, const struct dotnet_event *event,
                     enum item_kind kind)
{
    size_t n = timeline->n_items++;
    if (G_UNLIKELY(n == timeline->capacity)) {
        timeline->capacity = 2 * n + WORTH_SORTING;
        timeline->items = g_renew(struct item, timeline->items, timeline->capacity);
    }
    timeline->items[n] = (struct item){event->time, arena_store(&timeline->arena, event), kind};
    timeline->unsorted |= n > 0 && event->time < timeline->items[n - 1].time;

    if (G_UNLIKELY(timeline->arena.size > MOST_BYTES)) {
        sort_items(timeline);
        dotnet_timeline_release(timeline, timeline->items[n / 2].time);
    }
}

void dotnet_timeline_add(struct dotnet_timeline *timeline, const struct dotnet_event *event)
{
    add_item(timeline, event, ITEM_EVENT);
}

void dotnet_timeline_add_loss(struct dotnet_timeline *timeline, struct dotnet_process *process,
                              int64_t time, uint64_t events)
{
    struct dotnet_event loss = {
        .time = time, .process = process, .payload = {(uint8_t *)&events, sizeof events}};
    add_item(timeline, &loss, ITEM_LOSS);
}

void dotnet_timeline_add_walk(struct dotnet_timeline *timeline, const struct dotnet_event *walk)
{
    timeline->has_walks = true;
    add_item(timeline, walk, ITEM_WALK);
}

/* ---- Releasing ------------------------------------------------------------------------------- */

static void attach_walk(struct dotnet_timeline *timeline, size_t index, struct dotnet_event *event)
{
    size_t end = MIN(timeline->n_items, index + WALK_DISTANCE);
    for (size_t i = index + 1; i < end; i++) {
        const struct dotnet_event *next = event_at(timeline, i);
        if (next->tid == event->tid && next->process == event->process) {
            event->stack = next->stack;
            event->stack_size = next->stack_size;
            return;
        }
    }
}

static void emit_item(struct dotnet_timeline *timeline, size_t index)
{
    struct dotnet_event *event = event_at(timeline, index);
    if (timeline->items[index].kind == ITEM_EVENT) {
        if (timeline->has_walks && event->type->event->stacks)
            attach_walk(timeline, index, event);
        dotnet_emitter_add(timeline->emitter, event);
    } else if (timeline->items[index].kind == ITEM_LOSS) {
        if (event->process)
            event->process->pause = (struct dotnet_pause){0};
        dotnet_emitter_lose(timeline->emitter, event->time, *(const uint64_t *)event->payload.data);
    }
}

static void drop_items(struct dotnet_timeline *timeline, size_t count)
{
    struct arena kept = timeline->spare;
    kept.size = 0;
    for (size_t i = count; i < timeline->n_items; i++) {
        uint32_t offset = arena_store(&kept, event_at(timeline, i));
        timeline->items[i - count] = timeline->items[i];
        timeline->items[i - count].offset = offset;
    }
    timeline->n_items -= count;
    timeline->spare = timeline->arena;
    timeline->arena = kept;
}

int32_t dotnet_timeline_release(struct dotnet_timeline *timeline, int64_t time)
{
    sort_items(timeline);
    size_t count = 0;
    while (count < timeline->n_items && timeline->items[count].time <= time)
        emit_item(timeline, count++);
    int32_t status = dotnet_emitter_flush(timeline->emitter);
    if (count > 0)
        drop_items(timeline, count);
    timeline->n_held_back = timeline->n_items;
    return status;
}

int32_t dotnet_timeline_allow(struct dotnet_timeline *timeline, int64_t time)
{
    if (timeline->n_items >= 2 * timeline->n_held_back + WORTH_SORTING)
        return dotnet_timeline_release(timeline, time);
    return dotnet_emitter_flush(timeline->emitter);
}

int32_t dotnet_timeline_advance(struct dotnet_timeline *timeline, int64_t time)
{
    dotnet_timeline_release(timeline, time);
    dotnet_emitter_advance(timeline->emitter, time);
    return dotnet_emitter_flush(timeline->emitter);
}

int64_t dotnet_timeline_begin_recording(struct dotnet_timeline *timeline, int64_t start,
                                        int64_t start_unix)
{
    if (!timeline->has_origin)
        timeline->self->host->set_origin(timeline->self, start, start_unix);
    timeline->has_origin = true;
    dotnet_emitter_advance(timeline->emitter, start);
    return dotnet_emitter_time(timeline->emitter);
}
