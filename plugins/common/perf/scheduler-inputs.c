/* Works out what each channel can give a timeline. */
#include "counters.h"
#include "scheduler.h"

static bool is_tracepoint(const struct channel *channel, const char *name)
{
    return channel->tracepoint && channel->attr.sample_type & PERF_SAMPLE_RAW &&
           strcmp(channel->tracepoint->name, name) == 0;
}

static const struct tracepoint_field *field_named(const struct channel *channel, const char *name)
{
    for (uint32_t i = 0; i < channel->tracepoint->n_fields; i++)
        if (strcmp(channel->tracepoint->fields[i].declared.name, name) == 0)
            return &channel->tracepoint->fields[i];
    return NULL;
}

static void add_switches(struct scheduler_inputs *inputs, const struct channel *channel)
{
    struct scheduling_event event = {
        channel, field_named(channel, "prev_pid"), field_named(channel, "prev_state"),
        field_named(channel, "next_pid"), field_named(channel, "next_comm")};
    if (event.tid && event.state && event.next_tid && event.next_comm)
        inputs->switches = event;
}

static void add_wakeups(struct scheduler_inputs *inputs, const struct channel *channel)
{
    if (field_named(channel, "pid"))
        inputs->wakeups = (struct scheduling_event){channel, field_named(channel, "pid")};
}

static bool counts_every_switch(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES &&
           !attr->freq && attr->sample_period == 1;
}

void scheduler_inputs_add(struct scheduler_inputs *inputs, const struct channel *channel)
{
    if (!channel)
        return;
    inputs->has_switch_records |= channel->attr.context_switch;
    if (!inputs->clock && counter_keeps_time(&channel->attr))
        inputs->clock = channel;
    if (is_tracepoint(channel, "sched:sched_switch"))
        add_switches(inputs, channel);
    /* sched_wakeup may fire on the CPU of the thread that is woken, and so miss the waker. */
    if (is_tracepoint(channel, "sched:sched_waking") ||
        (is_tracepoint(channel, "sched:sched_wakeup") && !inputs->wakeups.channel))
        add_wakeups(inputs, channel);
    if (!inputs->blocking && channel_has_stacks(channel) &&
        (channel == inputs->switches.channel || counts_every_switch(&channel->attr)))
        inputs->blocking = channel;
}

static void add_lack(GString *lacks, GString *options, const char *lack, const char *option)
{
    g_string_append_printf(lacks, "%s%s", lacks->len ? ", or " : "", lack);
    g_string_append_printf(options, " %s", option);
}

struct scheduler_inputs scheduler_inputs_of_recording(const struct stream *stream, const char *file)
{
    struct scheduler_inputs inputs = {0};
    for (guint i = 0; i < stream->channels.all->len; i++)
        scheduler_inputs_add(&inputs, stream->channels.all->pdata[i]);

    g_autoptr(GString) lacks = g_string_new(NULL);
    g_autoptr(GString) options = g_string_new(NULL);
    const struct channel *sampled = inputs.clock ? inputs.clock : inputs.switches.channel;
    if (!inputs.clock)
        add_lack(lacks, options, "what threads ran", "-e cpu-clock");
    if (!inputs.has_switch_records)
        add_lack(lacks, options, "exactly how long they waited", "--switch-events");
    if (!inputs.blocking && !inputs.switches.channel)
        add_lack(lacks, options, "where they blocked", "-e sched:sched_switch");
    if (!inputs.wakeups.channel)
        add_lack(lacks, options, "who woke them", "-e sched:sched_waking");
    if (!sampled || !channel_has_stacks(sampled))
        add_lack(lacks, options, "their stacks", "--call-graph dwarf");
    if (lacks->len > 0)
        pav_log(stream->self, PAV_LOG_WARNING, "%s does not say %s; record it with%s", file,
                lacks->str, options->str);
    return inputs;
}
