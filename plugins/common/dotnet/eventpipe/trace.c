#include "trace.h"

#include <poll.h>
#include <unistd.h>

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
    if (trace->delivers || trace->methods)
        return true;
    /* In version 6, only the events tell which processes there are. */
    return trace->process &&
           (trace->reader.blocks.is_v6 || (trace->names_process && !trace->process->name));
}

static void deliver(struct trace *trace, const struct nettrace_record *record,
                    const struct dotnet_type *type, struct dotnet_process *process)
{
    struct dotnet_event event = {
        .time = dotnet_clock_time(&trace->clock, record->ticks),
        .type = type,
        .process = process,
        .tid = record->tid,
        .cpu = record->cpu,
        .payload = {record->payload.at, cursor_left(&record->payload), trace->pointer_size},
        .stack = record->stack.at,
        .stack_size = type->event->stacks ? cursor_left(&record->stack) : 0,
    };
    dotnet_timeline_add(trace->timeline, &event);
}

/* A runtime writes Method/Load only while nobody at all asks for Method/LoadVerbose. So pavcore
 * asks for that, and makes the short form of it. */
static void deliver_short_form(struct trace *trace, struct nettrace_record record,
                               enum dotnet_use use)
{
    enum { LOAD = 141, UNLOAD = 142, HEAD_SIZE = 36, N_NAMES = 3, TAIL_SIZE = 10 };
    const struct dotnet_type *type = dotnet_catalog_wanted(
        trace->catalog, dotnet_runtime_event_find(
                            DOTNET_RUNTIME, use == DOTNET_USE_METHOD_LOAD ? LOAD : UNLOAD, 0));
    const uint8_t *head = type ? cursor_take(&record.payload, HEAD_SIZE) : NULL;
    if (!head)
        return;
    for (unsigned i = 0; i < N_NAMES; i++)
        cursor_utf16(&record.payload);
    uint8_t payload[HEAD_SIZE + TAIL_SIZE];
    size_t tail_size = MIN(cursor_left(&record.payload), TAIL_SIZE);
    memcpy(mempcpy(payload, head, HEAD_SIZE), record.payload.at, tail_size);
    record.payload = cursor_over(payload, HEAD_SIZE + tail_size);
    deliver(trace, &record, type, trace->process);
}

static void take_event(void *context, const struct nettrace_record *record)
{
    struct trace *trace = context;
    const struct metadata *metadata = record->metadata;
    struct cursor payload = record->payload;
    struct dotnet_process *process = trace->process;
    struct dotnet_methods *methods = trace->methods;
    if (record->pid && process && !trace->live_since) {
        process = dotnet_process_beside(process, (int64_t)record->pid);
        methods = methods && process ? process->methods : NULL;
    }
    if (methods && dotnet_use_names_code(metadata->use))
        dotnet_methods_learn(methods, metadata->use,
                             dotnet_clock_time(&trace->clock, record->ticks), payload.at,
                             cursor_left(&payload));
    if (metadata->has_command_line && process) {
        g_autofree char *command_line = cursor_utf16_text(&payload);
        dotnet_process_set_command(process, NULL, command_line);
    }
    if (!trace->delivers)
        return;
    trace->newest = MAX(trace->newest, dotnet_clock_time(&trace->clock, record->ticks));
    if (!metadata->type || !process)
        trace->undeclared++;
    else if (dotnet_catalog_needs(trace->catalog, metadata->type) &&
             (!trace->selection || dotnet_process_is_selected(process, trace->selection)))
        deliver(trace, record, metadata->type, process);
    if (trace->live_since &&
        (metadata->use == DOTNET_USE_METHOD_LOAD || metadata->use == DOTNET_USE_METHOD_UNLOAD))
        deliver_short_form(trace, *record, metadata->use);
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

bool trace_read(struct trace *trace, int fd, int cancel_fd, int timeout_ms)
{
    struct pollfd fds[] = {{fd, POLLIN}, {cancel_fd, POLLIN}};
    if (poll(fds, G_N_ELEMENTS(fds), timeout_ms) <= 0 || fds[1].revents)
        return false;
    ssize_t size = read(fd, nettrace_space(&trace->reader), NETTRACE_CHUNK);
    if (size > 0)
        nettrace_feed(&trace->reader, (size_t)size);
    return size > 0 && trace->reader.state == NETTRACE_READING;
}

void trace_close(struct trace *trace)
{
    nettrace_clear(&trace->reader);
}
