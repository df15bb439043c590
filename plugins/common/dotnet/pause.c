#include "pause.h"

#include "common/parse/cursor.h"
#include "event.h"

enum { SUSPEND_FOR_GC = 1, SUSPEND_FOR_GC_PREPARATION = 6 };

static void suspend(struct dotnet_pause *pause, const struct dotnet_event *event)
{
    struct cursor in = cursor_over(event->payload.data, event->payload.size);
    uint32_t reason = cursor_u32(&in);
    if (reason != SUSPEND_FOR_GC && reason != SUSPEND_FOR_GC_PREPARATION) {
        pause->other_suspender = event->tid;
    } else if (!pause->open) {
        pause->open = true;
        pause->since = event->time;
        pause->has_collection = false;
    }
}

static uint32_t restart(struct dotnet_pause *pause, const struct dotnet_event *event,
                        uint8_t payload[DOTNET_PAUSE_SIZE])
{
    /* A sampling profiler's suspension may end while a collection's is waiting its turn. */
    if (pause->other_suspender && event->tid == pause->other_suspender) {
        pause->other_suspender = 0;
        return 0;
    }
    if (!pause->open)
        return 0;
    pause->open = false;
    int64_t duration = GINT64_TO_LE(event->time - pause->since);
    memcpy(mempcpy(payload, &duration, sizeof duration), pause->collection, DOTNET_COLLECTION_SIZE);
    return pause->has_collection ? DOTNET_PAUSE_SIZE : sizeof duration;
}

uint32_t dotnet_pause_step(struct dotnet_pause *pause, const struct dotnet_event *event,
                           uint8_t payload[DOTNET_PAUSE_SIZE])
{
    enum dotnet_use use = event->type->use;
    if (use == DOTNET_USE_RESTART)
        return restart(pause, event, payload);
    if (use == DOTNET_USE_SUSPEND)
        suspend(pause, event);
    if (use == DOTNET_USE_COLLECTION && event->payload.size >= DOTNET_COLLECTION_SIZE) {
        memcpy(pause->collection, event->payload.data, DOTNET_COLLECTION_SIZE);
        pause->has_collection = true;
    }
    return 0;
}
