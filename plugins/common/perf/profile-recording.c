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

static bool samples_switches(const struct channel *channel)
{
    return is_software(channel, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           is_named(channel, "sched:sched_switch");
}

/* What a recording has to offer. */
struct survey {
    const struct channel *clock;
    const struct channel *blocking;
    enum profiler_waits waits;
};

static struct survey survey_channels(const GPtrArray *channels)
{
    struct survey survey = {0};
    for (guint i = 0; i < channels->len; i++) {
        const struct channel *channel = channels->pdata[i];
        if (channel->attr.context_switch)
            survey.waits = PROFILER_EXACT_WAITS;
        if (!survey.clock && counter_keeps_time(&channel->attr))
            survey.clock = channel;
        if (samples_switches(channel) && (!survey.blocking || survey.blocking->attr.freq))
            survey.blocking = channel;
    }
    if (survey.waits == PROFILER_NO_WAITS && survey.clock && survey.blocking &&
        !survey.blocking->attr.freq && survey.blocking->attr.sample_period == 1)
        survey.waits = PROFILER_ESTIMATED_WAITS;
    return survey;
}

static enum profiler_use use_of(const struct channel *channel, const struct survey *survey)
{
    /* With two kinds of core, each has a cycles event of its own. */
    if (counter_keeps_time(&channel->attr) &&
        (channel == survey->clock ||
         (counter_counts_cycles(&channel->attr) && counter_counts_cycles(&survey->clock->attr))))
        return PROFILER_CLOCK;
    if (channel == survey->blocking && survey->waits != PROFILER_NO_WAITS)
        return PROFILER_BLOCKING;
    if (is_named(channel, "sched:sched_process_fork") || is_named(channel, "task:task_newtask"))
        return PROFILER_SPAWNING;
    return PROFILER_FURTHER;
}

static void note_what_is_missing(struct profiler *profiler, const struct survey *survey)
{
    if (!survey->clock)
        profiler_note(profiler, "the recording has no on-CPU samples; record with -e cpu-clock");
    else if (!channel_has_stacks(survey->clock))
        profiler_note(profiler, "the recording has no callers; record with --call-graph dwarf");

    if (survey->waits == PROFILER_NO_WAITS)
        profiler_note(profiler, "the recording has no off-CPU time; record with --switch-events");
    else if (survey->waits == PROFILER_ESTIMATED_WAITS)
        profiler_note(profiler, "the lengths of waits are estimates; record with --switch-events");
    else if (!survey->blocking)
        profiler_note(profiler, "waits have their durations but no stacks; record as root with "
                                "-e sched:sched_switch");
}

void profiler_use_recording(struct profiler *profiler, struct channels *channels)
{
    struct survey survey = survey_channels(channels->all);
    for (guint i = 0; i < channels->all->len; i++) {
        struct channel *channel = channels->all->pdata[i];
        enum profiler_use use = use_of(channel, &survey);
        /* A tracepoint with no stack is always at the same place, which makes no flame graph. */
        if (use != PROFILER_FURTHER ||
            (channel->event && (!channel->tracepoint || channel_has_stacks(channel))))
            profiler_use(profiler, channel, use);
    }
    profiler_set_waits(profiler, survey.waits);
    note_what_is_missing(profiler, &survey);
}
