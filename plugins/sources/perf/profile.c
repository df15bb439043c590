/* The perf events behind profile:*. Switch records, clock samples and blocking stacks each have a
 * ring of their own, so that a flood of stacks never costs a thread any of its time. */
#include "plan.h"

#include "attr.h"

#define FORK_TRACEPOINT "sched:sched_process_fork"

static struct channel *add_sampler(struct plan *plan, const char *name, struct perf_event_attr attr,
                                   enum ring_kind ring, enum profiler_use use)
{
    struct channel *channel = plan_add(plan, name, &attr, ring, NULL);
    profiler_use(plan->profiler, channel, use);
    return channel;
}

static void add_switches(struct plan *plan, const struct events *events)
{
    struct perf_event_attr attr = attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr_exclude_kernel(&attr);
    attr.context_switch = true;
    plan_add(plan, "context switches", &attr, RING_ROWS, NULL)->event =
        events->profile.of_kind[PROFILE_OFF_CPU];
    profiler_set_waits(plan->profiler, PROFILER_EXACT_WAITS);
}

static void add_clock(struct plan *plan, const struct events *events)
{
    int64_t frequency = pav_option_int(plan->self, "profile-frequency");
    struct perf_event_attr attr = attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    attr.sample_period = PAV_SECOND / frequency;
    attr.exclude_idle = true;
    if (!events->sees_kernel)
        attr_exclude_kernel(&attr);
    if (profile_events_need_stacks(&events->profile, PROFILE_ON_CPU)) {
        plan_add_user_stack(plan, &attr);
        attr_add_kernel_stack(&attr);
    }
    add_sampler(plan, "cpu-clock", attr, RING_SAMPLES, PROFILER_CLOCK);
    pav_log(plan->self, PAV_LOG_PLAN, "%s: cpu-clock, %" G_GINT64_FORMAT " times a second%s",
            PROFILE_ON_CPU_EVENT, frequency, attr.exclude_kernel ? ", user space only" : "");
}

static void add_blocking_stacks(struct plan *plan)
{
    struct perf_event_attr attr = attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
    plan_add_user_stack(plan, &attr);
    attr_add_kernel_stack(&attr);
    add_sampler(plan, "context-switches", attr, RING_WAIT_STACKS, PROFILER_BLOCKING);
    pav_log(plan->self, PAV_LOG_PLAN, "%s: switch records, and stacks from context-switches",
            PROFILE_OFF_CPU_EVENT);
}

static void add_spawning_stacks(struct plan *plan)
{
    struct perf_event_attr attr = attr_new(PERF_TYPE_TRACEPOINT, 0);
    plan_add_user_stack(plan, &attr);
    struct channel *births = plan_add_tracepoint(plan, FORK_TRACEPOINT, &attr, RING_STACKS);
    if (births)
        profiler_use(plan->profiler, births, PROFILER_SPAWNING);
    else
        profiler_note(plan->profiler,
                      "the stacks that spawned threads are missing: tracefs cannot be read");
}

void plan_add_profile(struct plan *plan, const struct events *events)
{
    const struct profile_events *profile = &events->profile;
    if (!profile_events_are_wanted(profile))
        return;
    plan->profiler = profiler_new(plan->stream, profile);
    add_switches(plan, events);
    if (profile->of_kind[PROFILE_ON_CPU]->rows)
        add_clock(plan, events);

    if (profile_events_need_stacks(profile, PROFILE_OFF_CPU) &&
        plan->self->run->target == PAV_TARGET_PROCESS)
        profiler_use(plan->profiler, plan_add_blocked(plan, true)->channel, PROFILER_BLOCKED);

    if (!events->sees_kernel) {
        profiler_note(plan->profiler,
                      "without root, waits have their durations but no stacks, time in the kernel "
                      "is one [kernel] frame, and the stacks that spawned threads are missing");
        return;
    }
    if (profile_events_need_stacks(profile, PROFILE_OFF_CPU))
        add_blocking_stacks(plan);
    if (profile_events_need_stacks(profile, PROFILE_THREAD_START))
        add_spawning_stacks(plan);
}
