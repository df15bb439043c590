#include "trace.h"

static void take_header(void *context, const struct nettrace_header *header)
{
    struct trace *trace = context;
    trace->pointer_size = header->pointer_size;
    if (trace->process && !trace->process->pid)
        trace->process->pid = header->pid;

    struct dotnet_clock own = {.tick_duration = 1e9 / (double)header->ticks_per_second};
    int64_t start = dotnet_clock_time(&own, header->start_ticks);
    if (trace->live_since) {
        /* The runtime's clock is the run's, unless it is in another time namespace. */
        if (start < trace->live_since || start > pav_now())
            start = pav_now();
    } else if (trace->timeline) {
        start = dotnet_timeline_begin_recording(trace->timeline, start, header->start_unix);
    }
    trace->clock = (struct dotnet_clock){header->start_ticks, start, own.tick_duration};
}

static void take_metadata(void *context, struct metadata *metadata)
{
    struct trace *trace = context;
    for (enum dotnet_provider provider = 0; provider < DOTNET_N_PROVIDERS; provider++) {
        if (!g_str_equal(metadata->provider, dotnet_provider_names[provider]))
            continue;
        const struct dotnet_runtime_event *event =
            dotnet_runtime_event_find(provider, metadata->id, metadata->version);
        metadata->use = event ? event->use : DOTNET_USE_NONE;
        if (trace->catalog)
            metadata->type = dotnet_catalog_runtime_type(trace->catalog, provider, metadata->id,
                                                         metadata->version);
        return;
    }
    metadata->has_command_line =
        g_str_equal(metadata->provider, "Microsoft-DotNETCore-EventPipe") &&
        g_str_equal(metadata->name, "ProcessInfo");
    trace->names_process |= metadata->has_command_line;
    struct dotnet_layout layout = {(void *)metadata->fields->data, metadata->fields->len};
    if (trace->catalog)
        metadata->type = dotnet_catalog_described_type(trace->catalog, metadata->provider,
                                                       metadata->name, &layout);
}

static bool wants_events(void *context)
{
    const struct trace *trace = context;
    return trace->delivers || trace->methods ||
           (trace->names_process && trace->process && !trace->process->name);
}

static void deliver(struct trace *trace, const struct nettrace_record *record)
{
    const struct dotnet_type *type = record->metadata->type;
    struct dotnet_event event = {
        .time = dotnet_clock_time(&trace->clock, record->ticks),
        .type = type,
        .process = trace->process,
        .tid = record->tid,
        .cpu = record->cpu,
        .payload = {record->payload.at, cursor_left(&record->payload), trace->pointer_size},
        .stack = record->stack.at,
        .stack_size = type->event->stacks ? cursor_left(&record->stack) : 0,
    };
    trace->newest = MAX(trace->newest, event.time);
    dotnet_timeline_add(trace->timeline, &event);
}

static void take_event(void *context, const struct nettrace_record *record)
{
    struct trace *trace = context;
    const struct metadata *metadata = record->metadata;
    struct cursor payload = record->payload;
    if (trace->methods && dotnet_use_names_code(metadata->use))
        dotnet_methods_learn(trace->methods, metadata->use,
                             dotnet_clock_time(&trace->clock, record->ticks), payload.at,
                             cursor_left(&payload));
    if (metadata->has_command_line && trace->process) {
        g_autofree char *command_line = cursor_utf16_text(&payload);
        dotnet_process_set_command(trace->process, NULL, command_line);
    }
    if (!trace->delivers)
        return;
    if (!metadata->type)
        trace->undeclared++;
    else if (dotnet_catalog_needs(trace->catalog, metadata->type))
        deliver(trace, record);
}

static void take_loss(void *context, uint64_t ticks, uint64_t events)
{
    struct trace *trace = context;
    if (!trace->delivers)
        return;
    int64_t time = dotnet_clock_time(&trace->clock, ticks);
    trace->newest = MAX(trace->newest, time);
    dotnet_timeline_add_loss(trace->timeline, trace->process, time, events);
}

static void take_order(void *context, uint64_t ticks)
{
    struct trace *trace = context;
    trace->ordered = dotnet_clock_time(&trace->clock, ticks);
}

void trace_open(struct trace *trace)
{
    static const struct nettrace_handlers handlers = {
        .header = take_header,
        .metadata = take_metadata,
        .wants_events = wants_events,
        .event = take_event,
        .lost = take_loss,
        .ordered = take_order,
    };
    trace->ordered = trace->newest = trace->live_since ? trace->live_since : INT64_MIN;
    nettrace_init(&trace->reader, &handlers, trace);
}

void trace_close(struct trace *trace)
{
    nettrace_clear(&trace->reader);
}
