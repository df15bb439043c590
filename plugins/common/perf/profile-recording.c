/* Works out what each of a recording's events can give a profile. */
#include "counters.h"
#include "profiler.h"

static bool is_named(const struct channel *channel, const char *name)
{
    return channel->event && strcmp(channel->event->name, name) == 0;
}

static bool is_software(const struct channel *channel, uint64_t config)
{
    return channel->attr.type == PERF_TYPE_SOFTWARE && channel->attr.config == config;
}

static bool counts_cycles(const struct channel *channel)
{
    return channel->attr.type == PERF_TYPE_HARDWARE &&
           (channel->attr.config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
}

/* Cycles are a clock too, if the kernel adjusted their period to keep a frequency. */
static bool keeps_time(const struct channel *channel)
{
    const struct perf_event_attr *attr = &channel->attr;
    return attr->sample_period > 0 &&
           (counter_is_clock(attr) || (counts_cycles(channel) && attr->freq));
}

/* A tracepoint with no stack always fires at the same place. */
static bool is_worth_a_flame_graph(const struct channel *channel)
{
    return channel->event &&
           (channel->attr.type != PERF_TYPE_TRACEPOINT ||
            channel->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER));
}

static enum profiler_use use_of(const struct channel *channel, const struct channel *clock,
                                bool has_switches)
{
    /* With two kinds of core, each has a cycles event of its own. */
    if (channel == clock ||
        (clock && counts_cycles(clock) && counts_cycles(channel) && keeps_time(channel)))
        return PROFILER_CLOCK;
    if (has_switches && (is_software(channel, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
                         is_named(channel, "sched:sched_switch")))
        return PROFILER_BLOCKING;
    if (is_named(channel, "sched:sched_process_fork") || is_named(channel, "task:task_newtask"))
        return PROFILER_SPAWNING;
    return PROFILER_FURTHER;
}

void profiler_use_recording(struct profiler *profiler, struct channels *channels)
{
    const struct channel *clock = NULL;
    bool has_switches = false;
    for (guint i = 0; i < channels->all->len; i++) {
        const struct channel *channel = channels->all->pdata[i];
        has_switches |= channel->attr.context_switch;
        if (!clock && keeps_time(channel))
            clock = channel;
    }

    bool has[PROFILER_USES] = {false};
    for (guint i = 0; i < channels->all->len; i++) {
        struct channel *channel = channels->all->pdata[i];
        enum profiler_use use = use_of(channel, clock, has_switches);
        has[use] = true;
        if (use != PROFILER_FURTHER || is_worth_a_flame_graph(channel))
            profiler_use(profiler, channel, use);
    }

    if (has_switches)
        profiler_expect_switches(profiler);
    if (!clock)
        profiler_note(profiler, "the recording has no on-CPU samples; record with -e cpu-clock");
    else if (!(clock->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)))
        profiler_note(profiler, "the recording has no callers; record with --call-graph dwarf");
    if (!has_switches)
        profiler_note(profiler, "the recording has no off-CPU time; record with --switch-events");
    else if (!has[PROFILER_BLOCKING])
        profiler_note(profiler, "waits have their durations but no stacks; record as root with "
                                "-e sched:sched_switch");
}
