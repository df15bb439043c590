/* What is opened for timeline:*. With BPF that is next to nothing, and without it much what a
 * profile takes. */
#include "plan.h"

#include "attr.h"
#include "walking.h"

static const struct channel *add_clock(struct plan *plan, const struct events *events)
{
    struct perf_event_attr attr = attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    attr.sample_period = PAV_SECOND / pav_option_int(plan->self, "profile-frequency");
    attr.exclude_idle = true;
    if (!events->sees_kernel)
        attr_exclude_kernel(&attr);
    plan_add_user_stack(plan, &attr);
    attr_add_kernel_stack(&attr);
    return plan_add(plan, "cpu-clock", &attr, RING_STACKS, NULL);
}

static void add_switch_records(struct plan *plan)
{
    struct perf_event_attr attr = attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr_exclude_kernel(&attr);
    attr.context_switch = true;
    plan_add(plan, "context switches", &attr, RING_ROWS, NULL);
}

static const struct channel *add_tracepoint(struct plan *plan, const char *name)
{
    struct perf_event_attr attr = attr_new(PERF_TYPE_TRACEPOINT, 0);
    attr.sample_type |= PERF_SAMPLE_RAW;
    plan_add_user_stack(plan, &attr);
    attr_add_kernel_stack(&attr);
    return plan_add_tracepoint(plan, name, &attr, RING_WAIT_STACKS);
}

static void add_scheduler(struct plan *plan, const struct events *events)
{
    struct scheduler_inputs inputs = {.has_switch_records = true};
    /* A profile has them too, and would take a second set for further switches. */
    if (!profile_events_are_wanted(&events->profile))
        add_switch_records(plan);
    scheduler_inputs_add(&inputs, add_clock(plan, events));
    if (events->sees_kernel) {
        scheduler_inputs_add(&inputs, add_tracepoint(plan, "sched:sched_switch"));
        scheduler_inputs_add(&inputs, add_tracepoint(plan, "sched:sched_waking"));
    }
    if (plan->self->run->target != PAV_TARGET_COMMAND)
        inputs.found = plan_add_blocked(plan, true)->channel;
    if (!inputs.switches.channel)
        pav_log(plan->self, PAV_LOG_SUMMARY,
                "without root, waits have their durations, but neither stacks nor wakers");
    plan->scheduler = scheduler_new(plan->stream, &events->timeline, &inputs);
}

void plan_add_timeline(struct plan *plan, const struct events *events)
{
    if (!timeline_events_are_wanted(&events->timeline))
        return;
    plan->needs_mappings = true;
    if (plan->uses_bpf)
        plan->recorder = recorder_new(plan->stream, &events->timeline, walking_stack_size(plan));
    if (!plan->recorder)
        add_scheduler(plan, events);
    pav_log(plan->self, PAV_LOG_PLAN, TIMELINE_EVENTS ": %s",
            plan->recorder ? "in the kernel, which reports long waits and a sample of short ones"
                           : "every context switch is read, and stacks are rationed");
}
