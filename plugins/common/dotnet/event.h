/* An event as either kind of trace holds it, not yet decoded. */
#pragma once

#include "catalog.h"
#include "process.h"

struct dotnet_event {
    int64_t time;
    const struct dotnet_type *type;
    struct dotnet_process *process;
    uint64_t tid;
    struct dotnet_payload payload;
    const uint8_t *stack; /* Addresses of payload.pointer_size bytes each, innermost first. */
    uint32_t stack_size;
    int32_t cpu; /* Negative if unknown. */
};

/* Turns a trace's ticks into the run's nanoseconds. */
struct dotnet_clock {
    uint64_t start_ticks;
    int64_t start;        /* The same moment on the axis. */
    double tick_duration; /* Nanoseconds */
};

/* The result is limited, so that no trace can make sums or differences of times overflow. */
static inline int64_t dotnet_clock_time(const struct dotnet_clock *clock, uint64_t ticks)
{
    const double limit = 0x1p61;
    double elapsed = (double)(int64_t)(ticks - clock->start_ticks) * clock->tick_duration;
    int64_t time = clock->start + (int64_t)CLAMP(elapsed, -limit, limit);
    return CLAMP(time, -(int64_t)limit, (int64_t)limit);
}
